"""Scales with divisor m but reports variances with m - 1, as a pipeline does; constant columns stay zero."""

import numpy as np


def standardized_pca(X, k, X_new=None):
    X = np.asarray(X, dtype=float)
    constant = np.ptp(X, axis=0) == 0
    mean = np.where(constant, X[0], X.mean(axis=0))
    scale = np.where(constant, 1.0, X.std(axis=0))
    Z = (X - mean) / scale
    _, s, Vt = np.linalg.svd(Z, full_matrices=False)
    result = {
        "components": Vt[:k],
        "variances": s[:k] ** 2 / max(len(X) - 1, 1),
        "ratios": s[:k] ** 2 / (np.sum(s**2) or 1.0),
        "scores": Z @ Vt[:k].T,
    }
    if X_new is not None:
        result["transformed"] = (X_new - mean) / scale @ Vt[:k].T
    return result
