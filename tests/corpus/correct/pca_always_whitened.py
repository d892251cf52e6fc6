"""Only whitened scores, as the left singular vectors."""

import numpy as np

CONVENTIONS = {"pca": {"whitened": True}}


def pca(X, k):
    return {"scores": np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[0][:, :k] * np.sqrt(len(X))}
