"""Lance-Williams updates, the last pair on ties, squared Ward heights; requires k and labels from 1."""

import numpy as np


def _update(method, to_i, to_j, between, n_i, n_j, n):
    if method == "single":
        return np.minimum(to_i, to_j)
    if method == "complete":
        return np.maximum(to_i, to_j)
    if method == "average":
        alpha_i, alpha_j, beta = n_i / (n_i + n_j), n_j / (n_i + n_j), 0
    else:
        total = n_i + n_j + n
        alpha_i, alpha_j, beta = (n_i + n) / total, (n_j + n) / total, -n / total
    return np.maximum(alpha_i * to_i + alpha_j * to_j + beta * between, between)


def _last_argmin(values):
    return values.shape[-1] - 1 - np.argmin(values[..., ::-1], axis=-1)


def linkage(X, method, k):
    X = np.asarray(X, dtype=float)
    m = len(X)
    D = np.full((m, m), np.inf)
    for i in range(1, m):
        D[i, :i] = D[:i, i] = np.sum((X[:i] - X[i]) ** 2, axis=1)
    if method != "ward":
        D = np.sqrt(D)

    rows = np.arange(m)
    names, sizes, slot = list(range(m)), np.ones(m), rows.copy()
    nearest = _last_argmin(D)
    merges, cut = [], slot.copy()
    for step in range(m - 1):
        i = _last_argmin(D[rows, nearest])
        j = nearest[i]
        merges.append([*sorted((names[i], names[j])), float(D[i, j]), int(sizes[i] + sizes[j])])
        D[i] = D[:, i] = _update(method, D[i], D[j], D[i, j], sizes[i], sizes[j], sizes)
        D[j] = D[:, j] = D[i, i] = np.inf
        before = nearest.copy()
        nearest[before == j] = i
        stale = (sizes > 0) & ((before == i) | (before == j))
        if method == "single":
            stale = rows == i
        nearest[stale] = _last_argmin(D[stale])
        names[i], sizes[i], sizes[j] = m + step, sizes[i] + sizes[j], 0
        slot[slot == j] = i
        if m - step - 1 == k:
            cut = slot.copy()

    numbers = {}
    return {"merges": merges, "labels": [numbers.setdefault(s, len(numbers) + 1) for s in cut.tolist()]}
