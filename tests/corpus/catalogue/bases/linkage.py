"""Agglomerative clustering by the Lance-Williams updates, remembering each cluster's nearest neighbor."""

import numpy as np


def _distances(X):
    D = np.full((len(X), len(X)), np.inf)
    for i in range(len(X)):
        differences = X[:i] - X[i]
        D[i, :i] = D[:i, i] = np.sqrt(np.einsum("ij,ij->i", differences, differences))
    return D


def _to_union(method, da, db, height, na, nb, sizes):
    """Distances to the union of clusters a and b, from the distances to each."""
    if method == "single":
        return np.minimum(da, db)
    if method == "complete":
        return np.maximum(da, db)
    if method == "average":
        return (na * da + nb * db) / (na + nb)
    total = (na + sizes) * da**2 + (nb + sizes) * db**2 - sizes * height**2
    return np.sqrt(total / (na + nb + sizes))


def _merge(X, method):
    m = len(X)
    D = _distances(X)
    rows, ids, sizes = np.arange(m), np.arange(m), np.ones(m)
    neighbor = D.argmin(axis=1)
    gap = D[rows, neighbor]
    merges = np.zeros((m - 1, 4))
    for step in range(m - 1):
        a = gap.argmin()
        b, height = neighbor[a], gap[a]
        merges[step] = min(ids[a], ids[b]), max(ids[a], ids[b]), height, sizes[a] + sizes[b]
        union = _to_union(method, D[a], D[b], height, sizes[a], sizes[b], sizes)
        union = np.maximum(union, height)  # Rounding must not make a later merge lower.
        union[[a, b]] = np.inf
        D[a] = D[:, a] = union
        D[b] = D[:, b] = gap[b] = np.inf
        ids[a] = m + step
        sizes[a] += sizes[b]
        closer = union <= gap
        stale = ~closer & ((neighbor == a) | (neighbor == b))
        neighbor[closer] = a
        neighbor[stale] = D[stale].argmin(axis=1)
        gap = D[rows, neighbor]
    return merges


def _cut(merges, k):
    m = len(merges) + 1
    roots = np.arange(m)
    for step in range(m - k):
        left, right = merges[step, :2]
        roots[(roots == left) | (roots == right)] = m + step
    return np.unique(roots, return_inverse=True)[1]


def linkage(X, method, k=None):
    X = np.array(X, dtype=float)
    merges = _merge(X, method)
    result = {"merges": merges}
    if k is not None:
        result["labels"] = _cut(merges, k)
    return result
