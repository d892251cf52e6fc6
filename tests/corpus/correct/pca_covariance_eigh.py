"""Eigenvectors of the covariance with divisor m, in LAPACK's signs; requires X_new and returns lists."""

import numpy as np


def pca(X, k, X_new):
    mean = np.mean(X, axis=0)
    centered = X - mean
    covariance = centered.T @ centered / len(X)
    values, vectors = np.linalg.eigh(covariance)
    values = np.clip(values[::-1][:k], 0, None)
    basis = vectors[:, ::-1][:, :k]
    return {
        "components": basis.T.tolist(),
        "variances": values.tolist(),
        "ratios": (values / (np.trace(covariance) or 1.0)).tolist(),
        "scores": (centered @ basis).tolist(),
        "transformed": ((X_new - mean) @ basis).tolist(),
    }
