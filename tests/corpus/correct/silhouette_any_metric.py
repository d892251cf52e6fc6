"""The silhouette from a table of distances under any metric."""

import numpy as np
from scipy.spatial.distance import cdist


def silhouette(X, labels, metric="euclidean"):
    D = X * 1.0 if metric == "precomputed" else cdist(X, X, metric)
    np.fill_diagonal(D, 0)
    member = labels[:, None] == np.unique(labels)
    sums, own = D @ member, member @ member.sum(axis=0)
    a = sums[member] / np.maximum(own - 1, 1)
    b = np.where(member, np.inf, sums / member.sum(axis=0)).min(axis=1)
    return np.where((own > 1) & (a != b), (b - a) / np.maximum(a, b), 0)
