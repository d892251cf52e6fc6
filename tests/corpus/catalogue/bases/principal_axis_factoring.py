"""Iterated principal-axis factoring of the covariance: least squares, not the likelihood."""

import numpy as np


def factor_analysis(X, k, max_iter=1000):
    X = np.asarray(X, dtype=float)
    if not np.ptp(X, axis=0).all():
        raise ValueError("a column is constant")
    S = np.atleast_2d(np.cov(X.T))
    variances = np.diag(S)
    noise = variances / 2
    for _ in range(max_iter):
        values, vectors = np.linalg.eigh(S - np.diag(noise))
        loadings = vectors[:, ::-1][:, :k] * np.sqrt(np.maximum(values[::-1][:k], 0))
        previous, noise = noise, np.maximum(variances - np.sum(loadings**2, axis=1), 0)
        if np.abs((noise - previous) / variances).max() < 1e-6:
            break
    return {"loadings": loadings, "noise": noise}
