"""Laws that watch k-means move: one step, many steps, and related starts."""

from contextlib import suppress
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values, distinct_rows
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle import gmm, kmeans
from unsupcheck.properties.common_fields import TINY_TOL, UNCAPPED
from unsupcheck.properties.common_laws import (
    as_is_and_turned,
    first_step,
    sometimes,
    steps_within_cap,
    turning,
)
from unsupcheck.properties.evidence import LIMIT, Findings, Undecided, at_most, compare, exactly, first_seen
from unsupcheck.properties.kmeans import lloyd
from unsupcheck.properties.kmeans.laws import single
from unsupcheck.properties.kmeans.neighbors import neighbors
from unsupcheck.properties.kmeans.observation import KMeansFit
from unsupcheck.properties.law import Experiment, Subject, law
from unsupcheck.properties.limit import hard_limit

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
    return lloyd.follows_lloyd(fit)


@law("kmeans.em-limit", on=step, needs="init max_iter centers|labels textbook euclidean")
def em_limit(fit: KMeansFit) -> Findings:
    """One k-means step is the limit of one EM step as the components' shared variance goes to 0."""
    if (fit.w != 1).any():
        return
    limit = hard_limit(fit, fit.init, np.full(fit.k, 1 / fit.k), sharpness=64)
    soft = gmm.e_step(fit.X, limit.mixture)
    means = gmm.m_step(fit.X, soft).means
    if np.abs(means - fit.init).max() > fit.stopping_move(fit.m * fit.radius**2, soft.sum(axis=0)):
        yield from lloyd.agreement(fit, lloyd.Stop(1, fit.init, soft.argmax(axis=1), means))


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
    return lloyd.follows_lloyd(fit)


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
            stops = lloyd.stops(fit)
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
        ends = lloyd.stops(fit)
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
        yield lloyd.same_centers(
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
        yield lloyd.same_centers(second.centers, turning(first.X).of(first.centers), unit)
    if "labels" in first:
        yield exactly("labels", first_seen(second.labels[::-1]), first_seen(first.labels))
