"""Weighted k-means with cdist, k-means++ restarts and every control."""

import numpy as np
from scipy.spatial.distance import cdist


def _assign(X, centers):
    squared = cdist(X, centers, "sqeuclidean")
    return squared.argmin(axis=1), squared.min(axis=1)


def _plus_plus(X, k, w, rng):
    chosen = [rng.choice(len(X), p=w / w.sum())]
    for _ in range(k - 1):
        mass = w * _assign(X, X[chosen])[1]
        if mass.sum() == 0:
            mass = w
        chosen.append(rng.choice(len(X), p=mass / mass.sum()))
    return X[chosen]


def _lloyd(X, w, centers, max_iter, tol):
    steps = 0
    while steps < max_iter:
        steps += 1
        labels, _ = _assign(X, centers)
        totals = np.bincount(labels, weights=w, minlength=len(centers))
        sums = np.zeros_like(centers)
        np.add.at(sums, labels, w[:, None] * X)
        filled = totals > 0
        moved = centers.copy()
        moved[filled] = sums[filled] / totals[filled, None]
        shift = np.abs(moved - centers).max()
        centers = moved
        if shift <= tol:
            break
    labels, squared = _assign(X, centers)
    return {"labels": labels, "centers": centers, "inertia": float(w @ squared), "n_iter": steps}


def kmeans(X, k, init=None, max_iter=300, tol=0.0, seed=None, n_init=4, sample_weight=None, X_new=None):
    X = np.asarray(X, dtype=float)
    w = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    rng = np.random.default_rng(np.random.randint(2**31) if seed is None else seed)
    best = None
    for _ in range(n_init if init is None else 1):
        start = _plus_plus(X, k, w, rng) if init is None else np.array(init, dtype=float)
        run = _lloyd(X, w, start, max_iter, tol)
        if best is None or run["inertia"] < best["inertia"]:
            best = run
    if X_new is not None:
        best["predicted"] = _assign(X_new, best["centers"])[0]
    return best
