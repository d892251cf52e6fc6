"""No start, a required seed, previous labels, and an absolute tolerance tested before storing the centers."""

import random

import numpy as np


def kmeans(X, k, seed, max_iter=500, tol=1e-6):
    X = np.asarray(X, dtype=float)
    distinct = sorted(set(map(tuple, X.tolist())))
    if k > len(distinct):
        raise ValueError("more clusters than distinct rows")
    centers = np.array(random.Random(int(seed)).sample(distinct, k))
    for _ in range(max_iter):
        labels = np.argmin([np.linalg.norm(X - center, axis=1) for center in centers], axis=0)
        moved = np.array([X[labels == j].mean(axis=0) if j in labels else centers[j] for j in range(k)])
        if np.abs(moved - centers).max() <= tol:
            break
        centers = moved
    return {"labels": labels, "centers": centers}
