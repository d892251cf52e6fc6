"""Ties go to the last center, an empty cluster keeps its center, and it stops when no label changes."""

import numpy as np


def _assign(X, centers):
    labels, best = np.zeros(len(X), dtype=int), np.full(len(X), np.inf)
    for j, center in enumerate(centers):
        squares = np.sum((X - center) ** 2, axis=1)
        labels[squares <= best] = j
        best = np.minimum(best, squares)
    return labels, best.sum()


def kmeans(X, k, init=None, max_iter=300, seed=0, X_new=None):
    if init is None:
        init = X[np.random.RandomState(seed).choice(len(X), k, replace=False)]
    centers = np.array(init, dtype=float)
    labels, inertia = _assign(X, centers)
    n_iter = 0
    while n_iter < max_iter:
        n_iter += 1
        for j in np.unique(labels):
            centers[j] = X[labels == j].mean(axis=0)
        previous = labels
        labels, inertia = _assign(X, centers)
        if np.array_equal(labels, previous):
            break
    result = {"labels": labels, "centers": centers, "inertia": inertia, "n_iter": n_iter}
    if X_new is not None:
        result["predicted"] = _assign(X_new, centers)[0]
    return result
