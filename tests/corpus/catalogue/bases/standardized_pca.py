"""Principal components of columns scaled to unit variance."""

import numpy as np


def standardized_pca(X, k, X_new=None):
    X = np.array(X, dtype=float)
    if (np.ptp(X, axis=0) == 0).any():
        raise ValueError("a column is constant")
    mean = X[0] + (X - X[0]).mean(axis=0)
    scale = (X - mean).std(axis=0)
    standard = (X - mean) / scale
    _, s, Vt = np.linalg.svd(standard, full_matrices=False)
    variances = s**2 / len(X)
    components = Vt[:k]
    result = {
        "components": components,
        "variances": variances[:k],
        "ratios": variances[:k] / variances.sum(),
        "scores": standard @ components.T,
    }
    if X_new is not None:
        X_new = np.array(X_new, dtype=float)
        result["transformed"] = ((X_new - mean) / scale) @ components.T
    return result
