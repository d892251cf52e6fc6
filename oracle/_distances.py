"""SciPy's distances, imported on first use: that import is a fifth of a quick check of k-means."""

from typing import Any

import numpy as np
import scipy

from unsupcheck.oracle._inputs import Array, InvalidInput, among


def cdist(A: Array, B: Array, metric: Any = "euclidean", **options: Any) -> Array:
    return scipy.spatial.distance.cdist(A, B, metric, **options)


def pdist(X: Array, metric: Any = "euclidean") -> Array:
    return scipy.spatial.distance.pdist(X, metric)


METRICS = ("euclidean", "cityblock", "cosine", "precomputed")


def distances(X: Array, metric: str, rows: slice = slice(None)) -> Array:
    """From these rows to all. For "precomputed", X holds them already."""
    among("metric", metric, METRICS)
    if metric == "cosine" and not X.any(axis=1).all():
        raise InvalidInput("a row of zeros has no direction")
    if metric == "precomputed":
        return X[rows].copy()
    if metric != "cosine":
        return cdist(X[rows], X, metric)
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    return cdist(unit[rows], unit, "sqeuclidean") / 2  # 1 - cos, without the cancellation
