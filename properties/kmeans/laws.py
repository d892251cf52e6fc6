"""The laws of k-means."""

from contextlib import suppress
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values, distinct_rows
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.families import Groups
from unsupcheck.oracle import gmm, kmeans
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.common import (
    as_is_and_turned,
    first_step,
    groups_told_apart,
    hard_limit,
    in_most_trials,
    one_start_and_six,
    planned_trials,
    planted_groups,
    sometimes,
    steps_within_cap,
    trials,
    turning,
    uniform_trials,
)
from unsupcheck.properties.evidence import (
    LIMIT,
    Evidence,
    Findings,
    Undecided,
    at_most,
    choice,
    compare,
    either,
    exactly,
    first_seen,
    rarely,
)
from unsupcheck.properties.fields import TINY_TOL, UNCAPPED
from unsupcheck.properties.kmeans import model
from unsupcheck.properties.kmeans.model import MODEST_FALL, KMeansFit, Neighbors, neighbors, same_centers
from unsupcheck.properties.law import Experiment, Subject, law

# ---- Certificates on a single k-means result.

_MOST_ON_BORDERS = 0.35  # of the rows: no last step under a stopping tolerance relabels so many
_BEYOND_A_RESTART = 5  # empty clusters: one or two may have been restarted on the mean of some rows


def cases(draw: Draw) -> Values:
    X = draw.data()
    k = draw.k(X)
    start = sometimes(
        draw, init=(0.8 if draw.whole or draw.recipe.family == "emptying_start" else 0.25, draw.start(X, k))
    )
    return {"X": X, "k": k, **start} | sometimes(
        draw,
        max_iter=(0.92, UNCAPPED if draw.chance(0.75) else draw.between(1, 3)),
        tol=(0.3, draw.pick((1e-9, 0.0))),
        seed=(0.9, draw.seed()),
        n_init=(0 if start else 0.6, draw.pick((1, 1, 3))),
        sample_weight=(0.25, draw.weights(X)),
        X_new=(0.85, draw.new_rows(X)),
    )


single = Experiment("fit", cases, grows=True, stressed=0.25, effort=2)


def _nearest(fit: KMeansFit, near: Neighbors, move: float = 0.0) -> Evidence:
    """Each row's center is its nearest, had the centers been up to `move` away."""
    exact = choice("labels", near.labels, near.rivals, near.regret, fit.u)
    if exact.ratio <= LIMIT or not move:
        return exact
    allowance = near.own - np.maximum(np.sqrt(near.own) - 2 * move, 0) ** 2
    worst = (2 * fit.radius) ** 2 if move < fit.radius else 0  # so long a move could explain any label
    return choice("labels", near.labels, near.rivals, near.regret, fit.u, allowance, worst)


def _unlabeled_means(fit: KMeansFit) -> int:
    """The centers that no row is labeled with, although each is the mean of several rows nearest to it."""
    nearest = fit.neighbors(fit.centers).labels
    off = np.abs(fit.updated(nearest, fit.centers) - fit.centers).max(axis=1)
    empty = np.flatnonzero((fit.masses == 0) & (off <= LIMIT * fit.center_error))
    return sum(fit.several_rows(nearest == j) for j in empty)


def _centers_are_means(fit: KMeansFit) -> Findings:
    # With an empty cluster, a row may have been taken from the mean that it is labeled with.
    if fit.masses.all() and fit.textbook:
        yield compare("centers", fit.centers, fit.means, fit.column_errors)
    elif _unlabeled_means(fit) >= _BEYOND_A_RESTART:
        yield _nearest(fit, fit.to_centers)


@law("kmeans.nearest-center", on=single, needs="labels centers flat")
def nearest_center(fit: KMeansFit) -> Findings:
    """Each row has the label of its nearest center. Labels from before the last update have the centers as
    their means instead."""
    return fit.assignments(final=[_nearest(fit, fit.to_centers)], previous=_centers_are_means(fit))


@law("kmeans.reported-distortion", on=single, needs="inertia centers|labels")
def reported_distortion(fit: KMeansFit) -> Findings:
    """The reported inertia is J, the sum of squared distances from each row to its center."""
    unit = fit.objective_error(fit.fitted.own)
    readings = fit.inertia_readings()
    return either(*([compare("inertia", fit.inertia, fit.objective(d2), unit, off)] for d2, off in readings))


def _one_row_ago(fit: KMeansFit) -> bool:
    """Whether the labels are nearest to their means less one row, which a last small step moved over."""
    for row in np.argsort(fit.to_means.lead)[:50]:
        without = np.where(np.arange(fit.m) == row, 0, fit.w)
        near = fit.neighbors(fit.updated(fit.labels, fit.means, without), fit.labels)
        if abs(near.lead[row]) <= 2 * fit.last_step and _nearest(fit, near, fit.last_step).ratio <= LIMIT:
            return True
    return False


def _pull_of_unsure_rows(fit: KMeansFit) -> Array:
    """How far each center in use may lie from its mean in each column, because of rows that the last update
    counted elsewhere: those close to a border, and one that was lent to an empty cluster."""
    near, used, step = fit.fitted, fit.masses > 0, fit.last_step
    unsure = (near.lead <= 2 * step) | (near.rival - near.own <= LIMIT * fit.u)
    pull = fit.w[unsure] @ (np.sqrt(near.own[unsure]) + 2 * step)
    lent = 0 if used.all() else fit.w.max()
    in_all = pull + lent * np.sqrt(near.own.max())
    return (
        np.minimum(in_all, (fit.w[unsure].sum() + lent) * fit.extent) / fit.masses[used, None] * fit.stretch
    )


def _untaken_step(fit: KMeansFit) -> Array:
    """For each center in use, and each column. A start that stays may lie anywhere in a narrow column.

    A job that was worth saving has moved on from its start. Its centers are then means, which a step
    shifts by about the same share of the clusters' width in every column.
    """
    steps = [min(fit.last_step, fit.stopping_move(fit.J, mass[None])) for mass in fit.masses[fit.masses > 0]]
    step, width = np.array(steps)[:, None], np.sqrt(fit.J / fit.w.sum())
    share = np.minimum(step / width, 1) if fit.recorded and width else 1
    return np.minimum(step, share * fit.extent)


@law("kmeans.fixed-point", on=single, needs="centers|labels exact")
def fixed_point(fit: KMeansFit) -> Findings:
    """At convergence each center is the mean of its rows and each row is nearest to its own center, within
    a modest stopping tolerance."""
    if not fit.uncapped:
        return
    near, used = fit.fitted, fit.masses > 0
    # Random labels have all their means near one point, so that a short step seems to be all that is left.
    if fit.recorded and (near.regret > LIMIT * fit.u).sum() > max(10, _MOST_ON_BORDERS * fit.m):
        yield _nearest(fit, near)
    if "centers" not in fit:
        nearest = _nearest(fit, near, fit.last_step)
        if nearest.ratio <= LIMIT or fit.m > 1000 or not _one_row_ago(fit):
            yield nearest
        return
    step = _untaken_step(fit)
    yield from either(  # among many unsure rows, only the first can decide
        *(
            [compare("centers", fit.centers[used], fit.means[used], fit.column_errors, allowance, fit.extent)]
            for allowance in (step, step + _pull_of_unsure_rows(fit))
        )
    )
    if "labels" in fit and used.all():
        yield _nearest(fit, near, fit.last_step)


def _with_levers(draw: Draw) -> Values:
    """A short, thin band of rows. The first and the last lie well beyond its ends."""
    X = draw.rng.uniform(0, [20, 2], size=(draw.between(10, 16), 2))
    X[[0, -1], 0] = draw.rng.permutation([-12, 32]) + draw.rng.uniform(-4, 4, size=2)
    return {"X": X.round(1), "k": 2, "max_iter": UNCAPPED, "seed": draw.seed()}


@law("kmeans.every-row-counts", on=Experiment("levers", _with_levers, planted=True), needs="labels exact")
def every_row_counts(fit: KMeansFit) -> Findings:
    """Where the first row and the last pull hard on their means, each row is still nearest to the mean of its
    own cluster. This shows a mean that leaves one of them out, even if only labels are returned."""
    nearest = _nearest(fit, fit.to_means, fit.last_step)
    if fit.masses.all() and (nearest.ratio <= LIMIT or not _one_row_ago(fit)):
        yield nearest


@law("kmeans.new-rows", on=single, needs="X_new predicted centers|labels+exact flat")
def new_rows(fit: KMeansFit) -> Findings:
    """Each new row gets the label of its nearest center."""
    if "X_new" not in fit:
        return
    u = max(fit.u, fit.squared_distance_error(fit.reach(fit.X_new)))
    if "centers" in fit:
        near = neighbors(fit.X_new, fit.centers, fit.predicted)
        yield choice("predicted", fit.predicted, near.rivals, near.regret, u)
    elif fit.uncapped and fit.masses.all() and fit.to_means.lead.min() > 2 * fit.last_step:
        near = neighbors(fit.X_new, fit.means, fit.predicted)
        yield choice(
            "predicted", fit.predicted, near.rivals, near.regret * (near.lead < -2 * fit.last_step), u
        )


@law("kmeans.distances", on=single, needs="X_new distances centers")
def distances(fit: KMeansFit) -> Findings:
    """The distances are those from each new row to each center, not squared."""
    if "X_new" in fit and np.isfinite(fit.returned["centers"]).all():
        readings = fit.distance_readings(kmeans.squared_distances(fit.X_new, fit.centers))
        yield from either(*([compare("distances", fit.distances, *reading)] for reading in readings))


def _far_groups_in_chunks(draw: Draw) -> Values:
    k = draw.between(2, 4)
    groups = Groups(
        k, draw.between(2, 4), draw.between(3, 9), apart=60, unequal=True, ordered=draw.chance(0.4)
    )
    (X,), (planted,) = groups.draw(draw.rng, 1)
    start = np.array([X[planted == j][0] for j in range(k)]) + draw.rng.normal(size=(k, X.shape[1])).round(2)
    values = {"X": X, "k": k, "init": start, "chunks": draw.chunks(len(X), first=k), "seed": draw.seed()}
    return values | sometimes(draw, sample_weight=(0.3, draw.weights(X)))


@law(
    "kmeans.running-means",
    on=Experiment("chunked", _far_groups_in_chunks, stressed=0),
    needs="chunks init centers euclidean",
)
def running_means(fit: KMeansFit) -> Findings:
    """Fed far groups in chunks, from a start near each, every center ends as the mean of its group. The start
    may count as one row of it."""
    near = fit.neighbors(fit.init)
    masses = np.bincount(near.labels, fit.w, minlength=fit.k)[:, None]
    if masses.all() and near.rival.min() > 25 * near.own.max():
        means = fit.updated(near.labels, fit.init)
        ends = (means, means + (fit.init - means) / (masses + 1))
        yield from either(
            *([same_centers(fit.centers, end, len(fit.chunks) * fit.column_errors)] for end in ends)
        )


# ---- Laws that watch k-means move: one step, many steps, and related starts.

Pair = tuple[KMeansFit, KMeansFit]
RESULT = "centers|labels|inertia"
_NUDGE = 0.01  # of the magnitude: an empty cluster may restart as a slightly moved copy of another


def started(draw: Draw, max_iter: int, weighted: float = 0.25) -> Values:
    X = draw.data()
    k = min(draw.k(X), distinct_rows(X))
    values = {"X": X, "k": k, "init": draw.start(X, k), "max_iter": max_iter, "tol": TINY_TOL}
    return values | {"seed": draw.seed()} | sometimes(draw, sample_weight=(weighted, draw.weights(X)))


step = Experiment("step", lambda draw: started(draw, 1), grows=True, stressed=0.25, from_call=first_step)
path = Experiment("path", lambda draw: started(draw, draw.pick((2, 2, 3, UNCAPPED, UNCAPPED))), stressed=0.4)


@law("kmeans.one-step", on=step, needs=f"init max_iter {RESULT} textbook")
def one_step(fit: KMeansFit) -> Findings:
    """One step from a given start moves each center to the mean of the rows nearest to it."""
    return model.follows_lloyd(fit)


@law("kmeans.em-limit", on=step, needs="init max_iter centers|labels textbook euclidean")
def em_limit(fit: KMeansFit) -> Findings:
    """One k-means step is the limit of one EM step as the components' shared variance goes to 0."""
    if (fit.w != 1).any():
        return
    limit = hard_limit(fit, fit.init, np.full(fit.k, 1 / fit.k), sharpness=64)
    soft = gmm.e_step(fit.X, limit.mixture)
    means = gmm.m_step(fit.X, soft).means
    if np.abs(means - fit.init).max() > fit.stopping_move(fit.m * fit.radius**2, soft.sum(axis=0)):
        yield from model.agreement(fit, model.Stop(1, fit.init, soft.argmax(axis=1), means))


@law("kmeans.empty-center", on=step, needs="init centers exact euclidean")
def empty_center(fit: KMeansFit) -> Findings:
    """Each center lies within the range of the data, or stays where it started. So does that of a cluster
    with no rows, unless declared otherwise."""
    centers = fit.placed_centers
    start = fit.init[kmeans.assign(centers, fit.init)]
    stayed = (np.abs(centers - start) <= LIMIT * fit.column_errors).all(axis=1)
    within = np.where(stayed[:, None], centers, centers.clip(*fit.box))
    yield compare("centers", centers, within, fit.center_error, _NUDGE * fit.magnitude, fit.magnitude)


@law("kmeans.follows-lloyd", on=path, needs=f"init {RESULT} textbook")
def follows_lloyd(fit: KMeansFit) -> Findings:
    """From a given start the result is that of Lloyd's loop, at max_iter steps or at convergence."""
    return model.follows_lloyd(fit)


@law("kmeans.start-honored", on=path, needs="init centers|labels exact")
def start_honored(fit: KMeansFit) -> Findings:
    """The result has no higher J than the given start."""
    if not fit.may_empty(fit.init):
        J = float(fit.w @ neighbors(fit.X, fit.init).own)
        yield at_most("J", fit.J, J, fit.distortion_error(J) + fit.w.sum() * fit.u)


@law("kmeans.reported-steps", on=single, needs="n_iter")
def reported_steps(fit: KMeansFit) -> Findings:
    """n_iter is at least 1 and at most max_iter. From a given start it is the number of steps that Lloyd's
    loop needs, give or take those that notice convergence."""
    stops = []
    if fit.has("init", "max_iter") and fit.textbook and fit.m <= 50:
        with suppress(Undecided):
            stops = model.stops(fit)
    # A start that needs no step may be counted as 0.
    at_rest = "init" in fit and not (stops and stops[-1].centers is not stops[-1].before)
    yield from steps_within_cap(fit, fewest=0 if at_rest else 1)
    if stops:
        fewest, most = stops[-1].steps, stops[0].steps + 2
        fewest -= fewest < fit.max_iter  # the last of them only noticed convergence
        yield exactly("n_iter", fit.n_iter, fewest - 1, fit.n_iter >= fewest - 1, ">=")
        if fit.stops_early:
            yield exactly("n_iter once nothing changes", fit.n_iter, most, fit.n_iter <= most, "<=")


def _descent_cases(draw: Draw) -> Values:
    return started(draw, draw.pick((1, 1, 2, 3))) | {"n_init": 1}


def _descent(subject: Subject, values: Values) -> Pair:
    """Two chained steps; without a start to chain, the same seed at t steps and at t + 1."""
    if {"init", "centers"} <= subject.traits:
        first = subject(values, max_iter=1)
        if len(first.centers) < first.k or first.reach(first.centers) > first.radius:
            raise Undecided("a cluster was empty")
        return first, subject(values, max_iter=1, init=first.centers)
    if not {"init", "n_init"} & subject.traits:
        # Hidden restarts stay in step only while none of them reseeds, and with k = 2 no cluster empties.
        values = values | {"k": min(2, values["k"])}
    return subject(values), subject(values, max_iter=values["max_iter"] + 1)


descent = Experiment("descent", _descent_cases, _descent)


@law("kmeans.monotone-distortion", on=descent, needs=f"max_iter {RESULT} init+centers|repeatable exact")
def monotone_distortion(fits: Pair) -> Findings:
    """J never rises from one k-means step to the next."""
    first, second = fits
    if not first.shows_J or any(fit.may_empty(fit.init) for fit in fits if "init" in fit):
        return
    start = [float(first.w @ neighbors(first.X, first.init).own)] if "init" in first else []
    trace = np.array([*start, first.J, second.J])
    unit = first.distortion_error(trace.max()) + first.w.sum() * max(first.u, second.u)
    yield at_most("J by step", trace, np.r_[trace[0], trace[:-1]], unit)


def _one_more_center(subject: Subject, values: Values) -> Pair:
    first = subject(values)
    centers = first.centers if "centers" in first else first.means
    if len(centers) < first.k or not first.masses.all() or first.k >= distinct_rows(first.X):
        raise Undecided("no room for another cluster")
    start = np.vstack([centers, first.X[first.fitted.own.argmax()]])
    return first, subject(values, k=first.k + 1, init=start)


def _growth_cases(draw: Draw) -> Values:
    values = started(draw, draw.pick((2, UNCAPPED)))
    k = max(1, values["k"] - 1)
    return values | {"k": k, "init": values["init"][:k]}


growth = Experiment("growth", _growth_cases, _one_more_center)


@law("kmeans.extra-center", on=growth, needs="init centers|labels exact")
def extra_center(fits: Pair) -> Findings:
    """Adding a center to a solution and going on never raises J."""
    first, second = fits
    if not second.may_empty(second.init):
        unit = first.distortion_error(first.J) + first.w.sum() * second.u
        yield at_most("J with k + 1", second.J, first.J, unit)


def _saturated_cases(draw: Draw) -> Values:
    X = np.unique(draw.data()[:12], axis=0)
    return {"X": draw.rng.permutation(X), "k": len(X), "max_iter": UNCAPPED, "seed": draw.seed()}


def _one_center_a_row(subject: Subject, values: Values) -> Any:
    return subject(values, k=len(values["X"]), init=values["X"][::-1].astype(float))


saturated = Experiment("saturated", _saturated_cases, _one_center_a_row)


@law("kmeans.zero-at-k-equals-m", on=saturated, needs=f"init {RESULT} exact")
def zero_at_k_equals_m(fit: KMeansFit) -> Findings:
    """With a center on every row, J = 0."""
    if not fit.may_empty(fit.init):
        yield at_most("J", fit.J, 0.0, fit.distortion_error(0))


def _unique_end(*fits: KMeansFit) -> None:
    """Raise unless ties and stopping tolerances leave each fit one place to stop."""
    for fit in fits:
        ends = model.stops(fit)
        if any((stop.centers != ends[0].centers).any() for stop in ends) or fit.may_empty(ends[0].centers):
            raise Undecided("more than one result is right")
        near = neighbors(fit.X, ends[0].centers)
        if (near.rival - near.own).min() <= LIMIT * fit.u:
            raise Undecided("a label is tied")


def _weights_and_copies(subject: Subject, values: Values) -> Pair:
    counts = np.clip(np.round(values.get("sample_weight", np.ones(len(values["X"])))), 1, 4)
    copies = np.repeat(values["X"], counts.astype(int), axis=0)
    return subject(values, sample_weight=counts), subject(values, X=copies, sample_weight=None)


def _weighted_cases(draw: Draw) -> Values:
    return started(draw, 1, weighted=1)


copied = Experiment("copied", _weighted_cases, _weights_and_copies)


@law("kmeans.weights-as-rows", on=copied, needs=f"sample_weight init {RESULT} textbook")
def weights_as_rows(fits: Pair) -> Findings:
    """A row of weight w counts as w copies of it."""
    weighted, copies = fits
    _unique_end(*fits)
    if "centers" in weighted:
        yield model.same_centers(
            weighted.centers, copies.centers, weighted.center_error + copies.center_error
        )
    if "labels" in weighted:
        first_copies = np.cumsum(weighted.w).astype(int) - 1
        yield exactly("labels", first_seen(weighted.labels), first_seen(copies.labels[first_copies]))
    if "inertia" in weighted and not weighted.rescaled:
        yield compare("inertia", weighted.inertia, copies.inertia, 2 * copies.distortion_error(copies.J))


motion = Experiment("motion", lambda draw: started(draw, 1), as_is_and_turned)


@law("kmeans.invariance", on=motion, needs="init centers|labels textbook euclidean")
def invariance(fits: Pair) -> Findings:
    """Reordering, turning, stretching and shifting the rows and the start does the same to the result."""
    first, second = fits
    _unique_end(*fits)
    if "centers" in first:
        unit = 2 * first.center_error + second.center_error
        yield model.same_centers(second.centers, turning(first.X).of(first.centers), unit)
    if "labels" in first:
        yield exactly("labels", first_seen(second.labels[::-1]), first_seen(first.labels))


# ---- Statistical laws for k-means: each case holds all its trials.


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


# ---- Laws for a k-means that promises to start by k-means++. Only the end of each fit can be seen.

_NEEDS = "plus-plus own-start centers|labels euclidean"
_TRIALS = 400
# Two heavy points and a light one. Where the light one is far, the best result gives it a center, which
# uniform or unsquared odds do too rarely. Where it is near, they must not, which farthest-first always does.
_COUNTS, _THIRD_POINTS = (8, 8, 1), (4.0, 2.5)


def _tiny(draw: Draw) -> Values:
    X = np.repeat([0, 1, draw.setting], _COUNTS)[:, None] + 3.0
    datasets = draw.rng.permuted(np.tile(X, (_TRIALS, 1, 1)), axis=1)
    return {"X": datasets, "k": 2, "seed": draw.seed(), "n_init": 1, "max_iter": UNCAPPED}


def _tiny_weighted(draw: Draw) -> Values:
    X = np.tile(np.array([[0], [1], [draw.setting]]) + 3.0, (_TRIALS, 1, 1))
    return _tiny(draw) | {"X": X, "sample_weight": np.array(_COUNTS, dtype=float)}


def _ends(X: Array, w: Array) -> list[tuple[float, float]]:
    """For each ordered pair of starts, its probability under plain k-means++ and the J that it leads to."""
    points, rows = np.unique(X, axis=0, return_inverse=True)
    masses = np.bincount(rows.ravel(), w).astype(float)
    ends = []
    for first, second in permutations(range(len(points)), 2):
        odds = kmeans.plus_plus_odds(points, points[[first]], masses)
        J = kmeans.lloyd(points, points[[first, second]], weights=masses).distortion
        ends.append((masses[first] / masses.sum() * odds[second], J))
    return ends


def _rate_of_plain_seeding(values: Values) -> float:
    """Greedy seeding and restarts only lower it."""
    X = values["X"][0]
    ends = _ends(X, values.get("sample_weight", np.ones(len(X))))
    best = min(J for _, J in ends)
    return sum(chance for chance, J in ends if best * (1 + MODEST_FALL) < J)


def _worse_of_two(fit: KMeansFit, planted: Array) -> bool:
    """On three points, a fit ends in the worse of its two optima no more often than D^2 seeding leads to."""
    points, rows = np.unique(fit.X, return_inverse=True)
    masses = np.bincount(rows.ravel(), fit.w)
    joined = masses[:-1] * masses[1:] / (masses[:-1] + masses[1:]) * np.diff(points) ** 2
    return bool(fit.w @ fit.to_means.own > joined.min() * (1 + MODEST_FALL))


def _worse_with_weights(fit: KMeansFit, planted: Array) -> bool:
    """The same holds where the points have weights, by which their odds are multiplied."""
    return _worse_of_two(fit, planted)


odds, weighted_odds = (
    in_most_trials(
        law_id,
        "trials that ended in the worse optimum",
        cases=cases,
        settings=_THIRD_POINTS,
        rate=_rate_of_plain_seeding,
        needs=needs,
    )(missed)
    for law_id, cases, needs, missed in (
        ("kmeans.seeding-odds", _tiny, _NEEDS, _worse_of_two),
        ("kmeans.seeding-weights", _tiny_weighted, f"{_NEEDS} sample_weight", _worse_with_weights),
    )
)

# A row of a group that has a center already is drawn with a probability under k d / 150^2 each time.
MANY_FAR_GROUPS = (
    Groups(9, 2, 5, apart=150),
    Groups(20, 3, 3, apart=150),
    Groups(9, 2, 350, apart=150, ordered=True),
)


@in_most_trials(
    "kmeans.seeding-finds-groups",
    "trials that missed a group",
    cases=lambda draw: planted_groups(draw, 0.1) | {"n_init": 1, "max_iter": UNCAPPED},
    settings=MANY_FAR_GROUPS,
    rate=lambda values: 0.1,
    needs=_NEEDS,
)
def finds_groups(fit: KMeansFit, planted: Array) -> bool:
    """From one k-means++ start, all of 9 or 20 very far groups are found in at least 90% of the trials."""
    return groups_told_apart(fit.partition, planted) < fit.k
