"""Mini-batch k-means: each center is the running mean of the rows that it has been given."""

import numpy as np

CONVENTIONS = {"kmeans": {"approximate": True}}


def _distances(X, centers):
    return np.linalg.norm(X[:, None] - centers, axis=2)


def kmeans(X, k, init, chunks, X_new):
    X, centers, seen = X.astype(float), init.astype(float), np.zeros(k)
    for rows in np.split(X, np.cumsum(chunks)[:-1]):
        labels = _distances(rows, centers).argmin(axis=1)
        for j in set(labels):
            seen[j] += (labels == j).sum()
            centers[j] += (rows[labels == j] - centers[j]).sum(axis=0) / seen[j]
    return {"centers": centers, "distances": _distances(X_new, centers)}
