"""One pass of Welford updates, then distances between pairs of means; divides by zero when undefined."""

import numpy as np


def calinski_harabasz(X, labels):
    counts, means = {}, {}
    within = 0.0
    rows = np.asarray(X, dtype=float)
    for row, label in zip(rows - rows[0], map(int, labels)):
        seen = counts.get(label, 0)
        mean = means.get(label, row)
        step = row - mean
        within += float(step @ step) * seen / (seen + 1)
        counts[label] = seen + 1
        means[label] = mean + step / (seen + 1)

    m, k = len(rows), len(counts)
    sizes, centers = np.array(list(counts.values())), np.array(list(means.values()))
    between = 0.0
    for j in range(1, k):
        between += float(sizes[j] * sizes[:j] @ np.sum((centers[:j] - centers[j]) ** 2, axis=1)) / m
    return between * (m - k) / (within * (k - 1))
