"""Our own k-means: the control where a library has no fixed release. An empty cluster's center stays put."""

import numpy as np


def kmeans(X, k, max_iter=300, X_new=None):
    X = X.astype(float)
    centers = X[[np.random.randint(len(X))]]
    while len(centers) < k:
        centers = np.vstack([centers, X[_distances(X, centers).min(axis=1).argmax()]])
    labels = _distances(X, centers).argmin(axis=1)
    for _ in range(max_iter):
        for j in np.unique(labels):
            centers[j] = X[labels == j].mean(axis=0)
        previous, labels = labels, _distances(X, centers).argmin(axis=1)
        if np.array_equal(previous, labels):
            break
    predicted = None if X_new is None else _distances(X_new, centers).argmin(axis=1)
    return {"labels": labels, "centers": centers, "predicted": predicted}


def _distances(X, centers):
    return ((X[:, None] - centers) ** 2).sum(axis=2)
