"""Ward only, from centroids and a heap; heights are the rise in squared error, or its root in a variant."""

import heapq

import numpy as np


def linkage(X, method):
    if method != "ward":
        raise NotImplementedError(method)
    m, d = X.shape
    centroids, sizes = np.zeros((2 * m - 1, d)), np.ones(2 * m - 1)
    centroids[:m] = X
    centroids[:m] -= centroids[0].copy()
    alive = np.arange(2 * m - 1) < m
    heap, merges = [], []

    def _offer(node):
        older = np.flatnonzero(alive[:node])
        if len(older):
            gaps = centroids[older] - centroids[node]
            rises = np.einsum("ij,ij->i", gaps, gaps) / (1 / sizes[older] + 1 / sizes[node])
            heapq.heappush(heap, (rises.min(), older[rises.argmin()], node))

    for node in range(m):
        _offer(node)
    while len(merges) < m - 1:
        rise, a, b = heapq.heappop(heap)
        if alive[a] and alive[b]:
            new = m + len(merges)
            sizes[new] = sizes[a] + sizes[b]
            centroids[new] = centroids[a] + (centroids[b] - centroids[a]) * (sizes[b] / sizes[new])
            alive[[a, b, new]] = False, False, True
            merges.append((a, b, max(rise, merges[-1][2]) if merges else rise, sizes[new]))
            _offer(new)
        elif alive[b]:
            _offer(b)
    return {"merges": np.array(merges).reshape(-1, 4)}


def linkage__root(X, method):
    merges = linkage(X, method)["merges"]
    merges[:, 2] = np.sqrt(merges[:, 2])
    return {"merges": merges}
