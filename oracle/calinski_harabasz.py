"""The Calinski-Harabasz index: the spread between clusters over the spread within them."""

import numpy as np

from unsupcheck.oracle._inputs import Array, InvalidInput, Labels, data, groups, within
from unsupcheck.oracle.pca import center


def dispersions(X: Array, labels: Labels) -> tuple[float, float]:
    """B = sum_j n_j |mu_j - mu|^2 and W = sum_i |x_i - mu_{c_i}|^2."""
    X = data(X)
    labels, k = groups(labels, len(X))
    Z = center(X)
    between = sum(np.sum(labels == j) * (Z[labels == j].mean(axis=0) ** 2).sum() for j in range(k))
    inside = sum((center(X[labels == j]) ** 2).sum() for j in range(k))
    return float(between), float(inside)


def score(X: Array, labels: Labels) -> float:
    """(B / (k - 1)) / (W / (m - k))."""
    between, inside = dispersions(X, labels)
    m, k = len(X), len(np.unique(labels))
    within("the number of clusters", k, 2, m - 1)
    if inside == 0:
        raise InvalidInput("the clusters have no spread within them, so the index is undefined")
    return (between / (k - 1)) / (inside / (m - k))
