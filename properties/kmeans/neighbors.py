"""Each row's squared distance to its own center and to the nearest other one, at any size."""

from typing import NamedTuple

import numpy as np

from unsupcheck.oracle import kmeans
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.progress import blocks

_BLOCK = 4096


class Neighbors(NamedTuple):
    labels: Labels
    own: Array
    rivals: Labels
    rival: Array  # infinite when there is one center

    @property
    def regret(self) -> Array:
        return np.maximum(self.own - self.rival, 0)

    @property
    def lead(self) -> Array:
        """How much nearer the own center is, as a distance."""
        return np.sqrt(self.rival) - np.sqrt(self.own)


def by_table(table: Array, labels: Labels | None) -> Neighbors:
    rows = np.arange(len(table))
    labels = table.argmin(axis=1) if labels is None else labels
    own = table[rows, labels]
    table[rows, labels] = np.inf
    rivals = table.argmin(axis=1)
    return Neighbors(labels, own, rivals, table[rows, rivals])


def _by_product(X: Array, centers: Array, labels: Labels | None) -> Neighbors:
    """A matrix product finds the rival, and differences then measure it.

    About a row of the data the product is off by one unit of the centered budget at most, so a rival that
    it misses is nearer than the one found by a thirtieth of the limit, in the subject's favor.
    """
    shifted = centers - X[0]
    table = (X - X[0]) @ (-2 * shifted.T)
    table += (shifted**2).sum(axis=1)
    labels, _, rivals, _ = by_table(table, labels)
    to_own, to_rival = X - centers[labels], X - centers[rivals]
    rival = np.einsum("ij,ij->i", to_rival, to_rival) + (0 if len(centers) > 1 else np.inf)
    return Neighbors(labels, np.einsum("ij,ij->i", to_own, to_own), rivals, rival)


def neighbors(X: Array, centers: Array, labels: Labels | None = None) -> Neighbors:
    """Without labels, each row's own center is its nearest."""
    if len(X) <= _BLOCK:
        return by_table(kmeans.squared_distances(X, centers), labels)
    parts = [
        _by_product(X[rows], centers, None if labels is None else labels[rows])
        for rows in blocks(len(X), _BLOCK)
    ]
    return Neighbors(*map(np.concatenate, zip(*parts)))
