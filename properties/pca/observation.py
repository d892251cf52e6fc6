"""One PCA call, and the reference spectrum that its laws share."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from unsupcheck.fixtures.case import rank
from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.evidence import LIMIT, Undecided
from unsupcheck.properties.observation import Observation


class PCAFit(Observation):
    nothing_to_divide = "there is no variance to divide up"

    def undefined(self) -> bool:
        return self.spread <= LIMIT * self.m * self.eps * self.magnitude

    def excuse(self) -> str | None:
        return "k above the rank" if self.k > rank(self.X, np.sqrt(LIMIT * self.eps)) else None

    @cached_property
    def scale(self) -> Array:
        """What each centered column is divided by."""
        return np.ones(self.d)

    def prepared(self, rows: Array | None = None) -> Array:
        """Rows as they are projected."""
        if self.conventions.get("centered", True):
            return pca.center(self.X, rows) / self.scale if rows is not None else self.Z
        return (self.X if rows is None else rows) / self.scale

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

    @cached_property
    def u(self) -> float:
        """The rounding error of C, as a share of its trace."""
        offset = self.extent**2 / self.total
        growth = offset if self.raw else np.sqrt(offset) / (self.m + self.d) + self.m * self.eps * offset
        u = self.eps * (self.m + self.d) * (1 + growth)
        if not LIMIT * u < 0.1:
            raise Undecided("rounding could give any covariance")
        return float(u)

    @cached_property
    def score_error(self) -> float:
        return self.eps * (self.m + self.d) * self.extent + self.u * np.sqrt(self.total)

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
