"""One factor analysis: the quantities that its laws compare, and what those laws assume and allow."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unsupcheck.fixtures.case import rank
from unsupcheck.oracle import factor_analysis, gmm, pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.oracle.factor_analysis import Factors
from unsupcheck.properties.conventions import Trait
from unsupcheck.properties.derived import Gaussian
from unsupcheck.properties.evidence import LIMIT, Undecided
from unsupcheck.properties.fit import MODEST_GAIN, MOST_RIDGE, small_move
from unsupcheck.properties.law import has
from unsupcheck.properties.likelihood import LikelihoodFit, last_gain
from unsupcheck.properties.quantity import Quantity, Range, allowance

FACTORS = has.loadings & has.noise
BY_LIKELIHOOD = Trait(
    "by-likelihood",
    "No probe found that it fits by least squares, nor is it declared to.",
    lambda facts: facts.conventions.get("fitted_by", "likelihood") == "likelihood",
    reason="it fits by least squares, not by the likelihood",
)

_CLEAR_OF_THE_FLOOR = 100  # times the floor: nearer to it, the floor steers the noise


class Assessed(NamedTuple):
    """Factors, with their log-likelihood on a fit's data."""

    factors: Factors
    L: Quantity
    error: float  # relative, of anything that goes through the inverse of the model's covariance

    @property
    def likelihood(self) -> float:
        return self.L.value


def gram(matrix: Array) -> Array:
    """What no rotation of the factors changes."""
    return matrix @ matrix.T


class FactorFit(LikelihoodFit):
    def flaws(self) -> Iterator[str]:
        if (
            "noise" in self
            and not self.by_least_squares  # whose optimum may have one: a Heywood case
            and (self.noise < -LIMIT * self.terms * self.eps * self.top**2).any()
            and not self.undefined()
        ):
            yield "noise holds a negative variance"

    def excuse(self) -> str | None:
        return self._trouble

    @cached_property
    def _trouble(self) -> str | None:
        if self.constant_column:
            return "a constant column"
        # With dependent columns the likelihood can be unbounded, as some of the noise goes to 0.
        singular = rank(self.X / self.deviations, np.sqrt(1e3 * self.eps)) < self.d
        return "a singular or collapsing covariance" if singular else None

    def undefined(self) -> bool:
        return self.excuse() is not None

    @cached_property
    def plain(self) -> Array:
        """The centered data, in the subject's units."""
        if not self.deviations.all() and (self.on_correlations or not self.recorded):
            raise Undecided("a column is constant")
        return pca.center(self.X) / (self.deviations if self.on_correlations else 1)

    @property
    def on_correlations(self) -> bool:
        return self.conventions.get("scale") == "correlation"

    @property
    def by_least_squares(self) -> bool:
        return self.conventions.get("fitted_by", "likelihood") != "likelihood"

    @property
    def residual_scales(self) -> Array:
        """What each column is divided by before least squares."""
        return self.Z.std(axis=0) if self.conventions.get("fitted_by") == "minres" else np.ones(self.d)

    def least_squares_step(self, noise: Array, scales: Array) -> Factors:
        step = factor_analysis.principal_axis_step(self.Z / scales, noise / scales**2, self.k)
        return Factors(step.loadings * scales[:, None], step.noise * scales**2)

    def distance(self, other: Factors) -> float:
        """The largest change of Lambda Lambda^T or of the noise, with each column at unit variance."""
        scale = np.outer(*[self.Z.std(axis=0)] * 2)
        common = gram(self.loadings) - gram(other.loadings)
        return float(np.abs(np.array([common, np.diag(self.noise - other.noise)]) / scale).max())

    def readings_of_scores(self, factors: Factors, rows: Array) -> Iterator[Array]:
        """The posterior means of centered rows. Least squares may put the data's covariance for the model's,
        as Thurstone did: only at a maximum of the likelihood is that the same."""
        A = gmm.whiteners(factor_analysis.implied_covariance(factors)[None])[0]
        yield rows @ A.T @ (A @ factors.loadings)
        if self.by_least_squares:
            if self.undefined():
                raise Undecided("the covariance is singular")
            yield rows @ np.linalg.solve(pca.covariance(self.Z), factors.loadings)

    @property
    def stretch(self) -> float:
        return float(np.sqrt(self.m / (self.m - 1)))

    @property
    def divisor_stretch(self) -> float:
        return self.stretch if self.conventions.get("ddof") else 1

    @cached_property
    def Z(self) -> Array:
        """Data whose covariance with divisor m is the one that the subject fits."""
        return self.plain * self.divisor_stretch

    @cached_property
    def variances(self) -> Array:
        return self.Z.var(axis=0)

    @cached_property
    def condition(self) -> float:
        """Of the correlations."""
        return float(np.linalg.cond(np.corrcoef(self.Z.T)))

    @property
    def floor(self) -> float:
        return self.conventions.get("ridge", MOST_RIDGE)

    @property
    def has_factors(self) -> bool:
        return self.has("loadings", "noise")

    @property
    def factors(self) -> Factors:
        return Factors(self.loadings, self.noise)

    @property
    def start(self) -> Factors:
        return Factors(*(np.asarray(self.init[name], dtype=float) for name in Factors._fields))

    def assess(self, factors: Factors, Z: Array | None = None) -> Assessed:
        """Woodbury's formula divides by the noise, so the condition is each variance over its noise."""
        Z = self.Z if Z is None else Z
        if not factors.noise.min() > 0:
            raise Undecided("a noise variance is 0")
        covariance = factor_analysis.implied_covariance(factors)
        A, variances = gmm.whiteners(covariance[None])[0], np.diag(covariance)
        top = self.top / (self.deviations if self.on_correlations else 1)
        squares = top**2 if self.raw else np.sqrt((Z**2).mean(axis=0)) * top
        error = self.eps * float(((variances + squares) / factors.noise).sum())
        if not LIMIT * error * self.d < 0.01:
            raise Undecided("the model is too near singular")
        likelihood = factor_analysis.log_likelihood(Z, factors)
        size = self.d + ((Z @ A.T) ** 2).sum() / self.m
        L = Quantity(likelihood, self.m * (error * size + self.eps * abs(likelihood)))
        return Assessed(factors, L, error * size)

    @cached_property
    def at_start(self) -> Assessed:
        return self.assess(self.start)

    @cached_property
    def at_end(self) -> Assessed:
        return self.assess(self.factors)

    def step(self, factors: Factors) -> Factors:
        return factor_analysis.m_step(self.Z, factor_analysis.e_step(self.Z, factors))

    def floor_loss(self, noise: Array) -> float:
        """The most that a floor under this noise can have changed the log-likelihood."""
        return float(self.m * self.floor * (1 / noise).sum())

    @cached_property
    def at_end_by_divisor(self) -> list[Assessed]:
        """Code that fits the covariance with divisor m - 1 may report the likelihood of either."""
        return [self.at_end, *([self.assess(self.factors, self.plain)] if self.divisor_stretch != 1 else [])]

    # Quantities.

    @property
    def L(self) -> Quantity:
        """The log-likelihood of the returned parameters, or else the reported one."""
        return self.at_end.L if self.has_factors else self.reported_L

    def common_part(self, loadings: Array, *through: Assessed) -> Quantity:
        """Lambda Lambda^T, of loadings that were worked out through these factors."""
        scale = np.sqrt(np.outer(self.variances, self.variances))
        return Quantity(gram(loadings), sum(at.error for at in through) * scale)

    def noise_after(self, noise: Array, before: Assessed) -> Quantity:
        return Quantity(noise, before.error * self.variances)

    def variance_less(self, explained: Array) -> Quantity:
        """Of each column, where the explained part went through the returned factors."""
        return Quantity(self.variances - explained, self.at_end.error * (self.variances + np.abs(explained)))

    def column_variances(self, value: Array) -> Quantity:
        """Sums of squares over the rows, which lose digits to a column's offset."""
        return Quantity(value, self.eps * self.terms * self.variances * (self.top / self.deviations) ** 2)

    @property
    def model_covariance(self) -> Quantity:
        deviations = np.sqrt((self.loadings**2).sum(axis=1) + np.abs(self.noise))
        error = self.eps * (self.k + 2) * np.outer(deviations, deviations)
        return Quantity(gram(self.loadings) + np.diag(self.noise), error)

    @cached_property
    def gaussian(self) -> Gaussian:
        if self.on_correlations:
            raise Undecided("a density may be in the units of the data or of the correlations")
        return Gaussian(self, self.model_covariance.value, self.noise)

    @property
    def plain_new_rows(self) -> Array:
        return pca.center(self.X, self.X_new) / (self.deviations if self.on_correlations else 1)

    def posterior_means(self, rows: Array) -> list[Quantity]:
        """Each reading of these rows' scores. Standardizing may divide by m or by m - 1."""
        readings = list(self.readings_of_scores(self.factors, rows))
        relative = self.at_end.error * (self.condition if self.by_least_squares else 1)
        error = relative * (1 + np.abs(readings[0]).max())
        stretches = (1, self.stretch) if self.on_correlations else (1,)
        return [Quantity(reading / stretch, error) for reading in readings for stretch in stretches]

    def projected_scores(self) -> Quantity:
        """The nearest to the scores that a linear map of the centered data comes."""
        axes, singular, _ = np.linalg.svd(self.plain / self.plain.std(axis=0), full_matrices=False)
        condition = (self.top / self.deviations).max() * singular[0] / singular[-1]
        error = self.eps * self.terms * condition * (1 + np.abs(self.scores).max())
        return Quantity(axes @ (axes.T @ self.scores), error)

    def turned_to_fit(self, scores: Array) -> Array:
        """Scores may be rotated with the loadings, so these are turned towards the returned ones."""
        left, _, right = np.linalg.svd(scores.T @ self.scores)
        return scores @ left @ right

    def ends_of_step(self, before: Assessed, after: Assessed) -> list[Assessed]:
        """The factors after a step and before it, with the errors of code that took that step itself."""
        grown = before.error * (self.variances / after.factors.noise).sum() + after.error
        ends = ((after, grown), (before, before.error))
        return [Assessed(at.factors, at.L + Quantity(0, self.m * error), error) for at, error in ends]

    def scores_at(self, at: Assessed) -> Quantity:
        means = factor_analysis.e_step(self.plain, at.factors).means
        return Quantity(self.turned_to_fit(means), at.error * (1 + np.abs(means).max()))


# Premises.


def full_rank(fit: FactorFit) -> bool:
    """No column is constant, or depends on the others."""
    return not fit.undefined()


def likelihood_is_bounded(fit: FactorFit) -> bool:
    """The parameters are returned, or else the data has full rank."""
    return fit.has_factors or full_rank(fit)


def new_rows_given(fit: FactorFit) -> bool:
    """New rows were given."""
    return "X_new" in fit


def uncapped(fit: FactorFit) -> bool:
    """The fit was given steps enough to converge."""
    return fit.uncapped


def start_is_above_the_floor(fit: FactorFit) -> bool:
    """The start's noise is well above any floor. Code may not stay where its floor is."""
    return bool(fit.start.noise.min() >= 2 * fit.floor)


def noise_moved(before: FactorFit, after: FactorFit) -> bool:
    """The shorter fit had not converged."""
    return not np.array_equal(before.noise, after.noise)


def step_was_stored(fit: FactorFit, before: Assessed, after: Assessed) -> bool:
    """The loop did not end before it stored a small step."""
    if not ("noise" in fit and np.array_equal(fit.noise, before.factors.noise)):
        return True
    moved = max(np.abs(new - old).max() for new, old in zip(after.factors, before.factors))
    return after.likelihood - before.likelihood > MODEST_GAIN * fit.m and moved > small_move(fit)


# Allowances.


@allowance
def floor(fit: FactorFit) -> float:
    """Code may keep the noise above a small floor, or add one to it."""
    return fit.floor


@allowance
def floor_in_likelihood(fit: FactorFit, noise: Array) -> float:
    """A floor under this noise changes the log-likelihood."""
    return fit.floor_loss(noise)


@allowance
def floor_in_scores(fit: FactorFit, factors: Factors) -> float:
    """A floor changes the scores by its share of the noise."""
    largest = np.abs(factor_analysis.e_step(fit.plain, factors).means).max()
    return float(largest * fit.floor * (1 / factors.noise).sum())


@allowance
def stopping_tolerance(fit: FactorFit) -> float:
    """A loop may end on a modest gain, and report the log-likelihood from before it."""
    return MODEST_GAIN * fit.m


@allowance
def unfinished_least_squares(fit: FactorFit) -> Array:
    """An optimizer may stop while a noise is still a tenth of its column's variance from rest."""
    return fit.variances / 10


@allowance
def floor_dip(fit: FactorFit) -> float:
    """A floor that is added to the noise costs what a ridge does. Near the M-step's own maximum that is of
    second order, which is allowed ten times over. Without the noise, it is taken to cost a modest gain."""
    if not fit.has_factors:
        return MODEST_GAIN * fit.m
    shares = fit.floor / fit.noise
    return float(fit.m / 2 * min(shares.sum(), 10 * (shares**2).sum()))


@allowance
def last_step_of_likelihood(fit: FactorFit) -> Range:
    """The reported log-likelihood may be from before the last step."""
    if not fit.exact or fit.undefined() or fit.noise.min() <= _CLEAR_OF_THE_FLOOR * fit.floor:
        raise Undecided("the log-likelihood may be one step old, and that step may have gone either way")
    end = fit.at_end.likelihood
    other_divisor = max(at.likelihood for at in fit.at_end_by_divisor) - end
    gain = last_gain(fit, fit.assess(fit.step(fit.factors)).likelihood - end)
    if not fit.uncapped:
        if fit.recorded and fit.total_likelihood < end - gain:  # no earlier step is there to hold it to
            raise Undecided(
                "the log-likelihood may be one step old, and that step may have gained any amount"
            )
        gain = np.inf
    return Range(under=gain + other_divisor, over=min(gain, fit.floor_loss(fit.noise)) + other_divisor)
