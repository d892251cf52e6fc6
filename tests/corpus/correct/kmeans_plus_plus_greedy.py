"""Greedy k-means++: each center is the best of several draws. The centers come back sorted."""

import numpy as np


def kmeans_plus_plus(X, k, seed, sample_weight):
    X, rng = X.astype(float), np.random.default_rng(seed)
    rows = [rng.choice(len(X), p=sample_weight / sample_weight.sum())]
    costs = sample_weight * ((X - X[rows[0]]) ** 2).sum(axis=1)
    while len(rows) < k:
        if not costs.any():
            raise ValueError("too few distinct rows")
        drawn = rng.choice(len(X), size=2 + int(np.log(k)), p=costs / costs.sum())
        after = np.minimum(costs, sample_weight * ((X - X[drawn, None]) ** 2).sum(axis=2))
        best = after.sum(axis=1).argmin()
        rows.append(drawn[best])
        costs = after[best]
    return X[sorted(rows)]
