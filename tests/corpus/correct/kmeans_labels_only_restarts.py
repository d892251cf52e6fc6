"""No controls and only labels: the best of five unseeded starts, each dropping the clusters that empty."""

import numpy as np


def _run(X, centers):
    labels = None
    for _ in range(1000):
        distances = np.column_stack([np.linalg.norm(X - center, axis=1) for center in centers])
        occupied, fresh = np.unique(distances.argmin(axis=1), return_inverse=True)
        if np.array_equal(fresh, labels):
            break
        labels = fresh
        centers = np.array([X[labels == j].mean(axis=0) for j in range(len(occupied))])
    return np.sum((X - centers[labels]) ** 2), labels


def _spread_out(X, k, rng):
    centers = [rng.choice(X)]
    squares = np.sum((X - centers[0]) ** 2, axis=1)
    while len(centers) < k and squares.any():
        centers.append(rng.choice(X, p=squares / squares.sum()))
        squares = np.minimum(squares, np.sum((X - centers[-1]) ** 2, axis=1))
    return centers


def kmeans(X, k):
    X = np.asarray(X, dtype=float)
    rng = np.random.default_rng()
    runs = [_run(X, _spread_out(X, k, rng)) for _ in range(5)]
    return {"labels": min(runs, key=lambda run: run[0])[1]}
