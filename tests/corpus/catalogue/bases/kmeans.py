"""Lloyd's algorithm from k-means++ starts. An empty cluster keeps its center."""

import numpy as np


def _squared_distances(X, centers):
    return np.stack([((X - center) ** 2).sum(axis=1) for center in centers], axis=1)


def _assign(X, centers):
    return _squared_distances(X, centers).argmin(axis=1)


def _start(X, k, weights, rng):
    centers = []
    nearest = np.full(len(X), np.inf)
    odds = weights
    for _ in range(k):
        centers.append(X[rng.choice(len(X), p=odds / odds.sum())])
        nearest = np.minimum(nearest, ((X - centers[-1]) ** 2).sum(axis=1))
        odds = weights * nearest if (weights * nearest).any() else weights
    return np.array(centers)


def _update(X, weights, labels, previous):
    centers = previous.copy()
    for j in range(len(centers)):
        members = (labels == j) & (weights > 0)
        if members.any():
            rows, mass = X[members], weights[members]
            centers[j] = rows[0] + mass @ (rows - rows[0]) / mass.sum()
    return centers


def _lloyd(X, weights, centers, max_iter, tol):
    threshold = tol * X.var(axis=0).mean()
    labels = _assign(X, centers)
    n_iter = 0
    while n_iter < max_iter:
        n_iter += 1
        previous, before = centers, labels
        centers = _update(X, weights, labels, previous)
        labels = _assign(X, centers)
        shift = ((centers - previous) ** 2).sum()
        if np.array_equal(labels, before) or shift <= threshold:
            break
    errors = ((X - centers[labels]) ** 2).sum(axis=1)
    return {"labels": labels, "centers": centers, "inertia": weights @ errors, "n_iter": n_iter}


def kmeans(X, k, init=None, max_iter=300, tol=0.0, seed=None, n_init=3, sample_weight=None, X_new=None):
    X = np.array(X, dtype=float)
    weights = np.ones(len(X)) if sample_weight is None else np.array(sample_weight, dtype=float)
    rng = np.random if seed is None else np.random.default_rng(seed)
    if init is None:
        starts = [_start(X, k, weights, rng) for _ in range(n_init)]
    else:
        starts = [np.array(init, dtype=float)]
    fits = [_lloyd(X, weights, start, max_iter, tol) for start in starts]
    best = min(fits, key=lambda fit: fit["inertia"])
    if X_new is not None:
        X_new = np.array(X_new, dtype=float)
        best["predicted"] = _assign(X_new, best["centers"])
    return best
