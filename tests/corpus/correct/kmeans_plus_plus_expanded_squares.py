"""k-means++ with expanded squares, drawn by a search in their running sum."""

import numpy as np


def kmeans_plus_plus(X, k, seed):
    rng = np.random.RandomState(seed)
    Z = X - X.mean(axis=0)
    lengths, rows, gaps = (Z**2).sum(axis=1), [rng.randint(len(X))], np.inf
    for _ in range(k - 1):
        gaps = np.minimum(gaps, np.maximum(lengths - 2 * Z @ Z[rows[-1]] + lengths[rows[-1]], 0))
        rows.append(min(np.searchsorted(gaps.cumsum(), rng.rand() * gaps.sum()), len(X) - 1))
    return X[rows]
