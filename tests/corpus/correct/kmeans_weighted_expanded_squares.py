"""Every control, expanded squares and a relative tolerance; an empty cluster steals the farthest row."""

import numpy as np


def _nearest(X, centers):
    return np.argmin(np.sum(centers**2, axis=1) - 2 * X @ centers.T, axis=1)


def _plus_plus(X, weights, k, rng):
    chosen, squares = [], np.full(len(X), np.inf)
    odds = weights
    for _ in range(k):
        chosen.append(X[rng.choice(len(X), p=odds / odds.sum())])
        squares = np.minimum(squares, np.sum((X - chosen[-1]) ** 2, axis=1))
        odds = weights * squares if weights @ squares > 0 else weights
    return np.array(chosen)


def _update(X, weights, centers):
    k = len(centers)
    labels = _nearest(X, centers)
    counts = np.bincount(labels[weights > 0], minlength=k)
    for empty in np.flatnonzero(counts == 0):
        spare = (weights > 0) & (counts[labels] > 1)
        squares = spare * np.sum((X - centers[labels]) ** 2, axis=1)
        if squares.max() > 0:
            row = squares.argmax()
            counts[labels[row]] -= 1
            labels[row], counts[empty] = empty, 1
    shares = (labels == np.arange(k)[:, None]) * weights
    mass = shares.sum(axis=1, keepdims=True)
    return np.divide(shares @ X, mass, out=centers.copy(), where=mass > 0)


def _lloyd(X, weights, centers, max_iter, threshold):
    n_iter, shift = 0, np.inf
    while n_iter < max_iter and shift > threshold:
        moved = _update(X, weights, centers)
        n_iter, shift, centers = n_iter + 1, np.sum((moved - centers) ** 2), moved
    labels = _nearest(X, centers)
    inertia = weights @ np.sum((X - centers[labels]) ** 2, axis=1)
    return {"labels": labels, "centers": centers, "inertia": inertia, "n_iter": n_iter}


def kmeans(X, k, init=None, max_iter=300, tol=1e-8, seed=None, n_init=3, sample_weight=None, X_new=None):
    weights = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    origin = np.average(X, axis=0, weights=weights)
    X = X - origin
    threshold = tol * np.average(X**2, axis=0, weights=weights).mean()
    rng = np.random.default_rng(seed)
    starts = [_plus_plus(X, weights, k, rng) for _ in range(n_init)] if init is None else [init - origin]
    fits = [_lloyd(X, weights, start, max_iter, threshold) for start in starts]
    best = min(fits, key=lambda fit: fit["inertia"])
    if X_new is not None:
        best["predicted"] = _nearest(X_new - origin, best["centers"])
    best["centers"] = best["centers"] + origin
    return best
