"""What the laws of Calinski-Harabasz share: one result, with its error units."""

from functools import cached_property

import numpy as np

from unsupcheck.oracle import calinski_harabasz
from unsupcheck.properties.evidence import LIMIT, Undecided
from unsupcheck.properties.scores import Score


class Index(Score):
    @cached_property
    def dispersions(self) -> tuple[float, float]:
        return calinski_harabasz.dispersions(self.X, self.groups)

    def error_of(self, dispersion: float) -> float:
        """Each mean is off by up to eps m M, which moves a sum of squares to first and second order."""
        drift = self.m * (self.eps * self.terms * self.magnitude) ** 2
        centered = self.eps * (self.terms + self.d) * dispersion + np.sqrt(drift * dispersion) + drift
        return centered + (self.m * self.squared_distance_error() if self.raw else 0)

    def excuse(self) -> str | None:
        inside = self.dispersions[1]
        flat = inside <= 10 * LIMIT * self.error_of(inside)
        return super().excuse() or ("no spread within the clusters" if flat else None)

    @cached_property
    def reference(self) -> tuple[float, float]:
        """The definition, and its rounding error."""
        if self.undefined():
            raise Undecided("the index is undefined")
        (B, W), k = self.dispersions, len(self.sizes)
        factor = (self.m - k) / (k - 1)
        return factor * B / W, factor * (self.error_of(B) + B / W * self.error_of(W)) / W
