"""k-means on sparse rows."""

from functools import cached_property
from typing import Any

import numpy as np

from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.evidence import Undecided
from unsupcheck.properties.kmeans.neighbors import Neighbors, by_table
from unsupcheck.properties.kmeans.observation import KMeansFit
from unsupcheck.properties.kmeans.spherical import is_spherical
from unsupcheck.properties.large import OnSparseRows, roundings
from unsupcheck.properties.progress import blocks


class SparseKMeansFit(OnSparseRows, KMeansFit):
    def _tidy(self) -> None:
        if is_spherical(self.conventions):
            raise Undecided("spherical k-means is judged on dense rows only")
        super()._tidy()

    def neighbors(self, centers: Array, labels: Labels | None = None) -> Neighbors:
        columns, squares, parts = np.ascontiguousarray(centers.T), (centers**2).sum(axis=1), []
        for rows in blocks(self.m, 4096):
            table = self.squared_lengths[rows, None] - 2 * (self.X[rows] @ columns) + squares
            parts.append(by_table(np.maximum(table, 0), None if labels is None else labels[rows]))
        return Neighbors(*map(np.concatenate, zip(*parts)))

    def updated(self, labels: Labels, centers: Array, weights: Array | None = None) -> Array:
        w, means = self.w if weights is None else weights, centers.copy()
        for j in np.flatnonzero(np.bincount(labels, w)):
            members = labels == j
            means[j] = w[members] @ self.X[members] / w[members].sum()
        return means

    def several_rows(self, chosen: Any) -> bool:
        rows = self.X[chosen]
        return bool(rows.shape[0] and (rows.max(axis=0) != rows.min(axis=0)).sum())

    @cached_property
    def u(self) -> float:
        """A center is dense, so its own square is a long sum."""
        longest = (self.centers**2).sum(axis=1).max() if "centers" in self else self.magnitude**2
        return self.squared_distance_error() + self.eps * roundings(self.d) * min(longest, self.magnitude**2)

    def _clear_cut(self, move: float) -> bool:
        return False  # which only leaves a stopping tolerance its usual room
