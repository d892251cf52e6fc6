"""What the laws of factor analysis share: one result, with its error units."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unsupcheck.fixtures.case import rank
from unsupcheck.oracle import factor_analysis, gmm, pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.oracle.factor_analysis import Factors
from unsupcheck.properties.common import LikelihoodFit
from unsupcheck.properties.evidence import LIMIT, Undecided
from unsupcheck.properties.fit import MOST_RIDGE


class Assessed(NamedTuple):
    likelihood: float
    likelihood_error: float
    error: float  # relative, of anything that goes through the inverse of the model's covariance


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
        common = self.loadings @ self.loadings.T - other.loadings @ other.loadings.T
        return float(np.abs(np.array([common, np.diag(self.noise - other.noise)]) / scale).max())

    def readings_of_scores(self, factors: Factors) -> Iterator[Array]:
        """The posterior means. Least squares may put the data's covariance for the model's, as Thurstone did:
        only at a maximum of the likelihood is that the same."""
        yield factor_analysis.e_step(self.plain, factors).means
        if self.by_least_squares:
            if self.undefined():
                raise Undecided("the covariance is singular")
            yield self.plain @ np.linalg.solve(pca.covariance(self.Z), factors.loadings)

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
        return Assessed(likelihood, self.m * (error * size + self.eps * abs(likelihood)), error * size)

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
