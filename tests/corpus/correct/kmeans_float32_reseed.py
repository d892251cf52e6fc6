"""Single precision, NumPy's global generator and float labels; an empty cluster is reseeded at random."""

import numpy as np


def _squares(X, centers):
    gaps = X[:, None, :] - centers
    return np.einsum("ijk,ijk->ij", gaps, gaps)


def kmeans(X, k, max_iter, init=None):
    X = X.astype(np.float32)
    centers = X[np.random.permutation(len(X))[:k]] if init is None else np.array(init, dtype=np.float32)
    squares = _squares(X, centers)
    for _ in range(max_iter):
        labels = squares.argmin(axis=1)
        old = centers.copy()
        for j in range(k):
            rows = X[labels == j]
            if len(rows):
                centers[j] = rows[0] + (rows - rows[0]).mean(axis=0)
            else:
                centers[j] = X[np.random.randint(len(X))]
        squares = _squares(X, centers)
        if np.array_equal(old, centers) or not squares.min(axis=1).any():
            break
    return {
        "labels": squares.argmin(axis=1).astype(np.float32),
        "centers": centers,
        "inertia": squares.min(axis=1).sum(),
    }
