"""The two steps of k-means."""

import numpy as np


def kmeans_assign(X, centers):
    X = np.array(X, dtype=float)
    return ((X[:, None] - centers) ** 2).sum(axis=2).argmin(axis=1)


def kmeans_update(X, labels, k):
    centers = np.zeros((k, X.shape[1]))
    for j in range(k):
        rows = X[labels == j].astype(float)
        if len(rows):
            centers[j] = rows.mean(axis=0)
    return centers
