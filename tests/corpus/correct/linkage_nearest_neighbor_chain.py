"""The nearest-neighbor chain, sorted and renumbered afterwards; SciPy's Ward heights and an optional cut."""

import numpy as np
from scipy.spatial.distance import cdist


def _joined(method, D, size, a, b):
    if method == "single":
        return np.minimum(D[a], D[b])
    if method == "complete":
        return np.maximum(D[a], D[b])
    if method == "average":
        return (size[a] * D[a] + size[b] * D[b]) / (size[a] + size[b])
    squares = (size[a] + size) * D[a] ** 2 + (size[b] + size) * D[b] ** 2 - size * D[a, b] ** 2
    return np.sqrt(squares / (size[a] + size[b] + size))


def _chain(X, method):
    D = cdist(X, X)
    np.fill_diagonal(D, np.inf)
    size, level = np.ones(len(X)), np.zeros(len(X))
    chain, joins = [], []
    while len(joins) < len(X) - 1:
        if not chain:
            chain.append(int(np.flatnonzero(size)[0]))
        a = chain[-1]
        b = int(D[a].argmin())
        if len(chain) == 1 or D[a, b] < D[a, chain[-2]]:
            chain.append(b)
            continue
        a, b = chain.pop(), chain.pop()
        # Rounding must not sort a parent before its child.
        level[b] = max(D[a, b], level[a], level[b])
        joins.append((a, b, level[b]))
        D[b] = D[:, b] = _joined(method, D, size, a, b)
        D[a] = D[:, a] = D[b, b] = np.inf
        size[a], size[b] = 0, size[a] + size[b]
    return sorted(joins, key=lambda join: join[2])


def linkage(X, method, k=None):
    m = len(X)
    node = np.arange(m)
    result = {"merges": np.empty((m - 1, 4))}
    if k == m:
        result["labels"] = node.copy()
    for step, (a, b, height) in enumerate(_chain(X, method)):
        left, right = sorted((node[a], node[b]))
        inside = (node == left) | (node == right)
        node[inside] = m + step
        result["merges"][step] = left, right, height, inside.sum()
        if k == m - step - 1:
            result["labels"] = np.unique(node, return_inverse=True)[1]
    return result
