"""What the laws of the silhouette share: one result, with its error units."""

from functools import cached_property
from typing import Any

import numpy as np

from unsupcheck.oracle import silhouette
from unsupcheck.oracle._distances import distances as distances_of
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import LIMIT, Undecided
from unsupcheck.properties.fit import EPSILON, blocks
from unsupcheck.properties.scores import Score, WithMetric


class Silhouette(Score, WithMetric):
    @property
    def sampling_error(self) -> float:
        """Of a mean that an audit judges by some of the rows."""
        return 0.0

    def excuse(self) -> str | None:
        return "a row of zeros, for the cosine" if self.lacks_a_direction else super().excuse()

    def as_reported(self, per_row: Array) -> Any:
        return per_row if np.ndim(self.values) else per_row.mean()

    def _distances(self, rows: slice) -> Array:
        """From these rows to all."""
        return distances_of(self.X if self.metric == "euclidean" else self.measured, self.metric, rows)

    def _block(self, rows: slice) -> tuple[Array, ...]:
        """s, a and b for some rows, and the largest error of any distance from each."""
        if self.metric != "euclidean":
            s, a, b = silhouette.from_distances(self._distances(rows), self.groups[rows], self.groups)
            return s, a, b, np.full(len(s), self.distance_error)
        distances, u = self._distances(rows), self.squared_distance_error()
        if self.conventions.get("distance") == "squared":
            return *silhouette.from_distances(distances**2, self.groups[rows], self.groups), np.full(
                len(distances), u
            )
        s, a, b = silhouette.from_distances(distances, self.groups[rows], self.groups)
        error = np.full(len(s), self.eps * self.magnitude)
        if self.raw:
            # An expanded square is off by u, so its root by u / distance, and by sqrt(u) at the most.
            # A row's distance to itself can be known to be 0; only float32 has no `fragile` to say so with.
            if self.eps == EPSILON["float64"]:
                np.fill_diagonal(distances[:, rows], np.inf)
            error += u / np.maximum(distances.min(axis=1), np.sqrt(u) + 1e-300)
        return s, a, b, error

    @cached_property
    def reference(self) -> tuple[silhouette.Silhouettes, Array]:
        """The definition, and each value's rounding error."""
        if len(self.sizes) < 2:
            raise Undecided("one cluster has no silhouette")
        s, a, b, error = map(np.concatenate, zip(*map(self._block, blocks(self.m, 256))))
        larger = np.maximum(a, b)
        exact = (self.sizes[self.groups] == 1) | (
            (larger == 0) & (not self.raw or self.one_point) & (self.metric != "cosine")
        )
        unit = self.eps * (self.terms + self.d) + np.where(exact, 0, 2 * error / (larger + 1e-300))
        if LIMIT * self.as_reported(unit).min() > 0.5:
            raise Undecided("rounding could give any value")
        return silhouette.Silhouettes(s, a, b), unit

    @property
    def one_point(self) -> bool:
        """All rows are the same small whole numbers, which any formula finds to be 0 apart."""
        return self.magnitude < 1000 and not (self.X % 1).any() and self.radius == 0
