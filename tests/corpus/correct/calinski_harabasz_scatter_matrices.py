"""The traces of the two scatter matrices, as in the paper; refuses every undefined case."""

import numpy as np


def calinski_harabasz(X, labels):
    X = np.asarray(X, dtype=float)
    m, d = X.shape
    groups = [X[np.equal(labels, name)] for name in set(labels)]
    k = len(groups)
    if not 1 < k < m:
        raise ValueError("the number of clusters must be between 2 and m - 1")
    if all((group == group[0]).all() for group in groups):
        raise ValueError("there is no spread within the clusters")

    grand_mean = X.mean(axis=0)
    between, within = np.zeros((d, d)), np.zeros((d, d))
    for group in groups:
        mean = group.mean(axis=0)
        between += len(group) * np.outer(mean - grand_mean, mean - grand_mean)
        within += (group - mean).T @ (group - mean)
    return (np.trace(between) / (k - 1)) / (np.trace(within) / (m - k))
