"""The Davies-Bouldin index: how much each cluster overlaps the one most like it, on average."""

import numpy as np

from unsupcheck.oracle._distances import cdist
from unsupcheck.oracle._inputs import Array, InvalidInput, Labels, data, groups, within
from unsupcheck.oracle.pca import center


def scatters_and_separations(X: Array, labels: Labels) -> tuple[Array, Array]:
    """S_j, the mean of |x - mu_j| over cluster j, and D_ij = |mu_i - mu_j|."""
    X = data(X)
    labels, k = groups(labels, len(X))
    Z = center(X)
    means = np.array([Z[labels == j].mean(axis=0) for j in range(k)])
    S = np.array([np.linalg.norm(center(X[labels == j]), axis=1).mean() for j in range(k)])
    return S, cdist(means, means)


def score(X: Array, labels: Labels) -> float:
    """The mean over clusters i of the largest (S_i + S_j) / D_ij among the other clusters j."""
    S, D = scatters_and_separations(X, labels)
    within("the number of clusters", len(S), 2, len(X))
    np.fill_diagonal(D, np.inf)
    if not D.all():
        raise InvalidInput("two clusters have the same mean, so the index is undefined")
    return float(((S[:, None] + S) / D).max(axis=1).mean())
