"""Statistical laws for k-means: each case holds all its trials."""

from dataclasses import replace

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.planted import Groups
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.common_fields import UNCAPPED
from unsupcheck.properties.common_laws import (
    one_start_and_six,
    trials,
    uniform_trials,
)
from unsupcheck.properties.evidence import Findings, Undecided, first_seen, rarely
from unsupcheck.properties.kmeans.observation import MODEST_FALL, KMeansFit
from unsupcheck.properties.law import Experiment, law
from unsupcheck.properties.trials import groups_told_apart, in_most_trials, planned_trials, planted_groups


def slow_cases(draw: Draw) -> Values:
    return uniform_trials(draw, 120, 2) | {"k": 8, "longer": 3, "n_init": 1}


def restart_cases(draw: Draw) -> Values:
    return uniform_trials(draw, 24, 2) | {"k": 7, "max_iter": UNCAPPED}


restarts = Experiment("restarts", restart_cases, one_start_and_six, planted=True, repeated=True)


@law("kmeans.restarts", on=restarts, needs="n_init own-start centers|labels|inertia exact")
def restarts_keep_the_best(fits: list[tuple[KMeansFit, KMeansFit]]) -> Findings:
    """The best of six starts is worse than a seventh start in at most one trial of seven."""
    worse = [six.J > one.J * (1 + MODEST_FALL) for one, six in fits]
    yield from rarely("trials where six starts did worse than one", worse, rate=1 / 7)


_FAR_GROUPS = (
    Groups(2, 2, 8),
    Groups(2, 5, 8, unequal=True, width=0.25, scale=30),
    Groups(3, 1, 8),
    Groups(3, 3, 8, unequal=True, scale=10),
    Groups(4, 2, 6, apart=8, width=0.25),
    Groups(5, 8, 6, unequal=True),
    Groups(8, 3, 5),
    Groups(12, 2, 4),
)


def _recovery_rate(values: Values) -> float:
    return 0.5 if values["k"] == 2 else 0.85


@in_most_trials(
    "kmeans.recovery",
    "trials that missed the groups",
    cases=lambda draw: planted_groups(draw, _recovery_rate(draw.setting._asdict())) | {"max_iter": UNCAPPED},
    settings=_FAR_GROUPS,
    if_approximate=(Groups(2, 2, 2100, ordered=True), Groups(2, 8, 8, silent=6)),
    rate=_recovery_rate,
    needs="own-start centers|labels|inertia",
)
def recovery(fit: KMeansFit, planted: Array) -> bool:
    """Two groups that lie far apart are found in at least half of the trials. Of 3 to 12 such groups, two
    thirds and no fewer than three are told apart in at least 15% of the trials."""
    if "labels" not in fit and "centers" not in fit:
        if fit.k > 2:
            raise Undecided("the inertia alone does not say which groups were found")
        return fit.m * fit.spread**2 / 4 <= fit.J
    if fit.k == 2:
        return bool((first_seen(fit.partition) != first_seen(planted)).any())
    return groups_told_apart(fit.partition, planted) < max(3, 2 * fit.k / 3)


def _spread_evenly(draw: Draw) -> Values:
    """In as many columns as clusters, so that no start is likely to leave a center inside the others."""
    k = draw.setting
    X = draw.rng.uniform(0, 100, size=(planned_trials(draw, 0.5), 8 * k, min(k, 8))).round(1)
    return {"X": X, "k": k, "seed": draw.seed(), "max_iter": UNCAPPED}


@in_most_trials(
    "kmeans.clusters-used",
    "trials with an empty cluster",
    cases=_spread_evenly,
    settings=(2, 3, 4, 5, 8, 12),
    rate=lambda values: 0.5,
    needs="own-start centers|labels",
)
def clusters_used(fit: KMeansFit, planted: Array) -> bool:
    """On rows that are spread evenly, all k clusters have rows in at least half of the trials."""
    return np.count_nonzero(fit.masses) < fit.k


_ROUGH = 1.25  # times the best J nearby. Rows that serve as centers give twice that J


def _groups_to_the_end(draw: Draw) -> Values:
    """The unequal ones have weights too: every fourth row lies to one side, and counts 20 times."""
    values: Values = planted_groups(draw, 0.5) | {"max_iter": UNCAPPED}
    if not draw.setting.unequal:
        return values
    heavy = np.arange(values["X"].shape[1]) % 4 == 0
    return values | {"X": values["X"] + 2 * heavy[:, None], "sample_weight": 1.0 + 19 * heavy}


@in_most_trials(
    "kmeans.near-a-fixed-point",
    "trials that Lloyd's steps still improve much",
    cases=_groups_to_the_end,
    settings=(Groups(2, 2, 30), Groups(3, 3, 20, unequal=True), Groups(8, 3, 12)),
    rate=lambda values: 0.5,
    needs="own-start centers",
)
def near_a_fixed_point(fit: KMeansFit, planted: Array) -> bool:
    """On far groups even an approximate method has J within 25% of where one more of Lloyd's steps leads,
    in at least half of the trials."""
    return bool(_ROUGH * (fit.w @ fit.to_means.own) < fit.J)


def _three_small_groups(draw: Draw) -> Values:
    X, _ = Groups(3, 2, 4).draw(draw.rng, 40)
    return {"X": X, "k": 3, "seed": draw.seed(), "max_iter": UNCAPPED}


few_rows = Experiment("few-rows", _three_small_groups, trials, planted=True, repeated=True, settings=(3,))


@law("kmeans.no-cluster-lost", on=few_rows, needs="own-start centers|labels")
def no_cluster_lost(fits: list[KMeansFit | None]) -> Findings:
    """On three far groups of four rows, the result has three clusters in at least half of the trials.
    Fewer in one trial of ten is a warning, since some honest starts do empty a cluster."""
    lost = [fit is None or np.count_nonzero(fit.masses) < fit.k for fit in fits]
    warning = (
        f"it returned fewer than k clusters in {sum(lost)} of {len(lost)} trials on three far groups. "
        "Starts that are drawn with replacement do that."
    )
    for evidence in rarely("trials with an empty cluster", lost, rate=0.5):
        yield replace(evidence, warning=warning) if not evidence.ratio and np.mean(lost) >= 0.1 else evidence
