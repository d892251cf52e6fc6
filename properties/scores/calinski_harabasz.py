"""Laws of the Calinski-Harabasz index."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from unsupcheck.oracle import calinski_harabasz
from unsupcheck.properties.evidence import LIMIT, Findings, compare
from unsupcheck.properties.law import Function, law
from unsupcheck.properties.run import Undecided
from unsupcheck.properties.scores.run import ScoreRun, fit, motion, samples
from unsupcheck.properties.shared import well_behaved


class IndexRun(ScoreRun):
    shapes: ClassVar = {"values": ""}

    @cached_property
    def dispersions(self) -> tuple[float, float]:
        return calinski_harabasz.dispersions(self.X, self.groups)

    def error_of(self, dispersion: float) -> float:
        """Each mean is off by up to eps m M, which moves a sum of squares to first and second order."""
        drift = self.m * (self.eps * self.m * self.magnitude) ** 2
        centered = self.eps * (self.m + self.d) * dispersion + np.sqrt(drift * dispersion) + drift
        return centered + (self.m * self.squared_distance_error() if self.raw else 0)

    def excuse(self) -> str | None:
        inside = self.dispersions[1]
        flat = inside <= 10 * LIMIT * self.error_of(inside)
        return super().excuse() or ("no spread within the clusters" if flat else None)

    def undefined(self) -> bool:
        return self.excuse() is not None

    @cached_property
    def reference(self) -> tuple[float, float]:
        """The definition, and its rounding error."""
        if self.undefined():
            raise Undecided("the index is undefined")
        (B, W), k = self.dispersions, len(self.sizes)
        factor = (self.m - k) / (k - 1)
        return factor * B / W, factor * (self.error_of(B) + B / W * self.error_of(W)) / W


well_behaved("calinski_harabasz", fit)


@law("calinski_harabasz.matches-definition", on=fit)
def matches_definition(run: IndexRun) -> Findings:
    """The index is (B / (k - 1)) / (W / (m - k)). B sums each cluster's size times the squared distance from
    its mean to the overall mean, and W the squared distances from the rows to their clusters' means."""
    expected, unit = run.reference
    yield compare("index", run.values, expected, unit, 0.1 * expected * (not run.exact))


@law("calinski_harabasz.invariance", on=motion, needs="exact")
def invariance(runs: tuple[IndexRun, IndexRun]) -> Findings:
    """Reordering the rows, renaming the labels, or turning, stretching and shifting the data changes
    nothing."""
    first, second = runs
    yield compare(
        "index after the change", second.values, first.values, first.reference[1] + second.reference[1]
    )


CALINSKI_HARABASZ = Function("calinski_harabasz", IndexRun, ("X", "labels"), (), samples)
