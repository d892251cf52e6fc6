"""Spherical k-means."""

import numpy as np

CONVENTIONS = {"kmeans": {"distance": "cosine"}}


def _unit(X):
    return X / np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1e-300)


def kmeans(X, k, init=None, max_iter=300, seed=None, X_new=None):
    rows = _unit(X.astype(float))
    centers = rows[np.random.default_rng(seed).permutation(len(X))[:k]] if init is None else init * 1.0
    for _ in range(max_iter):
        labels, before = (rows @ centers.T).argmax(axis=1), centers
        sums = np.array([rows[labels == j].sum(axis=0) for j in range(k)])
        centers = np.where(sums.any(axis=1, keepdims=True), _unit(sums), before)
        if np.array_equal(centers, before):
            break
    cosines = rows @ centers.T
    return {
        "labels": cosines.argmax(axis=1),
        "centers": centers,
        "inertia": (1 - cosines.max(axis=1)).sum(),
        "distances": None if X_new is None else 1 - _unit(X_new) @ centers.T,
    }
