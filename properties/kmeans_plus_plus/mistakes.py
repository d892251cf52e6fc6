"""Mistakes in k-means++ seeding."""

import numpy as np

from unsupcheck.oracle import kmeans
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.kmeans_plus_plus.model import Counts
from unsupcheck.properties.mistake import mistake

_COUNTS = "count of each set of centers"


def _by_power(power: float, counts: Counts) -> bool:
    def odds(points: Array, centers: Array, masses: Array) -> Array:
        squares = kmeans.squared_distances(points, centers).min(axis=1)
        shares = masses * np.where(squares > 0, squares**power, 0)
        return shares / shares.sum()

    return counts.fit(counts.chances(odds=odds))


@mistake(_COUNTS, of_several=True)
def unsquared_odds(counts: Counts) -> bool:
    """rows are drawn with odds of their distance, not its square."""
    return _by_power(0.5, counts)


@mistake(_COUNTS, of_several=True)
def farthest_row(counts: Counts) -> bool:
    """the farthest row is always taken, instead of one that is drawn."""
    return _by_power(50, counts)
