"""One ICA result, and the quantities that its laws compare. Z is the centered data."""

from functools import cached_property

import numpy as np

from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.conventions import Trait
from unsupcheck.properties.evidence import LIMIT
from unsupcheck.properties.fit import Observation
from unsupcheck.properties.quantity import Quantity, allowance

WHITE = Trait(
    "white",
    "A probe found its sources uncorrelated, or it is declared so.",
    lambda facts: facts.conventions.get("white", True),
    reason="its sources are not whitened, as those of maximum likelihood need not be",
)
ANY_TAILS = Trait(
    "any-tails",
    "No probe found that it maximizes a heavy-tailed likelihood, nor is it declared to.",
    lambda facts: facts.conventions.get("tails") != "heavy",
    reason="it maximizes a heavy-tailed likelihood, which cannot separate light-tailed sources",
)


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
    def _singular_values(self) -> Array:
        return np.linalg.svd(self.Z, compute_uv=False)

    @cached_property
    def u(self) -> float:
        """The relative error of whitening through the covariance, whose k-th eigenvalue is divided by."""
        variances = self._singular_values**2 / self.m
        error = self.magnitude**2 if self.raw else self.magnitude * self.spread / (self.m + self.d)
        return float(
            self.eps * (self.terms + self.d) * (variances.sum() + error) / (variances[self.k - 1] + 1e-300)
        )

    def undefined(self) -> bool:
        return self.spread == 0 or not LIMIT * self.u < 0.1

    def excuse(self) -> str | None:
        # Code that tests the rank of the covariance commonly cuts it off near 1e-10.
        return "k above the rank" if self.undefined() or self.u > 1e10 * self.eps * self.terms else None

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

    @property
    def independent_sources(self) -> int:
        """How many are no combination of the others."""
        return int((np.linalg.eigvalsh(self.correlations) > min(LIMIT * self.u, 1e-9)).sum())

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

    # Quantities. `as_...` gives values the error of their kind.

    @property
    def _source_errors(self) -> Array:
        return self.u * np.abs(self.as_returned("sources")).reshape(self.m, -1).max(axis=0)

    @property
    def _source_scales(self) -> Array:
        return self.S.std(axis=0) + 1e-150

    def as_unmixed(self, sources: Array) -> Quantity:
        summed = self.eps * (self.terms + self.d) * np.abs(self.unmixing) @ self.top
        return Quantity(sources, self._source_errors + summed)

    @property
    def origin(self) -> Array:
        """Where returned sources of 0 lie in the data's space."""
        return self.data_mean if self.conventions.get("centered", True) else np.zeros(self.d)

    @property
    def unmixed_new_rows(self) -> Quantity:
        values = (self.X_new - self.origin) @ self.unmixing.T
        reach = np.maximum(self.top, np.abs(self.X_new).max(axis=0))
        summed = self.eps * (self.terms + self.d) * np.abs(self.unmixing) @ reach
        return Quantity(values, self.u * (np.abs(values).max(axis=0) + self._source_scales) + summed)

    @property
    def remixed(self) -> Quantity:
        """The returned sources, mixed again."""
        rows = self.as_mixed(self.as_returned("sources").reshape(self.m, -1) @ self.mixing.T)
        offset = self.u * np.abs(self.data_mean - self.origin).sum()
        return rows + Quantity(self.origin, self.eps * (self.terms + self.d) * self.top + offset)

    @property
    def restored(self) -> Quantity:
        """The centered rows as its outputs give them back."""
        rows = self.centered(self.reconstructed) if "reconstructed" in self else self.S @ self.mixing.T
        return Quantity(rows, self.eps * self.terms * self.magnitude)

    @property
    def whitened_moments(self) -> Array:
        """The covariance of the whitened rows, over their mean variance."""
        C = pca.covariance(self.Z @ self.whitening.T)
        return C / (np.trace(C) / self.k + 1e-300)

    def as_source_means(self, means: Array) -> Quantity:
        return Quantity(means, self._source_errors)

    def as_source_moments(self, moments: Array) -> Quantity:
        """Of sources with a variance of 1."""
        return Quantity(moments, self.u)

    @property
    def nearest_linear_map(self) -> Quantity:
        """The linear map of Z that comes nearest to the sources."""
        axes, singular, _ = np.linalg.svd(self.Z, full_matrices=False)
        span = axes[:, singular > self.eps * singular[0]]
        return Quantity(span @ (span.T @ self.sources), self._source_errors * np.sqrt(self.m))

    @property
    def identity(self) -> Quantity:
        """What the unmixing times its inverse comes to."""
        scales = self._source_scales
        lengths = np.outer(np.linalg.norm(self.unmixing, axis=1), np.linalg.norm(self.mixing, axis=0))
        error = self.u * np.outer(scales, 1 / scales) + self.eps * (self.terms + self.d) * lengths
        return Quantity(np.eye(self.k), error)

    def as_mixed(self, rows: Array) -> Quantity:
        return Quantity(rows, self.u * (np.abs(self.sources) @ np.abs(self.mixing).T).max(axis=0))

    def as_mixing(self, mixing: Array) -> Quantity:
        weakest = self._singular_values[self.k - 1] / np.sqrt(self.m)
        summed = self.u * (self.deviations + weakest * self.top / self.magnitude)  # into the covariance
        solved = self.eps * self.d * self.spread**2 / weakest  # an eigensolver errs alike in every column
        error = np.outer(summed + solved, 1 / self._source_scales) * np.linalg.cond(self.correlations)
        return Quantity(mixing, error)


def can_be_whitened(fit: ICAFit) -> bool:
    """The data varies in k directions, by more than rounding could hide."""
    return not fit.undefined()


def new_rows_given(fit: ICAFit) -> bool:
    """New rows were given."""
    return "X_new" in fit


@allowance
def magnified_rounding(fit: ICAFit) -> float:
    """A direction without variance is divided by a small floor, which may cost most of the digits."""
    return 0.05 * fit.spread
