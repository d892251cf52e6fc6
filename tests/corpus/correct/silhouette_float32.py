"""Single precision throughout, on rows sorted by label so that each cluster is one slice."""

import numpy as np


def silhouette(X, labels):
    order = np.argsort(labels, kind="stable")
    _, starts, sizes = np.unique(np.asarray(labels)[order], return_index=True, return_counts=True)
    m, k = len(order), len(sizes)
    if k in (1, m):
        raise ValueError(f"cannot score {k} clusters of {m} rows")
    points = np.asarray(X, dtype=np.float32)[order]
    own = np.repeat(np.arange(k), sizes)
    sizes = sizes.astype(np.float32)

    sums = np.empty((m, k), dtype=np.float32)
    for top in range(0, m, 8):
        gaps = points[top : top + 8, None] - points
        sums[top : top + 8] = np.add.reduceat(np.sqrt(np.einsum("ijk,ijk->ij", gaps, gaps)), starts, axis=1)

    a = sums[np.arange(m), own] / np.maximum(sizes[own] - 1, 1)
    sums[np.arange(m), own] = np.inf
    b = (sums / sizes).min(axis=1)
    defined = (sizes[own] > 1) & (a != b)
    result = np.zeros(m, dtype=np.float32)
    result[order[defined]] = (b - a)[defined] / np.maximum(a, b)[defined]
    return result
