"""Agglomerative clustering by Lance-Williams updates of a square distance table."""

import numpy as np
from scipy.spatial.distance import cdist


def merged_distances(method, to_a, to_b, gap, na, nb, sizes):
    if method == "single":
        return np.minimum(to_a, to_b)
    if method == "complete":
        return np.maximum(to_a, to_b)
    if method == "average":
        return (na * to_a + nb * to_b) / (na + nb)
    squared = (na + sizes) * to_a**2 + (nb + sizes) * to_b**2 - sizes * gap**2
    return np.sqrt(np.maximum(squared, 0) / (na + nb + sizes))


def linkage(X, method, k=1):
    n = len(X)
    table = cdist(X, X)
    np.fill_diagonal(table, np.inf)
    ids, sizes, owner = list(range(n)), np.ones(n), np.arange(n)
    cut = owner.copy()
    merges = np.zeros((n - 1, 4))
    for step in range(n - 1):
        a, b = sorted(divmod(int(table.argmin()), n))
        gap, na, nb = table[a, b], sizes[a], sizes[b]
        merges[step] = min(ids[a], ids[b]), max(ids[a], ids[b]), gap, na + nb
        row = merged_distances(method, table[a], table[b], gap, na, nb, sizes)
        table[a, :] = table[:, a] = row
        table[b, :] = table[:, b] = table[a, a] = np.inf
        ids[a], sizes[a] = n + step, na + nb
        owner[owner == b] = a
        if n - step - 1 == k:
            cut = owner.copy()
    return {"merges": merges, "labels": np.unique(cut, return_inverse=True)[1]}
