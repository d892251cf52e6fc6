"""The silhouette of each row, from its definition."""

import numpy as np


def _distances(X, i):
    differences = X - X[i]
    return np.sqrt(np.einsum("ij,ij->i", differences, differences))


def silhouette(X, labels):
    X = np.array(X, dtype=float)
    _, cluster = np.unique(labels, return_inverse=True)
    sizes = np.bincount(cluster)
    if not 1 < len(sizes) < len(X):
        raise ValueError("the number of clusters must be from 2 to m - 1")
    values = np.zeros(len(X))
    for i, own in enumerate(cluster):
        if sizes[own] == 1:
            continue
        distances = _distances(X, i)
        totals = np.bincount(cluster, weights=distances)
        a = totals[own] / (sizes[own] - 1)
        means = totals / sizes
        means[own] = np.inf
        b = means.min()
        if max(a, b) > 0:
            values[i] = (b - a) / max(a, b)
    return values
