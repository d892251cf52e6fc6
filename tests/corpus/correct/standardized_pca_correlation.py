"""Eigenvectors of the correlation matrix, m - 1 throughout; requires X_new and refuses constant columns."""

import numpy as np


def standardized_pca(X, k, X_new):
    if np.any(X.min(axis=0) == X.max(axis=0)):
        raise ValueError("cannot rescale a constant column to unit variance")
    values, vectors = np.linalg.eigh(np.atleast_2d(np.corrcoef(X, rowvar=False)))
    top = np.argsort(-values)[:k]
    rotation = vectors[:, top] * np.where(vectors[:, top].sum(axis=0) < 0, -1, 1)
    variances = np.maximum(values[top], 0)
    center, spread = X.mean(axis=0), X.std(axis=0, ddof=1)
    return {
        "components": rotation.T,
        "variances": variances,
        "ratios": variances / X.shape[1],
        "scores": (X - center) / spread @ rotation,
        "transformed": (X_new - center) / spread @ rotation,
    }
