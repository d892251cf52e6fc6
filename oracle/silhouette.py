"""The silhouette of each point (Rousseeuw, 1987)."""

from typing import NamedTuple

import numpy as np

from unsupcheck.oracle._distances import distances as distances_of
from unsupcheck.oracle._inputs import Array, Labels, data, groups, within


class Silhouettes(NamedTuple):
    s: Array
    a: Array  # mean distance to the other points of the same cluster
    b: Array  # smallest mean distance to the points of another cluster


def from_distances(distances: Array, own: Labels, labels: Labels) -> Silhouettes:
    """Silhouettes of the points with labels `own`, from their distances to all m. Labels are 0..k-1."""
    sizes, rows = np.bincount(labels), np.arange(len(own))
    sums = np.array([np.bincount(labels, row) for row in distances])
    a = sums[rows, own] / np.maximum(sizes[own] - 1, 1)
    sums[rows, own] = np.inf
    b = (sums / sizes).min(axis=1)
    defined = (sizes[own] > 1) & (np.maximum(a, b) > 0)
    return Silhouettes(np.divide(b - a, np.maximum(a, b), out=np.zeros(len(own)), where=defined), a, b)


def silhouettes(X: Array, labels: Labels, metric: str = "euclidean") -> Silhouettes:
    """s = (b - a) / max(a, b); 0 for a point alone in its cluster, and where a = b = 0."""
    X = data(X)
    labels, k = groups(labels, len(X))
    within("the number of clusters", k, 2, len(X))
    blocks = [slice(start, start + 500) for start in range(0, len(X), 500)]  # memory stays linear in m
    parts = [from_distances(distances_of(X, metric, rows), labels[rows], labels) for rows in blocks]
    return Silhouettes(*map(np.concatenate, zip(*parts)))
