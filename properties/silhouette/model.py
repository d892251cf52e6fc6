"""What the laws of the silhouette share: one result, with its error units."""

from functools import cached_property
from typing import Any

import numpy as np

from unsupcheck.oracle import silhouette
from unsupcheck.oracle._distances import distances as distances_of
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import LIMIT, Undecided
from unsupcheck.properties.fit import EPSILON, blocks, dense
from unsupcheck.properties.quantity import Quantity, allowance
from unsupcheck.properties.scores import Score, WithMetric


class Silhouette(Score, WithMetric):
    takes_sparse = True
    sampling_error = 0.0  # of a mean that an audit judges by some of the rows

    def excuse(self) -> str | None:
        return "a row of zeros, for the cosine" if self.lacks_a_direction else super().excuse()

    def as_reported(self, per_row: Array) -> Any:
        return per_row if np.ndim(self.values) else per_row.mean()

    def _distances(self, rows: slice) -> Array:
        """From these rows to all."""
        if not self.sparse:
            return distances_of(self.X if self.metric == "euclidean" else self.measured, self.metric, rows)
        products, squares = dense(self.X[rows] @ self.X.T), self.squared_lengths
        if self.metric == "euclidean":
            found = np.sqrt(np.maximum(squares[rows, None] - 2 * products + squares, 0))
        elif self.metric == "cosine" and squares.all():
            found = np.maximum(1 - products / np.sqrt(np.outer(squares[rows], squares)), 0)
        else:
            raise Undecided("sparse rows are judged by Euclidean distance, or by the cosine if none is all 0")
        np.fill_diagonal(found[:, rows], 0)
        return found

    def _block(self, rows: slice) -> tuple[Array, ...]:
        """s, a and b for some rows, and the largest error of any distance from each."""
        distances, u = self._distances(rows), self.squared_distance_error()
        squared = self.metric == "euclidean" and self.conventions.get("distance") == "squared"
        table = distances**2 if squared else distances
        s, a, b = silhouette.from_distances(table, self.groups[rows], self.groups)
        if squared or self.metric != "euclidean":
            return s, a, b, np.full(len(s), u if squared else self.distance_error)
        error = np.full(len(s), self.eps * self.magnitude)
        if self.raw:
            # An expanded square is off by u, so its root by u / distance, and by sqrt(u) at the most.
            # A row's distance to itself can be known to be 0; only float32 has no `fragile` to say so with.
            if self.eps == EPSILON["float64"]:
                np.fill_diagonal(distances[:, rows], np.inf)
            error += u / np.maximum(distances.min(axis=1), np.sqrt(u) + 1e-300)
        return s, a, b, error

    @cached_property
    def _by_row(self) -> tuple[Array, ...]:
        return tuple(map(np.concatenate, zip(*map(self._block, blocks(self.m, 256)))))

    @property
    def truth(self) -> silhouette.Silhouettes:
        return silhouette.Silhouettes(*self._by_row[:3])

    @cached_property
    def by_definition(self) -> Quantity:
        s, a, b, distance_errors = self._by_row
        larger = np.maximum(a, b)
        zeros_are_exact = (not self.raw or self._one_point) and self.metric != "cosine"
        exact = (self.sizes[self.groups] == 1) | ((larger == 0) & zeros_are_exact)
        errors = np.where(exact, 0, 2 * distance_errors / (larger + 1e-300))
        errors += self.eps * (self.terms + self.d)
        # An allowance is weighed against the whole range, so that it still decides a value near 0.
        size = None if self.exact and not self.sampling_error else 1
        return Quantity(self.as_reported(s), self.as_reported(errors), size)

    @property
    def _one_point(self) -> bool:
        """All rows are the same small whole numbers, which any formula finds to be 0 apart."""
        return not self.sparse and self.radius == 0 and self.magnitude < 1000 and not (self.X % 1).any()

    @property
    def has_a_value(self) -> bool:
        return len(self.sizes) > 1

    @property
    def has_digits(self) -> bool:
        return LIMIT * np.min(self.by_definition.error) <= 0.5

    @property
    def reported_in_reverse(self) -> Quantity:
        return self.reported[::-1] if np.ndim(self.values) else self.reported

    @property
    def rounded(self) -> Quantity:
        """The values with one rounding, which is all that can take them out of their range."""
        return Quantity(self.values, self.eps)


@allowance
def sampling(score: Silhouette) -> float:
    """An audit of many rows may judge their mean by a sample of them."""
    return score.sampling_error
