"""One k-means++ result as its laws see it, and the chances of each result on a few points."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, bdtrc

from unsupcheck.fixtures.case import distinct_rows
from unsupcheck.oracle import kmeans
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.evidence import FALSE_ALARM
from unsupcheck.properties.fit import Observation
from unsupcheck.properties.quantity import Quantity

Odds = Callable[[Array, Array, Array], Array]  # as the oracle's `plus_plus_odds`
Chances = dict[tuple[int, ...], float]  # of each set of points
_CANDIDATES = (*range(1, 13), 16, 20, 25, 32, 50, 100)  # greedy seeding keeps the best of so many draws


class Seeds(Observation):
    def excuse(self) -> str | None:
        return "k above the distinct rows" if self.k > distinct_rows(self.X) else None

    @cached_property
    def rows(self) -> Labels:
        """The row that is nearest to each center."""
        return kmeans.assign(self.values, self.X)

    @property
    def nearest_rows(self) -> Quantity:
        return Quantity(self.X[self.rows], self.eps * self.magnitude)

    @property
    def a_point_is_left(self) -> bool:
        """With odds far above those of a center, which an expanded square leaves a little off itself."""
        left = kmeans.squared_distances(self.X, self.X[self.rows]).min(axis=1).max()
        return bool(left > self.m * self.squared_distance_error() / FALSE_ALARM)

    @property
    def loss(self) -> float:
        return float(kmeans.squared_distances(self.X, self.values).min(axis=1).sum())


class Counts(NamedTuple):
    """How often each set of points was returned, since the order of the centers is free."""

    points: Array
    masses: Array  # their rows, or their weights
    k: int
    seen: Counter[tuple[int, ...]]

    def chances(self, candidates: int = 1, odds: Odds = kmeans.plus_plus_odds) -> Chances:
        found: Chances = {(first,): mass / self.masses.sum() for first, mass in enumerate(self.masses)}
        for _ in range(self.k - 1):
            earlier, found = found, defaultdict(float)
            for chosen, chance in earlier.items():
                for point, share in enumerate(self._next(chosen, candidates, odds)):
                    found[tuple(sorted({*chosen, point}))] += chance * share
        return found

    def _next(self, chosen: tuple[int, ...], candidates: int, odds: Odds) -> Array:
        """A point wins if it is drawn, and no point that would leave a lower J is."""
        table = kmeans.squared_distances(self.points, self.points)
        J = self.masses @ np.minimum(table, table[:, chosen].min(axis=1, keepdims=True))
        p = odds(self.points, self.points[list(chosen)], self.masses)
        return ((J[:, None] <= J) @ p) ** candidates - ((J[:, None] < J) @ p) ** candidates

    def likelihood(self, chances: Chances) -> float:
        """A bound on the probability of counts this far from the expected ones."""
        sets, trials = list({*chances, *self.seen}), self.seen.total()
        counts = np.array([self.seen[chosen] for chosen in sets])
        p = np.clip([chances.get(chosen, 0) for chosen in sets], 0, 1)
        tails = np.minimum(bdtr(counts, trials, p), np.where(counts > 0, bdtrc(counts - 1, trials, p), 1))
        return 2 * len(sets) * float(tails.min())

    def best_fit(self, odds: Odds = kmeans.plus_plus_odds) -> Chances:
        """Among plain seeding and the greedy kinds."""
        return max((self.chances(candidates, odds) for candidates in _CANDIDATES), key=self.likelihood)

    def fit(self, chances: Chances) -> bool:
        return self.likelihood(chances) > FALSE_ALARM
