"""The variance ratio criterion from the traces of the two scatter matrices."""

import numpy as np


def scatter_matrices(X, labels):
    d = X.shape[1]
    within, between = np.zeros((d, d)), np.zeros((d, d))
    grand_mean = X.mean(axis=0)
    for label in np.unique(labels):
        group = X[labels == label]
        centroid = group.mean(axis=0)
        within += (group - centroid).T @ (group - centroid)
        between += len(group) * np.outer(centroid - grand_mean, centroid - grand_mean)
    return within, between


def calinski_harabasz(X, labels):
    X, labels = np.asarray(X, dtype=float), np.asarray(labels)
    n, k = len(X), len(np.unique(labels))
    if k == 1 or k == n:
        raise ValueError("the number of clusters must be between 2 and n - 1")
    if not any(np.ptp(X[labels == c], axis=0).any() for c in set(labels)):
        raise ValueError("no spread within the clusters")
    W, B = scatter_matrices(X, labels)
    return float(np.trace(B) / np.trace(W) * (n - k) / (k - 1))
