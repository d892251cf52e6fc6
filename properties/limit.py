"""How close one EM step comes to one k-means step when the components are narrow."""

from typing import NamedTuple

import numpy as np

from unsupcheck.oracle import gmm, kmeans
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.evidence import LIMIT, Undecided
from unsupcheck.properties.observation import Observation


class Limit(NamedTuple):
    mixture: gmm.Mixture  # equal spherical components on the centers
    labels: Labels
    leak: float  # the most responsibility that can go to other than the nearest centers


def hard_limit(fit: Observation, centers: Array, weights: Array, sharpness: float) -> Limit:
    """With g the smallest gap between a row's two nearest squared distances, sigma^2 = g / (2 sharpness)."""
    table = kmeans.squared_distances(fit.X, centers)
    labels, (k, d) = table.argmin(axis=1), centers.shape
    ordered = np.sort(table, axis=1)
    gap = (ordered[:, 1] - ordered[:, 0]).min() if k > 1 else fit.radius**2
    # A density expands its square whatever the budget, once it is this narrow.
    rounding = LIMIT * fit.eps * (d + 2) * (fit.magnitude + fit.reach(centers)) ** 2
    if not gap > 10 * rounding or len(set(labels)) < k:
        raise Undecided("a tie, or an empty cluster")
    variance = gap / (2 * sharpness)
    leak = fit.m * (k - 1) * weights.max() / weights.min() * np.exp(-(gap - rounding) / (2 * variance))
    return Limit(gmm.Mixture(weights, centers, np.tile(variance * np.eye(d), (k, 1, 1))), labels, float(leak))
