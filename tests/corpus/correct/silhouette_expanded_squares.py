"""Distances from the Gram matrix, redone from differences where they cancel; sums by one-hot product."""

import numpy as np


def _distances(X):
    centered = X - X.mean(axis=0)
    norms = np.sum(centered**2, axis=1)
    scale = norms[:, None] + norms
    squares = scale - 2 * centered @ centered.T
    for row, cancelled in enumerate(squares <= 0.05 * scale):
        squares[row, cancelled] = np.sum((X[cancelled] - X[row]) ** 2, axis=1)
    return np.sqrt(squares)


def silhouette(X, labels):
    member = np.equal.outer(labels, np.unique(labels))
    if member.shape[1] == 1:
        raise ValueError("there is no other cluster to compare with")
    sizes = member.sum(axis=0)
    sums = _distances(np.array(X, dtype=float)) @ member
    neighbors = member @ sizes - 1
    a = sums[member] / np.maximum(neighbors, 1)
    b = np.where(member, np.inf, sums / sizes).min(axis=1)
    return np.divide(b - a, np.maximum(a, b), out=np.zeros(len(X)), where=(neighbors > 0) & (a + b > 0))
