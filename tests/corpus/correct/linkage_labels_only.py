"""Only the labels: stops at k clusters, keeping sums of distances and centroids in place of a recurrence."""

import numpy as np


def linkage(X, method, k):
    means = np.array(X, dtype=float, order="C")
    m = len(means)
    table = np.zeros((m, m))
    for i in range(m):
        table[i, i:] = table[i:, i] = np.linalg.norm(means[i:] - means[i], axis=1)
    combine = {"single": np.minimum, "complete": np.maximum}.get(method, np.add)
    counts, owner = np.ones(m), np.arange(m)
    cost = table**2 / 2 if method == "ward" else table.copy()
    np.fill_diagonal(cost, np.inf)
    bound = cost.min(axis=1)

    for _ in range(m - k):
        # Each row's bound is never above its cheapest merge, and is tightened only when it comes first.
        while True:
            a = bound.argmin()
            b = cost[a].argmin()
            if cost[a, b] <= bound[a]:
                break
            bound[a] = cost[a, b]
        owner[owner == b] = a
        means[a] += (means[b] - means[a]) * counts[b] / (counts[a] + counts[b])
        counts[a] += counts[b]
        counts[b] = 0
        others = np.flatnonzero(counts)
        others = others[others != a]
        if method == "ward":
            weight = counts[a] * counts[others] / (counts[a] + counts[others])
            fresh = weight * np.sum((means[others] - means[a]) ** 2, axis=1)
        else:
            table[a] = table[:, a] = combine(table[a], table[b])
            fresh = table[a, others] / (counts[a] * counts[others] if method == "average" else 1)
        cost[b] = cost[:, b] = bound[b] = np.inf
        cost[a, others] = cost[others, a] = fresh
        bound[others] = np.minimum(bound[others], fresh)
        bound[a] = fresh.min(initial=np.inf)
    return {"labels": np.unique(owner, return_inverse=True)[1]}
