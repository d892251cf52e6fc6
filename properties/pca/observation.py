"""One PCA call, and the reference spectrum that its laws share."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import rank
from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.evidence import LIMIT, Undecided
from unsupcheck.properties.observation import Observation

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
