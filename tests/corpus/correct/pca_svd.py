"""Thin SVD with divisor m - 1, the largest entry of each component made positive, and every output."""

import numpy as np


def pca(X, k, X_new=None):
    mean = X.mean(axis=0)
    U, s, Vt = np.linalg.svd(X - mean, full_matrices=False)
    signs = np.sign(Vt[np.arange(k), np.abs(Vt[:k]).argmax(axis=1)])
    variances = s**2 / max(len(X) - 1, 1)
    total = variances.sum()
    result = {
        "components": Vt[:k] * signs[:, None],
        "variances": variances[:k],
        "ratios": variances[:k] / total if total > 0 else np.zeros(k),
        "scores": U[:, :k] * s[:k] * signs,
    }
    if X_new is not None:
        result["transformed"] = (X_new - mean) @ result["components"].T
    return result
