"""The laws of k-means."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import permutations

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
    in_most_trials,
    one_start_and_six,
    planned_trials,
    planted_groups,
    sometimes,
    steps_within_cap,
    trials,
    uniform_trials,
)
from unsupcheck.properties.conventions import EUCLIDEAN, EXACT, OWN_START, REPEATABLE, TEXTBOOK
from unsupcheck.properties.evidence import (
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
from unsupcheck.properties.kmeans.model import (
    FLAT,
    MODEST_FALL,
    SEEDED_BY_PLUS_PLUS,
    KMeansFit,
    agreement,
    nearest_labels,
    neighbors,
    same_centers,
    same_partition,
)
from unsupcheck.properties.law import Experiment, Subject, assuming, has, law
from unsupcheck.properties.likelihood import hard_limit

Pair = tuple[KMeansFit, KMeansFit]
CLUSTERING = has.centers | has.labels
RESULT = CLUSTERING | has.inertia

_MOST_ON_BORDERS = 0.35  # of the rows: no last step under a stopping tolerance relabels so many
_BEYOND_A_RESTART = 5  # empty clusters: one or two may have been restarted on the mean of some rows

# Certificates on a single result.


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


def _centers_are_means(fit: KMeansFit) -> Findings:
    # With an empty cluster, a row may have been taken from the mean that it is labeled with.
    if fit.masses.all() and fit.textbook:
        yield compare("centers", fit.centers, fit.as_means(fit.means))
    elif fit.unlabeled_means >= _BEYOND_A_RESTART:
        yield nearest_labels(fit, fit.to_centers)


@law("kmeans.nearest-center", on=single, needs=[has.labels, has.centers, FLAT])
def nearest_center(fit: KMeansFit) -> Findings:
    """Each row has the label of its nearest center. If the labels are from before the last update, each
    center is the mean of the rows with its label instead."""
    return fit.assignments(final=[nearest_labels(fit, fit.to_centers)], previous=_centers_are_means(fit))


@law("kmeans.reported-distortion", on=single, needs=[has.inertia, CLUSTERING])
def reported_distortion(fit: KMeansFit) -> Findings:
    """The reported inertia is J, the sum of squared distances from each row to its center."""
    own, nearest = fit.fitted.own, np.minimum(fit.fitted.own, fit.fitted.rival)
    inertia = fit.as_inertia(fit.inertia, own)
    if "centers" in fit and fit.objective_is_final:
        readings = [own] if fit.assignments_are_final else [own, nearest]
        yield from either(*([compare("inertia", inertia, fit.objective(d2))] for d2 in readings))
    elif fit.uncapped and fit.masses.all() and fit.exact:
        yield compare("inertia", inertia, fit.objective(own), allow=model.a_last_step(fit))
    elif "centers" in fit and not fit.rescaled and fit.masses.all():
        yield compare("inertia", inertia, fit.objective(nearest), allow=model.an_earlier_step())


@law("kmeans.fixed-point", on=single, needs=[CLUSTERING, EXACT])
@assuming(model.converged)
def fixed_point(fit: KMeansFit) -> Findings:
    """At convergence each center is the mean of its rows and each row is nearest to its own center, within
    a modest stopping tolerance."""
    # Random labels have all their means near one point, so that a short step seems to be all that is left.
    if fit.recorded and fit.mislabeled > max(10, _MOST_ON_BORDERS * fit.m):
        yield nearest_labels(fit, fit.fitted)
    if "centers" not in fit:
        yield from model.nearest_to_means(fit)
        return
    step = model.an_untaken_step(fit)
    yield from either(  # among many unsure rows, only the first can decide
        model.centers_near_means(fit, allow=step),
        model.centers_near_means(fit, allow=step + model.unsure_rows(fit)),
    )
    if "labels" in fit and fit.masses.all():
        yield nearest_labels(fit, fit.to_centers, fit.last_step)


def _with_levers(draw: Draw) -> Values:
    """A short, thin band of rows. The first or the last lies well beyond its end."""
    X = draw.rng.uniform(0, [20, 2], size=(draw.between(10, 16), 2))
    X[draw.pick((0, -1)), 0] = draw.rng.uniform(-27, -23)
    return {"X": X.round(1), "k": 2, "max_iter": UNCAPPED, "seed": draw.seed()}


levers = Experiment("levers", _with_levers, planted=True)


@law("kmeans.every-row-counts", on=levers, needs=[has.labels, EXACT])
@assuming(model.no_empty_cluster)
def every_row_counts(fit: KMeansFit) -> Findings:
    """When the first or the last row strongly affects its mean, each row is still nearest to the mean of its
    own cluster. This exposes a mean that leaves that row out, even if only labels are returned."""
    return model.nearest_to_means(fit)


@law(
    "kmeans.new-rows",
    on=single,
    needs=[has.X_new, has.predicted, has.centers | has.labels & EXACT, FLAT],
    minor=True,
)
@assuming(model.given_new_rows, model.centers_are_known)
def new_rows(fit: KMeansFit) -> Findings:
    """Each new row gets the label of its nearest center."""
    near = neighbors(fit.X_new, fit.centers if "centers" in fit else fit.means, fit.predicted)
    # The means of the labels may be a last step away from the centers, which tips a row near a border.
    regret = near.regret if "centers" in fit else near.regret * (near.lead < -2 * fit.last_step)
    yield choice("predicted", fit.predicted, near.rivals, fit.on_new_rows(regret))


@law("kmeans.distances", on=single, needs=[has.X_new, has.distances, has.centers], minor=True)
@assuming(model.given_new_rows, model.finite_centers)
def distances(fit: KMeansFit) -> Findings:
    """The distances are those from each new row to each center, not squared."""
    return either(*([compare("distances", fit.distances, reading)] for reading in fit.distance_readings()))


@law("kmeans.score", on=single, needs=[has.X_new, has.score, has.centers, FLAT, EUCLIDEAN], minor=True)
@assuming(model.given_new_rows, model.finite_centers)
def score(fit: KMeansFit) -> Findings:
    """The score of new rows is the sum or the mean of their squared distances to the nearest centers, with
    one sign throughout."""
    return either(*([compare("score", fit.score, fit.as_score(terms))] for terms in fit.score_terms()))


def _far_groups_in_chunks(draw: Draw) -> Values:
    k = draw.between(2, 4)
    groups = Groups(
        k, draw.between(2, 4), draw.between(3, 9), apart=60, unequal=True, ordered=draw.chance(0.4)
    )
    (X,), (planted,) = groups.draw(draw.rng, 1)
    start = np.array([X[planted == j][0] for j in range(k)]) + draw.rng.normal(size=(k, X.shape[1])).round(2)
    values = {"X": X, "k": k, "init": start, "chunks": draw.chunks(len(X), first=k), "seed": draw.seed()}
    return values | sometimes(draw, sample_weight=(0.3, draw.weights(X)))


chunked = Experiment("chunked", _far_groups_in_chunks, stressed=0)


@law("kmeans.running-means", on=chunked, needs=[has.chunks, has.init, has.centers, EUCLIDEAN])
@assuming(model.start_near_far_groups)
def running_means(fit: KMeansFit) -> Findings:
    """When distant groups arrive in chunks and a center starts near each, every center ends at its group's
    mean. Its start may count as one row of the group."""
    groups = fit.to_start.labels
    means, masses = fit.updated(groups, fit.init), np.bincount(groups, fit.w)[:, None]
    ends = (means, means + (fit.init - means) / (masses + 1))
    return either(*([same_centers(fit.centers, fit.as_running_means(end))] for end in ends))


# Laws that watch it move: one step, many steps, and related starts.


def started(draw: Draw, max_iter: int, weighted: float = 0.25) -> Values:
    X = draw.data()
    k = min(draw.k(X), distinct_rows(X))
    values = {"X": X, "k": k, "init": draw.start(X, k), "max_iter": max_iter, "tol": TINY_TOL}
    return values | {"seed": draw.seed()} | sometimes(draw, sample_weight=(weighted, draw.weights(X)))


step = Experiment("step", lambda draw: started(draw, 1), grows=True, stressed=0.25, from_call=first_step)
path = Experiment("path", lambda draw: started(draw, draw.pick((2, 2, 3, UNCAPPED, UNCAPPED))), stressed=0.4)


@law("kmeans.one-step", on=step, needs=[has.init, has.max_iter, RESULT, TEXTBOOK])
def one_step(fit: KMeansFit) -> Findings:
    """One step from a given start moves each center to the mean of the rows nearest to it."""
    return either(*(agreement(fit, stop) for stop in fit.stops))


@law("kmeans.em-limit", on=step, needs=[has.init, has.max_iter, CLUSTERING, TEXTBOOK, EUCLIDEAN])
@assuming(model.unweighted)
def em_limit(fit: KMeansFit) -> Findings:
    """One k-means step is the limit of one EM step as the components' shared variance goes to 0."""
    limit = hard_limit(fit, fit.init, np.full(fit.k, 1 / fit.k), sharpness=64)
    soft = gmm.e_step(fit.X, limit.mixture)
    masses = soft.sum(axis=0)
    means = fit.X[0] + soft.T @ (fit.X - fit.X[0]) / masses[:, None]  # the M step, without its covariances
    # A stopping tolerance may leave a smaller step untaken.
    if np.abs(means - fit.init).max() > fit.stopping_move(fit.m * fit.radius**2, masses):
        yield from agreement(fit, model.Stop(1, fit.init, soft.argmax(axis=1), means))


@law("kmeans.empty-center", on=step, needs=[has.init, has.centers, EXACT, EUCLIDEAN])
def empty_center(fit: KMeansFit) -> Findings:
    """Each center lies within the range of the data, or stays where it started. This includes an empty
    cluster's center, unless declared otherwise."""
    centers = fit.placed_centers
    within = np.where(fit.on_its_start(centers)[:, None], centers, centers.clip(*fit.box))
    yield compare("centers", centers, fit.as_points(within), allow=model.a_nudged_copy(fit))


@law("kmeans.follows-lloyd", on=path, needs=[has.init, RESULT, TEXTBOOK])
def follows_lloyd(fit: KMeansFit) -> Findings:
    """From a given start the result is that of Lloyd's loop, at max_iter steps or at convergence."""
    return either(*(agreement(fit, stop) for stop in fit.stops))


@law("kmeans.start-honored", on=path, needs=[has.init, CLUSTERING, EXACT])
@assuming(model.start_fills_all)
def start_honored(fit: KMeansFit) -> Findings:
    """The result has no higher J than the given start."""
    yield at_most("J", fit.J, fit.as_J(fit.J_at_start, assigned_by=[fit]))


@law("kmeans.reported-steps", on=single, needs=[has.n_iter], minor=True)
def reported_steps(fit: KMeansFit) -> Findings:
    """n_iter is at least 1 and at most max_iter. From a given start it is the number of steps that Lloyd's
    loop needs, give or take those that notice convergence."""
    stops = []
    if fit.has("init", "max_iter") and fit.textbook and fit.m <= 50:
        with suppress(Undecided):
            stops = fit.stops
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


@law(
    "kmeans.monotone-distortion",
    on=descent,
    needs=[has.max_iter, RESULT, has.init & has.centers | REPEATABLE, EXACT],
)
@assuming(model.shows_J, model.start_fills_all, model.next_start_fills_all)
def monotone_distortion(first: KMeansFit, second: KMeansFit) -> Findings:
    """J never rises from one k-means step to the next."""
    J = np.array([first.J_at_start, first.J, second.J] if "init" in first else [first.J, second.J])
    one_step_earlier = np.append(J[0], J[:-1])
    yield at_most("J by step", first.as_J(J, assigned_by=[first, second]), one_step_earlier)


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


@law("kmeans.extra-center", on=growth, needs=[has.init, CLUSTERING, EXACT])
@assuming(model.next_start_fills_all)
def extra_center(first: KMeansFit, second: KMeansFit) -> Findings:
    """Adding a center to a solution and going on never raises J."""
    yield at_most("J with k + 1", second.J, first.as_J(first.J, assigned_by=[second]))


def _saturated_cases(draw: Draw) -> Values:
    X = np.unique(draw.data()[:12], axis=0)
    return {"X": draw.rng.permutation(X), "k": len(X), "max_iter": UNCAPPED, "seed": draw.seed()}


def _one_center_a_row(subject: Subject, values: Values) -> KMeansFit:
    return subject(values, k=len(values["X"]), init=values["X"][::-1].astype(float))


saturated = Experiment("saturated", _saturated_cases, _one_center_a_row)


@law("kmeans.zero-at-k-equals-m", on=saturated, needs=[has.init, RESULT, EXACT])
@assuming(model.start_fills_all)
def zero_at_k_equals_m(fit: KMeansFit) -> Findings:
    """With a center on every row, J = 0."""
    yield at_most("J", fit.J, fit.as_J(0.0))


def _weights_and_copies(subject: Subject, values: Values) -> Pair:
    counts = np.clip(np.round(values.get("sample_weight", np.ones(len(values["X"])))), 1, 4)
    copies = np.repeat(values["X"], counts.astype(int), axis=0)
    return subject(values, sample_weight=counts), subject(values, X=copies, sample_weight=None)


copied = Experiment("copied", lambda draw: started(draw, 1, weighted=1), _weights_and_copies)


@law("kmeans.weights-as-rows", on=copied, needs=[has.sample_weight, has.init, RESULT, TEXTBOOK])
@assuming(model.one_right_result)
def weights_as_rows(weighted: KMeansFit, copies: KMeansFit) -> Findings:
    """A row of weight w counts as w copies of it."""
    if "centers" in weighted:
        yield same_centers(weighted.as_points(weighted.centers), copies.as_points(copies.centers))
    if "labels" in weighted:
        one_copy_each = np.cumsum(weighted.w).astype(int) - 1
        yield same_partition(weighted.labels, copies.labels[one_copy_each])
    if "inertia" in weighted and not weighted.rescaled:
        yield compare("inertia", copies.like_its_J(weighted.inertia), copies.like_its_J(copies.inertia))


motion = Experiment("motion", lambda draw: started(draw, 1), as_is_and_turned)


@law("kmeans.invariance", on=motion, needs=[has.init, CLUSTERING, TEXTBOOK, EUCLIDEAN])
@assuming(model.one_right_result)
def invariance(first: KMeansFit, second: KMeansFit) -> Findings:
    """Reordering, turning, stretching and shifting the rows and the start does the same to the result."""
    if "centers" in first:
        yield same_centers(second.as_points(second.centers), first.turned_centers)
    if "labels" in first:
        yield same_partition(second.labels[::-1], first.labels)


# Statistical laws: each case holds all its trials.


def slow_cases(draw: Draw) -> Values:
    return uniform_trials(draw, 120, 2) | {"k": 8, "longer": 3, "n_init": 1}


def restart_cases(draw: Draw) -> Values:
    return uniform_trials(draw, 24, 2) | {"k": 7, "max_iter": UNCAPPED}


restarts = Experiment("restarts", restart_cases, one_start_and_six, planted=True, repeated=True)


@law("kmeans.restarts", on=restarts, needs=[has.n_init, OWN_START, RESULT, EXACT])
def restarts_keep_the_best(fits: list[Pair]) -> Findings:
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
    needs=[OWN_START, RESULT],
)
@assuming(model.groups_can_be_told)
def recovery(fit: KMeansFit, planted: Array) -> bool:
    """Two groups that lie far apart are found in at least half of the trials. Of 3 to 12 such groups, two
    thirds (at least three) are told apart in at least 15% of the trials."""
    if "labels" not in fit and "centers" not in fit:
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
    needs=[OWN_START, CLUSTERING],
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
    needs=[OWN_START, has.centers],
)
def near_a_fixed_point(fit: KMeansFit, planted: Array) -> bool:
    """On far groups even an approximate method has J within 25% of where one more of Lloyd's steps leads,
    in at least half of the trials."""
    return bool(_ROUGH * (fit.w @ fit.to_means.own) < fit.J)


def _three_small_groups(draw: Draw) -> Values:
    X, _ = Groups(3, 2, 4).draw(draw.rng, 40)
    return {"X": X, "k": 3, "seed": draw.seed(), "max_iter": UNCAPPED}


few_rows = Experiment("few-rows", _three_small_groups, trials, planted=True, repeated=True, settings=(3,))


@law("kmeans.no-cluster-lost", on=few_rows, needs=[OWN_START, CLUSTERING])
def no_cluster_lost(fits: list[KMeansFit | None]) -> Findings:
    """On three far groups of four rows, the result has three clusters in at least half of the trials. Losing
    a cluster in one trial of ten is a warning, since valid starts can empty one."""
    lost = [fit is None or np.count_nonzero(fit.masses) < fit.k for fit in fits]
    warning = (
        f"it returned fewer than k clusters in {sum(lost)} of {len(lost)} trials on three far groups. "
        "Starts that are drawn with replacement do that."
    )
    for evidence in rarely("trials with an empty cluster", lost, rate=0.5):
        yield replace(evidence, warning=warning) if not evidence.ratio and np.mean(lost) >= 0.1 else evidence


# Laws for a k-means that promises to start by k-means++. Only the end of each fit can be seen.

_PROMISED = [SEEDED_BY_PLUS_PLUS, OWN_START, CLUSTERING, EUCLIDEAN]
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


def _in_the_worse_optimum(fit: KMeansFit) -> bool:
    points, rows = np.unique(fit.X, return_inverse=True)
    masses = np.bincount(rows.ravel(), fit.w)
    joined = masses[:-1] * masses[1:] / (masses[:-1] + masses[1:]) * np.diff(points) ** 2
    return bool(fit.w @ fit.to_means.own > joined.min() * (1 + MODEST_FALL))


_on_three_points = partial(
    in_most_trials,
    what="trials that ended in the worse optimum",
    settings=_THIRD_POINTS,
    rate=_rate_of_plain_seeding,
)


@_on_three_points("kmeans.seeding-odds", cases=_tiny, needs=_PROMISED)
def odds(fit: KMeansFit, planted: Array) -> bool:
    """On three points, a fit ends in the worse of its two optima no more often than with k-means++
    seeding."""
    return _in_the_worse_optimum(fit)


@_on_three_points("kmeans.seeding-weights", cases=_tiny_weighted, needs=[*_PROMISED, has.sample_weight])
def weighted_odds(fit: KMeansFit, planted: Array) -> bool:
    """On three weighted points, a fit ends in the worse of its two optima no more often than with k-means++
    seeding that multiplies each point's odds by its weight."""
    return _in_the_worse_optimum(fit)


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
    needs=_PROMISED,
)
def finds_groups(fit: KMeansFit, planted: Array) -> bool:
    """From one k-means++ start, all of 9 or 20 very far groups are found in at least 90% of the trials."""
    return groups_told_apart(fit.partition, planted) < fit.k
