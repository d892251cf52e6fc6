"""A hand-written k-means with one bug. Find it with: unsupcheck check examples/buggy_kmeans.py"""

import numpy as np


def nearest(X, centers):
    return np.abs(X[:, None] - centers).sum(axis=2).argmin(axis=1)


def kmeans(X, k, init=None, max_iter=100):
    centers = X[np.random.choice(len(X), k, replace=False)] if init is None else init
    for _ in range(max_iter):
        labels = nearest(X, centers)
        means = np.array([X[labels == j].mean(axis=0) if j in labels else centers[j] for j in range(k)])
        if np.array_equal(means, centers):
            break
        centers = means
    return {"labels": nearest(X, centers), "centers": centers}
