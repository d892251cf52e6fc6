"""Only the scores, from the SVD of the transposed data, each signed so that its first row is not positive."""

import numpy as np


def pca(X, k):
    features = np.array(X, dtype=float).T
    features -= features.mean(axis=1, keepdims=True)
    _, lengths, patterns = np.linalg.svd(features, full_matrices=False)
    scores = patterns[:k].T * lengths[:k]
    return {"scores": np.where(scores[0] > 0, -scores, scores)}
