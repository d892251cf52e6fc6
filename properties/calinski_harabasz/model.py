"""What the laws of Calinski-Harabasz share: one result, with its error units."""

from functools import cached_property

import numpy as np

from unsupcheck.oracle import calinski_harabasz
from unsupcheck.properties.evidence import LIMIT
from unsupcheck.properties.quantity import Quantity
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
    def by_definition(self) -> Quantity:
        B, W = (Quantity(dispersion, self.error_of(dispersion)) for dispersion in self.dispersions)
        k = len(self.sizes)
        return (B / (k - 1)) / (W / (self.m - k))
