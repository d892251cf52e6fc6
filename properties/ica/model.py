"""What the laws of ICA share: one result, with its error units."""

from functools import cached_property

import numpy as np

from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import LIMIT, Undecided
from unsupcheck.properties.fit import Observation


class ICAFit(Observation):
    def _tidy(self) -> None:
        """Sources that were unmixed from the rows as they are lie off 0 by the unmixed mean."""
        if "sources" in self and not self.conventions.get("centered", True):
            mean = self.unmixing @ self.X.mean(axis=0) if "unmixing" in self else self.sources.mean(axis=0)
            self.outputs["sources"] = self.sources - mean

    @cached_property
    def Z(self) -> Array:
        return pca.center(self.X)

    @cached_property
    def rounding(self) -> float:
        """The relative error of whitening through the covariance, whose k-th eigenvalue is divided by."""
        variances = np.linalg.svd(self.Z, compute_uv=False) ** 2 / self.m
        error = self.magnitude**2 if self.raw else self.magnitude * self.spread / (self.m + self.d)
        return float(
            self.eps * (self.terms + self.d) * (variances.sum() + error) / (variances[self.k - 1] + 1e-300)
        )

    def undefined(self) -> bool:
        return self.spread == 0 or not LIMIT * self.rounding < 0.1

    def excuse(self) -> str | None:
        # Code that tests the rank of the covariance commonly cuts it off near 1e-10.
        return (
            "k above the rank" if self.undefined() or self.rounding > 1e10 * self.eps * self.terms else None
        )

    @property
    def u(self) -> float:
        if self.undefined():
            raise Undecided("k is above the rank, or the k-th variance is too small for the precision")
        return self.rounding

    @cached_property
    def S(self) -> Array:
        """The sources: as returned, or as the unmixing or the mixing implies."""
        if "sources" in self:
            return self.sources
        return self.Z @ (self.unmixing if "unmixing" in self else np.linalg.pinv(self.mixing)).T

    @cached_property
    def correlations(self) -> Array:
        """Of the sources. A source without variance correlates with nothing, itself included."""
        C = pca.covariance(pca.center(self.S))
        deviations = np.sqrt(np.diag(C)) + 1e-150
        return C / np.outer(deviations, deviations)

    @cached_property
    def regression(self) -> Array:
        """The mixing that best turns the sources back into the data."""
        return np.linalg.lstsq(pca.center(self.S), self.Z)[0].T

    @property
    def white(self) -> bool:
        return self.conventions.get("white", True)

    @property
    def unit_variance(self) -> bool:
        return self.conventions.get("source_variance") == "unit"

    @property
    def source_variances(self) -> Array:
        return self.S.var(axis=0, ddof=self.conventions.get("ddof") or 0)

    @property
    def loss(self) -> float:
        """Lower as the sources lie farther from a Gaussian, by their kurtosis."""
        standard = pca.standardize(self.S)
        return -float(np.abs((standard**4).mean(axis=0) - 3).sum())
