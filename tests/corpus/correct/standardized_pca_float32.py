"""Standardizes in double precision, then takes the SVD of the covariance in single; divisor m throughout."""

import numpy as np


def standardized_pca(X, k):
    if (X[0] == X).all(axis=0).any():
        raise ValueError("a column is constant")
    deviations = X - X.mean(axis=0)
    Z = (deviations / np.sqrt(np.mean(deviations**2, axis=0))).astype(np.float32)
    U, S, _ = np.linalg.svd(Z.T @ Z / len(Z))
    return {"components": U[:, :k].T, "variances": S[:k], "scores": Z @ U[:, :k]}
