"""Requires a start; labels from 1 and a mean objective, both for the previous centers; returns lists."""

import numpy as np


def kmeans(X, k, init, max_iter):
    centers = np.array(init, dtype=float)
    labels, steps = None, 0
    while steps < max_iter:
        steps += 1
        squares = np.array([np.square(X - center).sum(axis=1) for center in centers])
        nearest = squares.argmin(axis=0)
        if labels is not None and (nearest == labels).all():
            break
        labels = nearest
        sizes = np.bincount(labels, minlength=k)
        if sizes.min() == 0:
            raise ValueError("empty cluster: try a better set of initial centers")
        sums = np.zeros_like(centers)
        np.add.at(sums, labels, X)
        centers = sums / sizes[:, None]
    return {
        "labels": (labels + 1).tolist(),
        "centers": centers.tolist(),
        "inertia": float(squares.min(axis=0).mean()),
        "n_iter": steps,
    }
