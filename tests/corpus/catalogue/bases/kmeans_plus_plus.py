"""Plain k-means++ seeding."""

import numpy as np


def kmeans_plus_plus(X, k, seed=None, sample_weight=None):
    X = np.array(X, dtype=float)
    weights = np.ones(len(X)) if sample_weight is None else sample_weight
    rng = np.random if seed is None else np.random.default_rng(seed)
    centers, nearest, odds = [], np.full(len(X), np.inf), weights
    for _ in range(k):
        centers.append(X[rng.choice(len(X), p=odds / odds.sum())])
        nearest = np.minimum(nearest, ((X - centers[-1]) ** 2).sum(axis=1))
        odds = weights * nearest if nearest.any() else weights
    return np.array(centers)
