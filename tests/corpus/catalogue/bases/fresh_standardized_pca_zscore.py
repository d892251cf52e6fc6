"""PCA of z-scores in the manner of R's prcomp, with sample deviations throughout."""

import numpy as np


def standardized_pca(X, k, X_new=None):
    X = np.asarray(X, dtype=float)
    if not np.ptp(X, axis=0).all():
        raise ValueError("cannot rescale a constant column to unit variance")
    center = X.mean(axis=0)
    scale = X.std(axis=0, ddof=1)
    Z = (X - center) / scale
    _, singular, Vt = np.linalg.svd(Z, full_matrices=False)
    sdev = singular / np.sqrt(len(X) - 1)
    rotation = Vt[:k].T
    result = {
        "components": rotation.T,
        "variances": sdev[:k] ** 2,
        "ratios": sdev[:k] ** 2 / np.sum(sdev**2),
        "scores": Z @ rotation,
    }
    if X_new is not None:
        result["transformed"] = ((np.asarray(X_new) - center) / scale) @ rotation
    return result
