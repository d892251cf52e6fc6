"""The between-cluster squares are the total minus the within; infinite when the clusters are points."""

import math

import numpy as np


def _squares(rows):
    shifted = rows - rows[0]
    return float(len(rows) * shifted.var(axis=0).sum())


def calinski_harabasz(X, labels):
    X = np.asarray(X, dtype=float)
    names, codes = np.unique(labels, return_inverse=True)
    m, k = len(X), len(names)
    if k == 1 or k == m:
        raise ValueError("the index is undefined for one cluster and for all singletons")
    total = _squares(X)
    if total == 0:
        raise ValueError("all rows are the same")
    within = math.fsum(_squares(X[codes == code]) for code in range(k))
    if within == 0:
        return math.inf
    return max(total - within, 0.0) / within * (m - k) / (k - 1)
