"""Observations of data that is too large to copy, or that is sparse. Only audits meet them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import LIMIT, Evidence
from unsupcheck.properties.fields import Sizes
from unsupcheck.properties.observation import Observation

MOST_CELLS = 2_000_000  # of an array that may be copied a few times


def is_sparse(X: Any) -> bool:
    return hasattr(type(X), "tocsr")


def dense(rows: Any) -> Array:
    return rows.toarray() if is_sparse(rows) else rows


def roundings(terms: int) -> float:
    """Those of a sum, as they come out in practice: errors of either sign grow with the root of their number.

    The second part, times the limit, is the most that a plain running sum can lose.
    """
    return terms**0.5 + terms / (2 * LIMIT)


class InBlocks(Observation):
    """X and the large outputs keep their dtype, and only a block at a time is taken to float64."""

    def _rows(self, X: Any) -> Any:
        return X

    def _output(self, name: str, value: Any, lengths: Sizes) -> Any:
        field = self.fields[name]
        table = field.by_row and value.ndim == 2 and value.shape == field.expected_shape(value, lengths)
        return value if table and value.dtype == np.float32 else super()._output(name, value, lengths)

    def by_rows(self, judge: Callable[[slice], Evidence]) -> Evidence:
        worst = max(map(judge, self.row_blocks()), key=lambda evidence: evidence.ratio)
        if worst.ratio <= LIMIT:
            return worst
        parts = list(map(judge, self.row_blocks()))
        sides = ("got", "expected", "ratios", "excess")
        got, expected, ratios, excess = (np.concatenate([getattr(p, side) for p in parts]) for side in sides)
        return replace(worst, got=got, expected=expected, ratios=ratios, excess=excess)


class OnSparseRows(Observation):
    """X is a SciPy array of compressed rows. Nothing here fills in its zeros."""

    X: Any

    def _rows(self, X: Any) -> Any:
        return X.astype(float, copy=False)

    @cached_property
    def squared_lengths(self) -> Array:
        return self.X.power(2).sum(axis=1)

    @cached_property
    def longest_row(self) -> int:
        """In entries that are not 0."""
        return int(np.diff(self.X.indptr).max())

    @cached_property
    def box(self) -> tuple[Array, Array]:
        return dense(self.X.min(axis=0)).ravel(), dense(self.X.max(axis=0)).ravel()

    @cached_property
    def magnitude(self) -> float:
        return float(np.sqrt(self.squared_lengths.max()))

    @cached_property
    def radius(self) -> float:
        return self.magnitude

    @cached_property
    def data_mean(self) -> Array:
        return self.X.sum(axis=0) / self.m

    def centered(self, points: Array) -> Array:
        return points - self.data_mean

    @cached_property
    def data_covariance(self) -> Array:
        return dense(self.X.T @ self.X) / self.m - np.outer(self.data_mean, self.data_mean)

    @cached_property
    def deviations(self) -> Array:
        return np.sqrt(np.maximum(self.X.power(2).sum(axis=0) / self.m - self.data_mean**2, 0))

    @cached_property
    def spread(self) -> float:
        return float(np.linalg.norm(self.deviations))

    def squared_distance_error(self, reach: float = 0.0) -> float:
        """Zeros add no rounding, so a product of two rows has no more terms than the longer one."""
        return self.eps * (self.longest_row + 2) * (self.magnitude + reach) ** 2
