"""What it takes to judge a saved k-means result."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.properties.auditing import Auditing, Timing
from unsupcheck.properties.kmeans.observation import KMeansFit

MOST_CLUSTERS = 10_000


def _too_large(arguments: Values) -> str | None:
    k = arguments["k"]
    return (
        f"the result has {k:,} clusters, and the limit is {MOST_CLUSTERS:,}." if k > MOST_CLUSTERS else None
    )


def _means_of_these_labels(fit: KMeansFit) -> bool:
    """Nearer to them than to the means of the right labels: among many rows, rounding could hide one."""
    if not fit.masses.all():
        return True
    near, pull = fit.to_centers, np.zeros_like(fit.centers)
    rows = np.flatnonzero(near.regret)
    for clusters, sign in ((near.rivals[rows], 1), (near.labels[rows], -1)):
        np.add.at(pull, clusters, sign * fit.w[rows, None] * (fit.X[rows] - fit.means[clusters]))
    return bool(4 * np.abs(fit.centers - fit.means).max() < np.abs(pull / fit.masses[:, None]).max())


def _one_step_higher(fit: KMeansFit) -> bool:
    """A step lowers J by the rows times the square of the move."""
    best = np.minimum(fit.to_centers.own, fit.to_centers.rival)
    most = fit.objective(fit.to_centers.own + 4 * fit.last_step**2) if fit.uncapped else np.inf
    return bool(fit.objective(best) < fit.inertia <= most)


AUDITING = Auditing(
    parameters=("centers",),
    timings=[
        Timing("assignments_at", "nearest-center", _means_of_these_labels),
        Timing("objective_at", "reported-distortion", _one_step_higher),
    ],
    too_large=_too_large,
    on_convergence=("fixed-point", "reported-distortion"),
)
