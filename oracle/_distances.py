"""SciPy's distances, imported on first use: that import is a fifth of a quick check of k-means."""

from typing import Any

import scipy

from unsupcheck.oracle._inputs import Array


def cdist(A: Array, B: Array, metric: Any = "euclidean", **options: Any) -> Array:
    return scipy.spatial.distance.cdist(A, B, metric, **options)


def pdist(X: Array, metric: Any = "euclidean") -> Array:
    return scipy.spatial.distance.pdist(X, metric)
