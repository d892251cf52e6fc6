"""Principal components, from the singular value decomposition of the centered data."""

import numpy as np


def _axes(centered):
    """The sums of squares along the principal axes, largest first, and the axes as rows."""
    _, s, Vt = np.linalg.svd(centered, full_matrices=False)
    return s**2, Vt


def pca(X, k, X_new=None):
    X = np.array(X, dtype=float)
    if not np.ptp(X, axis=0).any():
        raise ValueError("k is above the rank, which is 0")
    mean = X[0] + (X - X[0]).mean(axis=0)
    centered = X - mean
    squares, axes = _axes(centered)
    components = axes[:k]
    result = {
        "components": components,
        "variances": squares[:k] / (len(X) - 1),
        "ratios": squares[:k] / squares.sum(),
        "scores": centered @ components.T,
    }
    if X_new is not None:
        X_new = np.array(X_new, dtype=float)
        result["transformed"] = (X_new - mean) @ components.T
    return result
