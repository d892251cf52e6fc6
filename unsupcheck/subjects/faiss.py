"""faiss, which works in float32."""

from __future__ import annotations

from typing import Any

import faiss
import numpy as np

VERSIONS = {"faiss": faiss.__version__}
CONVENTIONS = {"pca": {"ddof": None}}


def kmeans(
    X: np.ndarray,
    k: int,
    max_iter: int,  # always wanted: the default of 25 steps makes no claim to converge
    init: np.ndarray | None = None,
    seed: int = 1234,
    n_init: int = 1,
    sample_weight: np.ndarray | None = None,
    X_new: np.ndarray | None = None,
) -> dict[str, Any]:
    model = faiss.Kmeans(
        X.shape[1],
        k,
        niter=max_iter,
        nredo=n_init if init is None else 1,
        seed=seed % 2**31,
        min_points_per_centroid=1,  # only silences a warning
        max_points_per_centroid=len(X),  # or it would train on a sample
    )
    objective = model.train(_float32(X), weights=_float32(sample_weight), init_centroids=_float32(init))
    return {
        "labels": model.assign(_float32(X))[1],
        "centers": model.centroids,
        # The objective leaves the weights out.
        "inertia": np.float32(objective) if sample_weight is None else None,
        "predicted": None if X_new is None else model.assign(_float32(X_new))[1],
    }


def pca(X: np.ndarray, k: int, X_new: np.ndarray | None = None) -> dict[str, Any]:
    d = X.shape[1]
    model = faiss.PCAMatrix(d, k)
    model.max_points_per_d = len(X)  # or it would train on a sample
    model.train(_float32(X))
    return {
        "components": faiss.vector_to_array(model.A).reshape(-1, d)[:k],
        "variances": faiss.vector_to_array(model.eigenvalues)[:k],
        "scores": model.apply(_float32(X)),
        "transformed": None if X_new is None else model.apply(_float32(X_new)),
    }


def _float32(array: np.ndarray | None) -> Any:
    return None if array is None else np.ascontiguousarray(array, dtype=np.float32)
