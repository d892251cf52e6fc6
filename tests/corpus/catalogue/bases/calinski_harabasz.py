"""The Calinski-Harabasz index, from its definition."""

import numpy as np


def _mean(rows):
    # Exact when all the rows are equal, so that "no spread" is recognized.
    return rows[0] + (rows - rows[0]).mean(axis=0)


def calinski_harabasz(X, labels):
    X = np.array(X, dtype=float)
    labels = np.asarray(labels)
    names = np.unique(labels)
    m, k = len(X), len(names)
    if not 1 < k < m:
        raise ValueError("the number of clusters must be from 2 to m - 1")
    X = X - X[0]
    clusters = [X[labels == name] for name in names]
    overall = _mean(X)
    between = within = 0.0
    for rows in clusters:
        center = _mean(rows)
        between += len(rows) * ((center - overall) ** 2).sum()
        within += ((rows - center) ** 2).sum()
    if within == 0:
        raise ValueError("no spread within the clusters")
    return (between / (k - 1)) / (within / (m - k))
