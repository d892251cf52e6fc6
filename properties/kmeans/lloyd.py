"""Where Lloyd's loop may stop from a given start, and how a result is held against those places."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from unsupcheck.oracle import kmeans
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.evidence import LIMIT, Evidence, Findings, compare, either, exactly, first_seen
from unsupcheck.properties.kmeans.neighbors import neighbors
from unsupcheck.properties.kmeans.run import KMeansRun
from unsupcheck.properties.run import Undecided

_MOST_TIE_BREAKS = 32
_HIDDEN_CAP = 8  # steps: a subject that takes no max_iter may stop after about ten


class Stop(NamedTuple):
    steps: int
    before: Array  # the centers that the last assignment used
    labels: Labels
    centers: Array


def assignments(run: KMeansRun, centers: Array) -> list[Labels]:
    """Every way to break the ties. No policy for an empty cluster is standard, so that decides nothing."""
    table = kmeans.squared_distances(run.X, centers)
    nearest = table <= table.min(axis=1, keepdims=True) + LIMIT * run.u
    choices = nearest.sum(axis=1)
    if np.log(choices).sum() > np.log(_MOST_TIE_BREAKS + 1) or not nearest[choices == 1].any(axis=0).all():
        raise Undecided("too many ties, or a cluster may be empty")
    tied, options = np.flatnonzero(choices > 1), []
    for chosen in product(*(np.flatnonzero(nearest[row]) for row in tied)):
        options.append(table.argmin(axis=1))
        options[-1][tied] = chosen
    return options


def _after(run: KMeansRun, steps: int, before: Array, labels: Labels) -> tuple[Stop, bool]:
    """The step, and whether it is small enough for a stopping tolerance."""
    centers = kmeans.update(run.X, labels, before, run.w)
    J = float(run.w @ ((run.X - before[labels]) ** 2).sum(axis=1))
    small = np.abs(centers - before).max() <= run.stopping_move(J, np.bincount(labels, run.w))
    return Stop(steps, before, labels, centers), bool(small)


def stops(run: KMeansRun) -> list[Stop]:
    """Each state in which a correct loop may return, the latest first."""
    cap = run.arguments.get("max_iter", np.inf)
    centers, found = np.asarray(run.init, dtype=float), list[Stop]()
    for steps in range(1, min(cap, 300) + 1):
        options = assignments(run, centers)
        if (len(options) > 1 and steps < cap) or (cap == np.inf and steps > _HIDDEN_CAP):
            raise Undecided("the path depends on a tie, or on a cap that is not known")
        for labels in options:
            stop, small = _after(run, steps, centers, labels)
            found += [stop._replace(centers=centers)] if small else []  # it broke out before storing
            found += [stop] if small or steps == cap else []
        if (stop.centers == centers).all():
            break
        centers = stop.centers
    return found[::-1]


def same_centers(got: Array, expected: Array, unit: float) -> Evidence:
    """Equal as sets of points, since the order of clusters is free."""
    if len(got) != len(expected):
        return exactly("number of centers", len(got), len(expected))
    order = kmeans.assign(got, expected)
    return compare("centers", got, expected[order] if len(set(order)) == len(got) else expected, unit)


def _same_labels(run: KMeansRun, stop: Stop) -> Findings:
    def agree(labels: Labels, sure: Labels | slice) -> Findings:
        yield exactly("labels", first_seen(run.labels[sure]), first_seen(labels[sure]))

    near = neighbors(run.X, stop.centers)
    sure = np.flatnonzero(near.rival - near.own > LIMIT * run.u)
    readings = [agree(near.labels, sure)] if sure.size else []
    return either(*readings, *([] if run.final("assignments_at") else [agree(stop.labels, slice(None))]))


def _same_objective(run: KMeansRun, stop: Stop) -> Findings:
    def agrees(centers: Array, labels: Labels | None) -> Findings:
        own = neighbors(run.X, centers, labels).own
        unit = run.objective_change(own, run.distortion_error(float(run.w @ own)))
        yield compare("inertia", run.inertia, run.objective(own), unit)

    readings = [agrees(stop.centers, None)]
    if not run.final("assignments_at"):
        readings.append(agrees(stop.centers, stop.labels))
    if not run.final("objective_at"):
        readings.append(agrees(stop.before, stop.labels))
    return either(*readings)


def agreement(run: KMeansRun, stop: Stop) -> Iterator[Evidence]:
    if "centers" in run:
        yield same_centers(run.centers, stop.centers, run.center_error)
    if "labels" in run:
        yield from _same_labels(run, stop)
    if "inertia" in run and "centers" not in run:  # with centers, reported-distortion speaks for it
        yield from _same_objective(run, stop)


def follows_lloyd(run: KMeansRun) -> Findings:
    return either(*(agreement(run, stop) for stop in stops(run)))
