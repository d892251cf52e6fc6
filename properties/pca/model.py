"""What the laws of PCA share: one result, with its error units."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import scipy

from unsupcheck.fixtures.case import rank
from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.evidence import LIMIT, Undecided
from unsupcheck.properties.fit import InBlocks, Observation, OnSparseRows, blocks, roundings

# ---- One PCA call, and the reference spectrum that its laws share.

_RESIDUALS = 10  # the factor is at most about 4, for a lone spike among a million columns


class PCAFit(Observation):
    nothing_to_divide = "there is no variance to divide up"

    def undefined(self) -> bool:
        return self.spread <= LIMIT * self.terms * self.eps * self.magnitude

    @property
    def above_the_rank(self) -> bool:
        return self.k > rank(self.X, np.sqrt(LIMIT * self.eps))

    def excuse(self) -> str | None:
        if "chunks" in self and self.chunks[0] < self.k:
            return "a first chunk of fewer than k rows"
        return "k above the rank" if self.above_the_rank else None

    @property
    def whitened(self) -> bool:
        return bool(self.arguments.get("whiten") or self.conventions.get("whitened"))

    def _tidy(self) -> None:
        """Whitened scores get their variances back."""
        if not self.whitened:
            return
        if self.undefined() or self.above_the_rank:
            raise Undecided("a component without variance cannot be whitened")
        own = not self.exact and "variances" in self
        variances = self.variances / self.divisor if own else self.spectrum[0][: self.k]
        for name in {"scores", "transformed"} & self.outputs.keys():
            self.outputs[name] = self.outputs[name] * np.sqrt(variances * self.whitening_divisor)

    @property
    def whitening_divisor(self) -> float:
        return self.m / (self.m - self.conventions.get("whiten_ddof", 0))

    @property
    def whitening_error(self) -> Array | float:
        """Of each column of scores, as a share of its values: that of the variance that divided it."""
        if not self.whitened:
            return 0.0
        return self.variance_errors / np.maximum(self.spectrum[0][: self.k], self.variance_errors)

    def as_if_exact(self) -> "PCAFit":
        exact = type(self)(
            self.fields,
            self.arguments,
            {**self.conventions, "approximate": False, "solver": None},
            self.controls,
            raw=self.raw,
        )
        exact.accept(self.returned)
        return exact

    @cached_property
    def origin(self) -> Array:
        """Where scores of 0 lie in the data's space."""
        return self.X[0] - self.prepared()[0] * self.scale

    @property
    def mean_is_zero(self) -> bool:
        return True

    @cached_property
    def scale(self) -> Array:
        """What each centered column is divided by."""
        return np.ones(self.d)

    def prepared(self, rows: Array | None = None) -> Array:
        """Rows as they are projected."""
        if self.conventions.get("centered", True):
            return pca.center(self.X, rows) / self.scale if rows is not None else self.Z
        return (self.X if rows is None else rows) / self.scale

    def projected(self, rows: slice) -> Array:
        """The rows that `by_rows` names, along the subject's components."""
        return self.prepared() @ self.components.T

    @cached_property
    def along(self) -> Array:
        """The variance along each of the subject's components."""
        return ((self.components @ self.C) * self.components).sum(axis=1)

    @property
    def left_out(self) -> Array | float:
        """How much of the variance along each component a sketch may have missed.

        After two or more power steps that is under the residual of the component, times a small factor.
        """
        if self.conventions.get("solver") != "randomized":
            return np.inf
        V, CV = self.components, self.components @ self.C
        return _RESIDUALS * np.linalg.norm(CV - (CV * V).sum(axis=1, keepdims=True) * V, axis=1)

    @property
    def centered_scores(self) -> Array:
        return (
            self.scores if self.conventions.get("centered", True) else self.scores - self.scores.mean(axis=0)
        )

    @cached_property
    def Z(self) -> Array:
        if self.undefined():
            raise Undecided(self.nothing_to_divide)
        return pca.center(self.X) / self.scale

    @cached_property
    def C(self) -> Array:
        return pca.covariance(self.Z)

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        return pca.principal_axes(self.C)

    @cached_property
    def total(self) -> float:
        return float(np.trace(self.C))

    @property
    def divisor(self) -> float:
        """What turns an eigenvalue of C into a reported variance."""
        ddof = self.conventions.get("ddof", 0)
        return self.m if ddof is None else self.m / (self.m - ddof)

    @cached_property
    def extent(self) -> float:
        """M, in the units of Z."""
        return float(np.linalg.norm(self.top / self.scale))

    @property
    def row_terms(self) -> float:
        """The roundings in a sum along one row."""
        return self.d

    def _moment_error(self, variance: Any, reach: Any) -> Any:
        """Of a variance that is summed from values within `reach` of the origin."""
        rounding = self.eps * (self.terms + self.row_terms)
        if self.raw:
            return rounding * (variance + reach**2)
        return rounding * (variance + self.terms * self.eps * reach**2) + self.eps * reach * np.sqrt(variance)

    @cached_property
    def u(self) -> float:
        """The rounding error of C, as a share of its trace."""
        u = self._moment_error(self.total, self.extent) / self.total
        if not LIMIT * u < (0.3 if self.half else 0.1):
            raise Undecided("rounding could give any covariance")
        return float(u)

    @cached_property
    def score_error(self) -> float:
        return self.eps * (self.terms + self.row_terms) * self.extent + self.u * np.sqrt(self.total)

    @cached_property
    def column_variances(self) -> Array:
        return np.diag(self.C)

    @cached_property
    def column_errors(self) -> Array:
        """Of the diagonal of C. Any other entry is off by the geometric mean of two of these."""
        return self._moment_error(self.column_variances, self.top / self.scale)

    @property
    def scale_error(self) -> float:
        """Of what the columns are divided by, as a share of it."""
        return 0.0

    @cached_property
    def solver_error(self) -> float:
        """What a solver may add to any entry of C, however small its columns: a few roundings of the trace.

        A Gram matrix of rows that are not centered mixes in the offsets too, with signs that mostly cancel.
        """
        offsets = self.extent**2 / np.sqrt(self.terms) if self.raw else 0
        return self.eps * (2 * (1 + np.sqrt(self.row_terms)) * self.total + offsets)

    @cached_property
    def variance_errors(self) -> Array:
        """Of the k largest eigenvalues.

        Each takes in the errors of the columns along its own and all later axes. Those along an earlier axis
        move that eigenvalue, and this one by no larger a share.
        """
        whole, (values, axes) = self.u * self.total, self.spectrum
        along = axes**2 @ self.column_errors
        values = np.maximum(values[: len(axes)], self.solver_error)
        unseen = max(self.column_errors.sum() - along.sum(), 0)  # of wide data, only k axes are known
        by_column = np.minimum(values[: self.k, None] / values, 1) @ along + unseen
        return np.minimum(by_column + self.solver_error, whole)

    @cached_property
    def dual_errors(self) -> Array:
        """The solver's error over each singular value, by which working from the Gram matrix divides."""
        return self.solver_error / np.sqrt(np.maximum(self.spectrum[0][: self.k], self.solver_error))

    @cached_property
    def residual_errors(self) -> Array:
        """Of C v - lambda v, for each component and column."""
        own, deviations = self.variance_errors[:, None], np.sqrt(self.column_variances)
        top, lengths = self.top / self.scale, np.sqrt(self.spectrum[0][: self.k])
        stored = self.eps * (np.outer(lengths, top) + np.outer(np.abs(self.components) @ top, deviations))
        unit = own + np.sqrt(own * self.column_errors) + np.outer(self.dual_errors, deviations) + stored
        return np.minimum(unit, self.u * self.total * self.dual_growth[:, None])

    def projection_errors(self, reach: Array) -> Array:
        """Along each component, of rows within `reach` of the origin. A column counts by its loading."""
        loadings = np.abs(self.components) if "components" in self else np.ones((self.k, self.d))
        rounding = self.eps * (self.terms + self.row_terms) + self.scale_error
        return loadings @ (rounding * np.maximum(reach, self.top) / self.scale)

    @cached_property
    def score_errors(self) -> Array:
        """Of each column of scores, which may be the projected rows or the U S of a decomposition."""
        decomposed = self.dual_errors + self.solver_error * np.sqrt(self.terms / self.total)
        return np.minimum(self.projection_errors(self.top) + decomposed, self.score_error * self.dual_growth)

    @cached_property
    def unit_free_rank(self) -> int:
        """That of the columns, each on its own scale. Small columns count, and rounding does not."""
        deviations = np.sqrt(self.column_variances)
        varies = deviations > LIMIT * self.spacing * self.top / self.scale
        values = np.linalg.eigvalsh(self.C[varies][:, varies] / np.outer(*[deviations[varies]] * 2))
        return int((values > LIMIT * self.spacing * values.max(initial=0)).sum())

    @cached_property
    def sizes(self) -> Array:
        """The variance that each component is measured against. Past the rank it has none, so the trace."""
        return np.where(np.arange(self.k) < self.unit_free_rank, self.spectrum[0][: self.k], self.total)

    @property
    def cross_sizes(self) -> Array:
        """The same for each component's covariance with each column, short of its own last three digits."""
        deviations = np.sqrt(self.sizes) + 1000 * self.spacing * np.sqrt(self.total)
        return np.outer(deviations, np.sqrt(np.maximum(self.column_variances, self.sizes.min())))

    @cached_property
    def dual_growth(self) -> Array:
        """sqrt(trace / eigenvalue): working from the Gram matrix divides by each singular value."""
        return np.sqrt(self.total / np.maximum(self.spectrum[0][: self.k], self.u * self.total))

    @cached_property
    def eigenspaces(self) -> list[tuple[Labels, float]]:
        """The groups among the first k axes that a gap sets apart, each with its projector's error."""
        values = np.r_[np.inf, self.spectrum[0] / self.total, -np.inf]
        gaps = values[:-1] - values[1:]
        edges = np.flatnonzero(gaps[: self.k + 1] > 100 * LIMIT * self.u)
        return [
            (np.arange(low, high), self.u / min(gaps[low], gaps[high], 1)) for low, high in pairwise(edges)
        ]


# ---- A PCA of data that is too large to copy, or sparse. The centered rows are only ever multiplied.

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
