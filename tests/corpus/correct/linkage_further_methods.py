"""Weighted and median linkage on a full table, under any metric, with a cut at a height."""

import numpy as np
from scipy.spatial.distance import cdist

CONVENTIONS = {"linkage": {"methods": ["weighted", "median"]}}


def linkage(X, method, metric="euclidean", threshold=None):
    if len(X) > 300:
        raise NotImplementedError
    D = X * 1.0 if metric == "precomputed" else cdist(X, X, metric)
    D = D**2 if method == "median" else D
    np.fill_diagonal(D, np.inf)
    names, sizes, labels, merges = list(range(len(X))), np.ones(len(X)), np.arange(len(X)), []
    for step in range(len(X) - 1):
        a, b = divmod(D.argmin(), len(X))
        cost = D[a, b]
        height = np.sqrt(max(cost, 0)) if method == "median" else cost
        D[a] = D[:, a] = (D[a] + D[b]) / 2 - (cost / 4 if method == "median" else 0)
        D[b] = D[:, b] = D[a, a] = np.inf
        sizes[a] += sizes[b]
        merges.append([names[a], names[b], height, sizes[a]])
        names[a] = len(X) + step
        if threshold is not None and height <= threshold:
            labels[labels == b] = a
    return {"merges": merges, "labels": None if threshold is None else labels}
