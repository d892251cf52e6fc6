"""One PCA result: the reference spectrum of its data, and the quantities that its laws compare.

Z is the centered and scaled data, and C = Z^T Z / m. Z is only ever multiplied, a block of rows at a time,
since an audit's data may be sparse or too large to copy.
"""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values, rank
from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.conventions import Trait
from unsupcheck.properties.derived import Gaussian, Scored
from unsupcheck.properties.evidence import LIMIT, Misbehaved, Undecided
from unsupcheck.properties.fit import roundings
from unsupcheck.properties.quantity import Quantity, Range, allowance

SKETCHED = Trait(
    "sketched",
    "Declared `solver`.",
    lambda facts: bool(facts.conventions.get("solver")),
    reason="it is not declared to work from a sketch",
)
RANDOMIZED = Trait(
    "randomized",
    'Declared `solver: "randomized"`.',
    lambda facts: facts.conventions.get("solver") == "randomized",
    reason="it is not declared to be randomized",
)

_MOST_COLUMNS = 2000  # of large data, for which C is formed even if there are components to start from
_STARTS, _STEPS = 4, 16  # of the search for a direction that the components missed


class Decomposition(Scored):
    """The data as it is decomposed, and the right answer for it."""

    takes_large = takes_sparse = True
    about_the_mean = True
    nothing_to_divide = "there is no variance to divide up"

    def undefined(self) -> bool:
        return self.spread <= LIMIT * self.terms * self.eps * self.magnitude

    @property
    def above_the_rank(self) -> bool:
        if not self.large:  # the rows tell it to twice as many digits as C does
            return self.k > rank(self.X, np.sqrt(LIMIT * self.eps))
        return bool(self.top_values[-1] <= LIMIT * self.eps * self.top_values[0])

    @cached_property
    def scale(self) -> Array:
        """What each centered column is divided by."""
        return np.ones(self.d)

    def decomposed(self, points: Array) -> Array:
        """Dense points, as the rows of Z are made of those of X."""
        return (self.centered(points) if self.about_the_mean else points) / self.scale

    def Z_times(self, columns: Array) -> Array:
        if self.sparse:
            return self.X @ (columns / self.scale[:, None]) + self.decomposed(np.zeros(self.d)) @ columns
        return np.concatenate([self.decomposed(self.X[rows]) @ columns for rows in self.row_blocks()])

    def times_Z(self, left: Array) -> Array:
        if self.sparse:
            return left @ self.X / self.scale + np.outer(left.sum(axis=1), self.decomposed(np.zeros(self.d)))
        parts = (left[:, rows] @ self.decomposed(self.X[rows]) for rows in self.row_blocks())
        return sum(parts, np.zeros((len(left), self.d)))

    def times_C(self, left: Array) -> Array:
        return self.times_Z(self.Z_times(left.T).T) / self.m if self._wide else left @ self._C

    @property
    def _wide(self) -> bool:
        """Whether C is too large to form."""
        return self.d > _MOST_COLUMNS and "components" in self and self.large

    @cached_property
    def _mean_of_Z(self) -> Array:
        """All that is known of C starts from here, so data without variance gets no farther."""
        if self.undefined():
            raise Undecided(self.nothing_to_divide)
        return np.zeros(self.d) if self.about_the_mean else self.data_mean / self.scale

    @cached_property
    def _C(self) -> Array:
        mean = self._mean_of_Z
        return np.outer(mean, mean) + self.data_covariance / np.outer(self.scale, self.scale)

    @cached_property
    def column_variances(self) -> Array:
        """The diagonal of C."""
        if self._wide:
            return self._mean_of_Z**2 + (self.deviations / self.scale) ** 2
        return np.maximum(np.diag(self._C), 0)

    @cached_property
    def total(self) -> float:
        return float(self.column_variances.sum())

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """The eigenvalues of C, falling, and their axes as rows."""
        return self._searched_spectrum() if self._wide else pca.principal_axes(self._C)

    def _searched_spectrum(self) -> tuple[Array, Array]:
        """The best k axes in the span of the components and of a search beside them.

        No variance found this way is above the true one, and right components are found as they are.
        What is left over is spread evenly.
        """
        total, basis = self.total, np.linalg.qr(self.components.T)[0]
        block: Array = np.random.default_rng(0).normal(size=(self.d, _STARTS))
        for _ in range(min(_STEPS, (self.d - self.k) // _STARTS)):
            block = np.linalg.qr(block - basis @ (basis.T @ block))[0]
            basis, block = np.hstack([basis, block]), self.times_C(block.T).T
        basis = np.linalg.qr(basis)[0]  # again, as on data of low rank the search runs out of new directions
        moments = [self.times_C(part) @ basis for part in np.array_split(basis.T, 1 + len(basis.T) // 16)]
        values, turn = pca.principal_axes(np.vstack(moments))
        rest, spectrum = min(self.m, self.d) - self.k, np.zeros(self.d)
        spectrum[: self.k] = values[: self.k]
        spectrum[self.k : self.k + rest] = max(total - spectrum.sum(), 0) / max(rest, 1)
        return spectrum, turn[: self.k] @ basis.T

    @property
    def top_values(self) -> Array:
        """The k largest eigenvalues."""
        return self.spectrum[0][: self.k]

    def right_outputs(self) -> Values:
        if "components" not in self:
            return {}
        axes = self.spectrum[1][: len(self.components)]
        return {"components": axes * np.where((axes * self.components).sum(axis=1) < 0, -1, 1)[:, None]}

    @cached_property
    def unit_free_rank(self) -> int:
        """That of the columns, each on its own scale. Small columns count, and rounding does not."""
        if self._wide:
            return int((self.spectrum[0] > LIMIT * self.spacing * self.total).sum())
        deviations = np.sqrt(self.column_variances)
        varies = deviations > LIMIT * self.spacing * self.top / self.scale
        values = np.linalg.eigvalsh(self._C[varies][:, varies] / np.outer(*[deviations[varies]] * 2))
        return int((values > LIMIT * self.spacing * values.max(initial=0)).sum())

    @cached_property
    def sizes(self) -> Array:
        """The variance that each component is measured against. Past the rank it has none, so the trace."""
        return np.where(np.arange(self.k) < self.unit_free_rank, self.top_values, self.total)


class PCAFit(Decomposition):
    def excuse(self) -> str | None:
        if "chunks" in self and self.chunks[0] < self.k:
            return "a first chunk of fewer than k rows"
        return "k above the rank" if self.above_the_rank else None

    def accept(self, outputs: Values) -> None:
        """Where the subject chooses k, its outputs tell what it chose."""
        if self.arguments.get("share") or self.arguments.get("mle"):
            shaped = [n for n, value in outputs.items() if value.ndim == len(self.fields[n].axes)]
            lengths = (self.fields[name].length(outputs[name], "k") for name in shaped)
            k = next((length for length in lengths if length is not None), None)
            if k is None:
                raise Undecided("no output tells how many components were kept")
            if not 1 <= k <= self.d:
                raise Misbehaved("invalid", f"it kept {k} components, of {self.d} columns")
            self.arguments = self.arguments | {"k": k}
        super().accept(outputs)

    def _tidy(self) -> None:
        """Whitened scores get their variances back."""
        super()._tidy()
        if self.sparse:
            if extra := [name for name in ("reconstructed", "covariance", "chunks") if name in self]:
                raise Undecided(f"with sparse data, leave out {' and '.join(extra)}")
            if self.d > _MOST_COLUMNS and "components" not in self:
                raise Undecided(f"sparse data with over {_MOST_COLUMNS:,} columns needs the components")
        if not self.whitened:
            return
        if self.undefined() or self.above_the_rank:
            finite = [np.isfinite(self.outputs.get(name, np.nan)).all() for name in ("scores", "transformed")]
            if "transformed" in self and finite == [True, False]:
                raise Misbehaved("invalid", "transformed holds NaN or infinity, though the scores are finite")
            raise Undecided("a component without variance cannot be whitened")
        own = not self.exact and "variances" in self
        variances = self.variances / self.divisor if own else self.top_values
        for name in {"scores", "transformed"} & self.outputs.keys():
            self.outputs[name] = self.outputs[name] * np.sqrt(variances * self.whitening_divisor)

    def as_if_exact(self) -> "PCAFit":
        conventions = {**self.conventions, "approximate": False, "solver": None}
        exact = type(self)(self.fields, self.arguments, conventions, self.controls, raw=self.raw)
        exact.accept(self.returned)
        return exact

    # The subject's conventions.

    @property
    def randomized(self) -> bool:
        return self.conventions.get("solver") == "randomized"

    @property
    def divisor(self) -> float:
        """What turns an eigenvalue of C into a reported variance."""
        ddof = self.conventions.get("ddof", 0)
        return self.m if ddof is None else self.m / (self.m - ddof)

    @property
    def whitened(self) -> bool:
        return bool(self.arguments.get("whiten") or self.conventions.get("whitened"))

    @property
    def whitening_divisor(self) -> float:
        return self.m / (self.m - self.conventions.get("whiten_ddof", 0))

    @property
    def _centers_rows(self) -> bool:
        return self.conventions.get("centered", True)

    @property
    def origin(self) -> Array:
        """Where scores of 0 lie in the data's space."""
        return self.data_mean if self._centers_rows and self.about_the_mean else np.zeros(self.d)

    def prepared(self, points: Array) -> Array:
        """Dense points, as they are projected."""
        return self.decomposed(points) if self._centers_rows else points / self.scale

    def projected(self, rows: slice) -> Array:
        """These rows of the data, along the subject's components."""
        V = self.components
        if self.sparse:
            return self.X[rows] @ (V / self.scale).T + V @ self.prepared(np.zeros(self.d))
        return self.prepared(self.X[rows]) @ V.T

    @property
    def centered_scores(self) -> Array:
        return self.scores if self._centers_rows else self.scores - self.scores.mean(axis=0)

    # Rounding errors.

    def hold_to(self, terms: float, finer: float) -> None:
        if self.sparse:  # zeros add no rounding, so a sum has no more terms than the fullest column
            terms = min(terms, roundings(np.bincount(self.X.indices).max()))
        super().hold_to(terms, finer)

    @property
    def _row_terms(self) -> float:
        """The roundings in a sum along one row."""
        return min(self.d, self.longest_row + roundings(self.d)) if self.sparse else self.d

    @property
    def _rounding(self) -> float:
        """Of a sum over the rows and then along one, as a share of its terms."""
        return self.eps * (self.terms + self._row_terms)

    @cached_property
    def extent(self) -> float:
        """M, in the units of Z."""
        if self.sparse:
            return float(np.sqrt((self.X.power(2) @ self.scale**-2.0).max()))
        return float(np.linalg.norm(self.top / self.scale))

    def _moment_error(self, variance: Any, reach: Any) -> Any:
        """Of a variance that is summed from values within `reach` of the origin."""
        if self.raw:
            return self._rounding * (variance + reach**2)
        stored = self.eps * reach * np.sqrt(variance)
        return self._rounding * (variance + self.terms * self.eps * reach**2) + stored

    @cached_property
    def u(self) -> float:
        """The rounding error of C, as a share of its trace."""
        u = self._moment_error(self.total, self.extent) / self.total
        if not LIMIT * u < (0.3 if self.half else 0.1):
            raise Undecided("rounding could give any covariance")
        return float(u)

    @cached_property
    def column_errors(self) -> Array:
        """Of the diagonal of C. Any other entry is off by the geometric mean of two of these."""
        return self._moment_error(self.column_variances, self.top / self.scale)

    @property
    def scale_error(self) -> float:
        """Of what the columns are divided by, as a share of it."""
        return 0.0

    @cached_property
    def _solver_error(self) -> float:
        """What a solver may add to any entry of C, however small its columns: a few roundings of the trace.

        A Gram matrix of rows that are not centered mixes in the offsets too, with signs that mostly cancel.
        """
        offsets = self.extent**2 / np.sqrt(self.terms) if self.raw else 0
        return self.eps * (2 * (1 + np.sqrt(self._row_terms)) * self.total + offsets)

    @cached_property
    def _variance_errors(self) -> Array:
        """Of the k largest eigenvalues.

        Each takes in the errors of the columns along its own and all later axes. Those along an earlier axis
        move that eigenvalue, and this one by no larger a share.
        """
        whole, (values, axes) = self.u * self.total, self.spectrum
        along = axes**2 @ self.column_errors
        values = np.maximum(values[: len(axes)], self._solver_error)
        unseen = max(self.column_errors.sum() - along.sum(), 0)  # of wide data, only k axes are known
        by_column = np.minimum(values[: self.k, None] / values, 1) @ along + unseen
        return np.minimum(by_column + self._solver_error, whole)

    @cached_property
    def _whitening_errors(self) -> Array:
        """Of each column of scores, as a share of its values: that of the variance that divided it."""
        if not self.whitened:
            return np.zeros(self.k)
        return self._variance_errors / np.maximum(self.top_values, self._variance_errors)

    @cached_property
    def _dual_growth(self) -> Array:
        """sqrt(trace / eigenvalue): working from the Gram matrix divides by each singular value."""
        return np.sqrt(self.total / np.maximum(self.top_values, self.u * self.total))

    @cached_property
    def _dual_errors(self) -> Array:
        """The solver's error over each singular value, for the same reason."""
        return self._solver_error / np.sqrt(np.maximum(self.top_values, self._solver_error))

    @cached_property
    def _any_score_error(self) -> float:
        return self._rounding * self.extent + self.u * np.sqrt(self.total)

    @property
    def _score_moment_error(self) -> float:
        """Of the covariance of any column of scores with the data."""
        return self._any_score_error * np.sqrt(self.total)

    def _projection_errors(self, reach: Array) -> Array:
        """Along each component, of rows within `reach` of the origin. A column counts by its loading."""
        loadings = np.abs(self.components) if "components" in self else np.ones((self.k, self.d))
        return loadings @ ((self._rounding + self.scale_error) * np.maximum(reach, self.top) / self.scale)

    @cached_property
    def _score_errors(self) -> Array:
        """Of each column of scores, which may be the projected rows or the U S of a decomposition."""
        at_worst = self._any_score_error * self._dual_growth
        decomposed = self._dual_errors + self._solver_error * np.sqrt(self.terms / self.total)
        return np.minimum(self._projection_errors(self.top) + decomposed, at_worst)

    @cached_property
    def _largest_scores(self) -> Array:
        return np.maximum(self.scores.max(axis=0), -self.scores.min(axis=0))

    @cached_property
    def _returned_score_errors(self) -> Array:
        return self._score_errors + self._whitening_errors * self._largest_scores

    @cached_property
    def _cross_sizes(self) -> Array:
        """The scale of each component's covariance with each column, short of its own last three digits."""
        deviations = np.sqrt(self.sizes) + 1000 * self.spacing * np.sqrt(self.total)
        return np.outer(deviations, np.sqrt(np.maximum(self.column_variances, self.sizes.min())))

    # Quantities of the components and their variances. `as_...` gives values the error of their kind.

    @property
    def identity(self) -> Quantity:
        """What the products of orthonormal components come to."""
        growth = np.minimum(self._dual_growth, max(1, 1 / np.sqrt(100 * LIMIT * self.u)))
        return Quantity(np.eye(self.k), self.u * np.outer(growth, growth))

    @cached_property
    def Cv(self) -> Array:
        """One row for each of the subject's components."""
        return self.times_C(self.components)

    @cached_property
    def along(self) -> Array:
        """The variance along each of the subject's components."""
        return (self.Cv * self.components).sum(axis=1)

    def as_stretched_components(self, values: Array) -> Quantity:
        own, deviations = self._variance_errors[:, None], np.sqrt(self.column_variances)
        top, lengths = self.top / self.scale, np.sqrt(self.top_values)
        stored = self.eps * (np.outer(lengths, top) + np.outer(np.abs(self.components) @ top, deviations))
        error = own + np.sqrt(own * self.column_errors) + np.outer(self._dual_errors, deviations) + stored
        at_worst = self.u * self.total * self._dual_growth[:, None]
        return Quantity(values, np.minimum(error, at_worst), self._cross_sizes)

    def as_variances(self, values: Array) -> Quantity:
        """One for each component, with divisor m."""
        return Quantity(values, self._variance_errors, self.sizes)

    @property
    def eigenvalues(self) -> Quantity:
        return self.as_variances(self.top_values)

    def over_the_trace(self, variances: Quantity) -> Quantity:
        return variances * Quantity(1 / self.total, self.u / self.total)

    @property
    def unit_variances(self) -> Quantity:
        """Those of whitened scores."""
        return Quantity(np.ones(self.k), 2 * self._whitening_errors)

    def as_noise(self, level: float) -> Quantity:
        size = level if self.k < self.unit_free_rank else self.total
        return Quantity(level, self.u * self.total * self.divisor, size)

    def as_model_covariance(self, matrix: Array) -> Quantity:
        # Past the rank, a variance has no size of its own.
        least = self.total * (self.unit_free_rank < self.d)
        deviations = np.sqrt(np.maximum(np.diag(matrix), least))
        error = (self.u + self._span_error) * self.total * self.divisor
        return Quantity(matrix, error, np.outer(deviations, deviations))

    def as_singular_values(self, variances: Array) -> Quantity:
        return (self.m * self.as_variances(variances)).sqrt()

    @property
    def own_covariance(self) -> Array:
        """The model of its own outputs. An approximate variance under the noise adds nothing."""
        return pca.model_covariance(self.components, np.maximum(self.variances, self.noise), self.noise)

    @cached_property
    def gaussian(self) -> Gaussian:
        covariance = self.covariance if "covariance" in self else self.own_covariance
        return Gaussian(self, covariance, np.full(self.d, np.linalg.eigvalsh(covariance)[0]))

    def explained(self, count: int) -> Quantity:
        """The share of the variance along so many axes."""
        return Quantity(self.spectrum[0][:count].sum() / self.total, (count + 1) * self.u)

    @property
    def must_exceed_the_share(self) -> bool:
        """Only in float64 does the sum of its ratios come out here as it did there."""
        return self.conventions.get("share") == "exceeded" and self.spacing < 1e-10 and "ratios" in self

    def evidence(self, k: int) -> Quantity:
        """Minka's. It takes the logarithms of the eigenvalues, m times each, and those of their gaps."""
        values, error = self.spectrum[0], self.u * self.total
        gaps = -np.diff(np.r_[values, 0])
        if not gaps.min() > LIMIT * error:
            raise Undecided("eigenvalues tie")
        return Quantity(pca.evidence(values, k, self.m), error * (self.m / values + self.d / gaps).sum())

    def in_two_calls(self, values: Array, whole: float) -> Quantity:
        """Parts of a whole, which this call and one that is no rougher have each computed."""
        return Quantity(values, 2 * self.u * whole)

    # Quantities of the scores.

    def as_scores(self, values: Array) -> Quantity:
        sizes = np.maximum(np.sqrt(self.sizes), self._largest_scores)
        return Quantity(values, self._returned_score_errors, sizes)

    def as_score_means(self, values: Array) -> Quantity:
        return Quantity(values, self._returned_score_errors, np.sqrt(self.sizes))

    def as_score_covariance(self, matrix: Array) -> Quantity:
        deviations, sizes = np.sqrt(self.top_values + self._variance_errors), np.sqrt(self.sizes)
        errors, cross = np.sqrt(self._variance_errors), np.outer(self._returned_score_errors, deviations)
        at_worst = self._score_moment_error * (1 + self.whitened * self._dual_growth.max())
        error = np.minimum(np.outer(errors, errors) + cross + cross.T, at_worst)
        return Quantity(matrix, error, np.outer(sizes, sizes))

    def as_stretched_scores(self, values: Array) -> Quantity:
        return Quantity(values, self._returned_score_errors * self.total * np.sqrt(self.m))

    def as_covariances_with_columns(self, values: Array) -> Quantity:
        return Quantity(values, self._score_moment_error, self._cross_sizes)

    def overlap(self, axes: Array) -> Quantity:
        """The covariance of each column of scores with the data along its axis."""
        return Quantity((self.centered_scores * self.Z_times(axes.T)).mean(axis=0), self._score_moment_error)

    def as_new_scores(self, values: Array) -> Quantity:
        """On the subject's components, or else on the lone axes."""
        length = np.linalg.norm(self.prepared(self.X_new), axis=1).max()
        error, largest = self._any_score_error + self.u * length, np.abs(values).max(axis=0)
        whitening = self._whitening_errors * np.abs(self.transformed).max(axis=0)
        if "components" in self:
            by_column = self._projection_errors(np.abs(self.X_new).max(axis=0)) + self._score_errors
            error = np.minimum(error, by_column) + whitening
            return Quantity(values, error, np.maximum(np.sqrt(self.sizes), largest))
        lone, turns = list(self.lone_axes), np.array(list(self.lone_axes.values()))
        return Quantity(values, error + turns * length + whitening[lone], largest + np.sqrt(self.sizes[lone]))

    def times_axes(self, scores: Array) -> Quantity:
        """The rows that have these scores, in the units of Z."""
        length = np.linalg.norm(self.prepared(self.X), axis=1).max()
        error = self._any_score_error + (self._span_error + self._whitening_errors.max()) * length
        if "components" in self:  # a column takes in the error of each score by its loading
            of_scores = self._score_errors + self._whitening_errors * np.abs(scores).max(axis=0)
            own = (self.eps * (self.terms + self.k) + self.scale_error) * self.top / self.scale
            error = np.minimum(error, of_scores @ np.abs(self.axes) + own + self._score_errors.min())
        sizes = np.where(self.top > 0, self.top, self.magnitude) / self.scale
        return Quantity(scores @ self.axes, error, sizes)

    # Axes are settled only up to sign, and up to a rotation among those whose eigenvalues tie.

    @cached_property
    def eigenspaces(self) -> list[tuple[Labels, float]]:
        """The groups among the first k axes that a gap sets apart, each with its projector's error."""
        values = np.r_[np.inf, self.spectrum[0] / self.total, -np.inf]
        gaps = values[:-1] - values[1:]
        edges = np.flatnonzero(gaps[: self.k + 1] > 100 * LIMIT * self.u)
        return [
            (np.arange(low, high), self.u / min(gaps[low], gaps[high], 1)) for low, high in pairwise(edges)
        ]

    @cached_property
    def lone_axes(self) -> dict[int, float]:
        """Those that tie with no other, each with its error."""
        return {axes[0]: error for axes, error in self.eigenspaces if len(axes) == 1}

    @property
    def axes(self) -> Array:
        """The subject's components, or else the oracle's."""
        return self.components if "components" in self else self.spectrum[1][: self.k]

    @property
    def _span_error(self) -> float:
        """Of the space that `axes` span."""
        return self.u * self._dual_growth.max() + (0 if "components" in self else self.eigenspaces[-1][1])

    def signed_new_scores(self, on_axes: Array) -> Array:
        """With the signs of the subject's scores. Where those do not tell, the signs are free."""
        signs = _signs(self.transformed, on_axes)
        if "scores" in self:
            overlap = self.overlap(self.axes).value
            signs = np.where(np.abs(overlap) > 100 * LIMIT * self.u * self.total, np.sign(overlap), signs)
        return on_axes * signs

    def scores_turned_like(self, got: Array, expected: Array, length: float) -> Quantity:
        """The expected columns of rows no longer than `length`, turned within each eigenspace to meet `got`.

        A column outside the eigenspaces is free.
        """
        turned, errors = got.copy(), np.full(self.k, np.inf)
        for axes, error in self.eigenspaces:
            if len(axes) == 1:
                turned[:, axes] = expected[:, axes] * _signs(got[:, axes], expected[:, axes])
            else:
                left, _, right = np.linalg.svd(expected[:, axes].T @ got[:, axes])
                turned[:, axes] = expected[:, axes] @ left @ right
            errors[axes] = 2 * length * (error + self.u * self._dual_growth[axes] ** (1 + self.whitened))
        return Quantity(turned, errors)

    def components_turned_like(self, got: Array, expected: Array) -> Quantity:
        turned = self.scores_turned_like(got.T, expected.T, 1)
        return Quantity(turned.value.T, turned.error[:, None])


def _signs(got: Array, expected: Array) -> Array:
    """For each expected column, the sign that the subject chose."""
    return np.where((got * expected).sum(axis=0) < 0, -1, 1)


# Premises and allowances.


def has_new_rows(fit: PCAFit) -> bool:
    """The call was given new rows."""
    return "X_new" in fit


def some_axis_is_settled(fit: PCAFit) -> bool:
    """The components are returned, or one of the k largest eigenvalues ties with no other."""
    return "components" in fit or bool(fit.lone_axes)


def span_is_settled(fit: PCAFit) -> bool:
    """The components are returned, or the k-th eigenvalue does not tie with the next."""
    return "components" in fit or (fit.exact and any(fit.k - 1 in axes for axes, _ in fit.eigenspaces))


def nothing_cut_off(fit: PCAFit) -> bool:
    """There is one chunk, or k reaches the rank of the data. With fewer components, each chunk loses some."""
    return len(fit.chunks) == 1 or fit.k >= rank(fit.X, fit.eps)


_RESIDUALS = 10  # the factor is at most about 4, for a lone spike among a million columns


@allowance
def variance_outside_the_sketch(fit: PCAFit) -> Range:
    """A sketch may miss some of the variance along a component, and never adds any.

    After two or more power steps it misses less than the component's residual, times a small factor.
    """
    if not fit.randomized:
        return Range(under=np.inf, over=0)
    residuals = np.linalg.norm(fit.Cv - fit.along[:, None] * fit.components, axis=1)
    return Range(under=_RESIDUALS * residuals, over=0)
