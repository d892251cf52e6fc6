"""A PCA of data that is too large to copy, or sparse. The centered rows are only ever multiplied."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import LIMIT, Undecided
from unsupcheck.properties.large import InBlocks, OnSparseRows, roundings
from unsupcheck.properties.pca.observation import PCAFit
from unsupcheck.properties.progress import blocks

_MOST_COLUMNS = 2000  # for which the whole covariance is formed, if there are components to start from
_STARTS, _STEPS = 4, 16  # of the search for a direction that the components missed

Product = Callable[[Array], Array]


def _operator(shape: tuple[int, int], times: Product, transposed_times: Product) -> Any:
    return scipy.sparse.linalg.LinearOperator(
        shape,
        lambda vector: times(vector.reshape(-1, 1)),
        matmat=times,
        rmatmat=transposed_times,
        dtype=float,
    )


class LargePCAFit(InBlocks, PCAFit):
    about_the_mean = True

    def _decomposed(self, points: Array) -> Array:
        """Dense points, as the covariance is taken of them."""
        return (self.centered(points) if self.about_the_mean else points) / self.scale

    def _times(self, columns: Array) -> Array:
        return np.concatenate([self._decomposed(self.X[rows]) @ columns for rows in self.row_blocks()])

    def _transposed_times(self, columns: Array) -> Array:
        parts = (self._decomposed(self.X[rows]).T @ columns[rows] for rows in self.row_blocks())
        return sum(parts, np.zeros((self.d, columns.shape[1])))

    def prepared(self, rows: Array | None = None) -> Array:
        points = self.X if rows is None else rows
        return self._decomposed(points) if self.conventions.get("centered", True) else points / self.scale

    def projected(self, rows: slice) -> Array:
        return self.prepared(self.X[rows]) @ self.components.T

    @cached_property
    def origin(self) -> Array:
        return -self.prepared(np.zeros(self.d)) * self.scale

    @property
    def above_the_rank(self) -> bool:
        return bool(self.spectrum[0][self.k - 1] <= LIMIT * self.eps * self.spectrum[0][0])

    @cached_property
    def Z(self) -> Any:
        if self.undefined():
            raise Undecided(self.nothing_to_divide)
        return _operator((self.m, self.d), self._times, self._transposed_times)

    @property
    def _offset(self) -> Array:
        """The mean of the rows of Z."""
        return self._decomposed(self.data_mean)

    @property
    def _wide(self) -> bool:
        return self.d > _MOST_COLUMNS and "components" in self

    @cached_property
    def C(self) -> Any:
        Z = self.Z
        if self._wide:
            return Z.H @ Z / self.m
        return self.data_covariance / np.outer(self.scale, self.scale) + np.outer(self._offset, self._offset)

    @cached_property
    def column_variances(self) -> Array:
        return (self.deviations / self.scale) ** 2 + self._offset**2

    @cached_property
    def total(self) -> float:
        return float(self.column_variances.sum())

    @cached_property
    def unit_free_rank(self) -> int:
        if not self._wide:
            return super().unit_free_rank
        return int((self.spectrum[0] > LIMIT * self.spacing * self.total).sum())

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """Of wide data, the best k axes in the span of the components and of a search beside them.

        No variance found this way is above the true one, and right components are found as they are.
        What is left over is spread evenly.
        """
        if not self._wide:
            return pca.principal_axes(self.C)
        basis = np.linalg.qr(self.components.T)[0]
        block = np.random.default_rng(0).normal(size=(self.d, _STARTS))
        for _ in range(min(_STEPS, (self.d - self.k) // _STARTS)):
            block = np.linalg.qr(block - basis @ (basis.T @ block))[0]
            basis, block = np.hstack([basis, block]), self.C @ block
        basis = np.linalg.qr(basis)[0]  # again, as on data of low rank the search runs out of new directions
        moments = [
            basis.T @ (self.C @ part) for part in np.array_split(basis, 1 + len(basis.T) // 16, axis=1)
        ]
        values, turn = pca.principal_axes(np.hstack(moments))
        rest, spectrum = min(self.m, self.d) - self.k, np.zeros(self.d)
        spectrum[: self.k] = values[: self.k]
        spectrum[self.k : self.k + rest] = max(self.total - spectrum.sum(), 0) / max(rest, 1)
        return spectrum, turn[: self.k] @ basis.T


class SparsePCAFit(OnSparseRows, LargePCAFit):
    def _tidy(self) -> None:
        if extra := [name for name in ("reconstructed", "covariance", "chunks") if name in self]:
            raise Undecided(f"with sparse data, leave out {' and '.join(extra)}")
        if self.d > _MOST_COLUMNS and "components" not in self:
            raise Undecided(f"sparse data with over {_MOST_COLUMNS:,} columns needs the components")
        super()._tidy()

    def hold_to(self, terms: float, finer: float) -> None:
        """Zeros add no rounding, so a sum over the rows has no more terms than the fullest column."""
        super().hold_to(min(terms, roundings(np.bincount(self.X.indices).max())), finer)

    @property
    def row_terms(self) -> float:
        return min(self.d, self.longest_row + roundings(self.d))

    @cached_property
    def _zero(self) -> Array:
        """Where a row of zeros lies in Z."""
        return self._decomposed(np.zeros(self.d))

    def _times(self, columns: Array) -> Array:
        return self.X @ (columns / self.scale[:, None]) + self._zero @ columns

    def _transposed_times(self, columns: Array) -> Array:
        return self.X.T @ columns / self.scale[:, None] + np.outer(self._zero, columns.sum(axis=0))

    def row_blocks(self) -> Any:
        return blocks(self.m, 16_384)

    def projected(self, rows: slice) -> Array:
        return self.X[rows] @ (self.components / self.scale).T + self.components @ self.prepared(
            np.zeros(self.d)
        )

    @cached_property
    def extent(self) -> float:
        return float(np.sqrt((self.X.power(2) @ self.scale**-2.0).max()))
