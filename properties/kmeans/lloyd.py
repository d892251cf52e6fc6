"""Where Lloyd's loop may stop from a given start, and how a result is held against those places."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from unsupcheck.oracle import kmeans
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.evidence import (
    LIMIT,
    Evidence,
    Findings,
    Undecided,
    compare,
    either,
    exactly,
    first_seen,
)
from unsupcheck.properties.kmeans.neighbors import neighbors
from unsupcheck.properties.kmeans.observation import KMeansFit

_MOST_TIE_BREAKS = 32
_HIDDEN_CAP = 8  # steps: a subject that takes no max_iter may stop after about ten


class Stop(NamedTuple):
    steps: int
    before: Array  # the centers that the last assignment used
    labels: Labels
    centers: Array


def assignments(fit: KMeansFit, centers: Array) -> list[Labels]:
    """Every way to break the ties. No policy for an empty cluster is standard, so that decides nothing."""
    table = kmeans.squared_distances(fit.X, centers)
    nearest = table <= table.min(axis=1, keepdims=True) + LIMIT * fit.u
    choices = nearest.sum(axis=1)
    if np.log(choices).sum() > np.log(_MOST_TIE_BREAKS + 1) or not nearest[choices == 1].any(axis=0).all():
        raise Undecided("too many ties, or a cluster may be empty")
    tied, options = np.flatnonzero(choices > 1), []
    for chosen in product(*(np.flatnonzero(nearest[row]) for row in tied)):
        options.append(table.argmin(axis=1))
        options[-1][tied] = chosen
    return options


def _after(fit: KMeansFit, steps: int, before: Array, labels: Labels) -> tuple[Stop, bool]:
    """The step, and whether it is small enough for a stopping tolerance."""
    centers = fit.updated(labels, before)
    J = float(fit.w @ ((fit.X - before[labels]) ** 2).sum(axis=1))
    small = np.abs(centers - before).max() <= fit.stopping_move(J, np.bincount(labels, fit.w))
    return Stop(steps, before, labels, centers), bool(small)


def stops(fit: KMeansFit) -> list[Stop]:
    """Each state in which a correct loop may return, the latest first."""
    cap = fit.arguments.get("max_iter", np.inf)
    centers, found = np.asarray(fit.init, dtype=float), list[Stop]()
    for steps in range(1, min(cap, 300) + 1):
        options = assignments(fit, centers)
        if (len(options) > 1 and steps < cap) or (cap == np.inf and steps > _HIDDEN_CAP):
            raise Undecided("the path depends on a tie, or on a cap that is not known")
        for labels in options:
            stop, small = _after(fit, steps, centers, labels)
            found += [stop._replace(centers=centers)] if small else []  # it broke out before storing
            found += [stop] if small or steps == cap else []
        if (stop.centers == centers).all():
            break
        centers = stop.centers
    return found[::-1]


def same_centers(got: Array, expected: Array, unit: Array | float) -> Evidence:
    """Equal as sets of points, since the order of clusters is free."""
    if len(got) != len(expected):
        return exactly("number of centers", len(got), len(expected))
    order = kmeans.assign(got, expected)
    return compare("centers", got, expected[order] if len(set(order)) == len(got) else expected, unit)


def _same_labels(fit: KMeansFit, stop: Stop) -> Findings:
    def agree(labels: Labels, sure: Labels | slice) -> Findings:
        yield exactly("labels", first_seen(fit.labels[sure]), first_seen(labels[sure]))

    near = neighbors(fit.X, stop.centers)
    sure = np.flatnonzero(near.rival - near.own > LIMIT * fit.u)
    readings = [agree(near.labels, sure)] if sure.size else []
    return either(*readings, *([] if fit.assignments_are_final else [agree(stop.labels, slice(None))]))


def _same_objective(fit: KMeansFit, stop: Stop) -> Findings:
    def agrees(centers: Array, labels: Labels | None) -> Findings:
        own = neighbors(fit.X, centers, labels).own
        unit = fit.objective_error(own)
        yield compare("inertia", fit.inertia, fit.objective(own), unit)

    readings = [agrees(stop.centers, None)]
    if not fit.assignments_are_final:
        readings.append(agrees(stop.centers, stop.labels))
    if not fit.objective_is_final:
        readings.append(agrees(stop.before, stop.labels))
    return either(*readings)


def agreement(fit: KMeansFit, stop: Stop) -> Iterator[Evidence]:
    if "centers" in fit:
        yield same_centers(fit.centers, stop.centers, fit.column_errors)
    if "labels" in fit:
        yield from _same_labels(fit, stop)
    if "inertia" in fit and "centers" not in fit:  # with centers, reported-distortion speaks for it
        yield from _same_objective(fit, stop)


def follows_lloyd(fit: KMeansFit) -> Findings:
    return either(*(agreement(fit, stop) for stop in stops(fit)))
