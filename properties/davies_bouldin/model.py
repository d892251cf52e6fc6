"""What the laws of Davies-Bouldin share: one result, with its error units."""

from functools import cached_property

import numpy as np

from unsupcheck.oracle import davies_bouldin
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import LIMIT
from unsupcheck.properties.quantity import Quantity
from unsupcheck.properties.scores import Score


class Index(Score):
    @cached_property
    def parts(self) -> tuple[Array, Array]:
        """The scatters S and the separations D. No cluster is compared with itself, so D_ii is infinite."""
        S, D = davies_bouldin.scatters_and_separations(self.X, self.groups)
        np.fill_diagonal(D, np.inf)
        return S, D

    @cached_property
    def distances(self) -> Array:
        """From each row to its cluster's mean."""
        return np.linalg.norm(self.X - self.cluster_means[self.groups], axis=1)

    def by_cluster(self, by_row: Array) -> Array:
        return np.bincount(self.groups, by_row) / self.sizes

    def error_of(self, distance: Array) -> Array:
        """A mean is off by up to eps m M. An expanded square is off by u, so its root by u / distance."""
        u = self.squared_distance_error() if self.raw else 0.0
        drift = self.eps * (self.terms + self.d) * self.magnitude
        return 2 * drift + u / np.maximum(distance, np.sqrt(u) + 1e-300)

    def undefined(self) -> bool:
        D = self.parts[1]
        return len(D) == 1 or bool((10 * LIMIT * self.error_of(D) >= D).any())

    def excuse(self) -> str | None:
        return super().excuse() or ("two clusters with the same mean" if self.undefined() else None)

    @cached_property
    def by_definition(self) -> Quantity:
        (S, D), off = self.parts, self.by_cluster(self.error_of(self.distances))
        ratios = (S[:, None] + S) / D
        errors = (off[:, None] + off + ratios * self.error_of(D)) / D
        return Quantity(ratios.max(axis=1).mean(), errors.max(axis=1).mean())

    @property
    def has_digits(self) -> bool:
        return LIMIT * self.by_definition.error <= max(self.by_definition.value, 1) / 2
