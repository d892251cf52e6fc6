"""Statistical laws for k-means: each case holds all its trials."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.common_fields import UNCAPPED
from unsupcheck.properties.common_laws import (
    one_start_and_six,
    trials_with_truth,
    two_far_groups,
    uniform_trials,
)
from unsupcheck.properties.evidence import Findings, first_seen, rarely
from unsupcheck.properties.kmeans.observation import MODEST_FALL, KMeansFit
from unsupcheck.properties.law import Experiment, law


def slow_cases(draw: Draw) -> Values:
    return uniform_trials(draw, 120, 2) | {"k": 8, "longer": 3, "n_init": 1}


def _restart_cases(draw: Draw) -> Values:
    return uniform_trials(draw, 24, 2) | {"k": 7, "max_iter": UNCAPPED}


restarts = Experiment("restarts", _restart_cases, one_start_and_six, planted=True, repeated=True)


@law("kmeans.restarts", on=restarts, needs="n_init own-start centers|labels|inertia exact")
def restarts_keep_the_best(fits: list[tuple[KMeansFit, KMeansFit]]) -> Findings:
    """The best of six starts is worse than a seventh start in at most one trial of seven."""
    worse = [six.J > one.J * (1 + MODEST_FALL) for one, six in fits]
    yield from rarely("trials where six starts did worse than one", worse, rate=1 / 7)


def _easy_cases(draw: Draw) -> Values:
    return two_far_groups(draw, 16, 2) | {"max_iter": UNCAPPED}


easy = Experiment("easy", _easy_cases, trials_with_truth, planted=True, repeated=True, fewest_trials=40)


def _recovers(fit: KMeansFit, planted: Array) -> bool:
    if "labels" in fit or "centers" in fit:
        return bool((first_seen(fit.partition) == first_seen(planted)).all())
    return fit.m * fit.spread**2 / 4 > fit.J


@law("kmeans.recovery", on=easy, needs="own-start centers|labels|inertia")
def recovery(fits: list[tuple[KMeansFit | None, Array]]) -> Findings:
    """Two groups that lie far apart are found in at least half of the trials."""
    misses = [fit is None or not _recovers(fit, np.asarray(planted)) for fit, planted in fits]
    yield from rarely("trials that missed the two groups", misses, rate=0.5)
