"""SciPy: `kmeans` is `vq.kmeans2`, and `kmeans__codebook` is `vq.kmeans`."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy
from scipy.cluster import hierarchy, vq
from scipy.spatial import distance

VERSIONS = {"scipy": scipy.__version__}
CONVENTIONS = {
    "kmeans__codebook": {"distance": "unsquared"},
    "linkage": {"methods": ["ward", "average", "complete", "single", "weighted", "centroid", "median"]},
}


def kmeans(
    X: np.ndarray,
    k: int,
    max_iter: int,  # always wanted: the default of 10 steps makes no claim to converge
    init: np.ndarray | None = None,
    seed: int | None = None,
    X_new: np.ndarray | None = None,
) -> dict[str, Any]:
    start: dict[str, Any] = {"k": k} if init is None else {"k": init, "minit": "matrix"}
    centers, labels = vq.kmeans2(X, iter=max_iter, **start, **_seeded(seed))
    predicted = None if X_new is None else vq.vq(X_new, centers)[0]
    return {"labels": labels, "centers": centers, "predicted": predicted}


def kmeans__codebook(
    X: np.ndarray,
    k: int,
    init: np.ndarray | None = None,
    tol: float = 1e-5,
    seed: int | None = None,
    n_init: int = 20,
) -> dict[str, Any]:
    if init is not None and init.size == 1:
        raise NotImplementedError("a start of one number is read as k")
    start: Any = k if init is None else init
    centers, distortion = vq.kmeans(X, start, iter=n_init, thresh=tol, **_seeded(seed))
    return {"centers": centers, "inertia": distortion}


def linkage(
    X: np.ndarray, method: Any, k: int = 1, metric: Any = "euclidean", threshold: float | None = None
) -> dict[str, Any]:
    merges = (
        hierarchy.linkage(distance.squareform(X), method)
        if metric == "precomputed"
        else hierarchy.linkage(X, method, metric)
    )
    if method in ("centroid", "median"):  # fcluster promises only no more than k clusters
        return {"merges": merges}
    cut: tuple[Any, Any] = (k, "maxclust") if threshold is None else (threshold, "distance")
    return {"merges": merges, "labels": hierarchy.fcluster(merges, *cut)}


def _seeded(seed: int | None) -> dict[str, Any]:
    return {} if seed is None else {"seed": seed}
