"""What the laws of k-means share: one result, with its error units."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from unsupcheck.fixtures.case import Values, distinct_rows
from unsupcheck.oracle import kmeans
from unsupcheck.oracle._inputs import Array, InvalidInput, Labels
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
from unsupcheck.properties.fields import UNCAPPED, Numbers
from unsupcheck.properties.fit import Observation, OnSparseRows, blocks, roundings, small_move
from unsupcheck.properties.quantity import Range

# ---- Each row's squared distance to its own center and to the nearest other one, at any size.

_BLOCK = 4096


class Neighbors(NamedTuple):
    labels: Labels
    own: Array
    rivals: Labels
    rival: Array  # infinite when there is one center

    @property
    def regret(self) -> Array:
        return np.maximum(self.own - self.rival, 0)

    @property
    def lead(self) -> Array:
        """How much nearer the own center is, as a distance."""
        return np.sqrt(self.rival) - np.sqrt(self.own)


def by_table(table: Array, labels: Labels | None) -> Neighbors:
    rows = np.arange(len(table))
    labels = table.argmin(axis=1) if labels is None else labels
    own = table[rows, labels]
    table[rows, labels] = np.inf
    rivals = table.argmin(axis=1)
    return Neighbors(labels, own, rivals, table[rows, rivals])


def _by_product(X: Array, centers: Array, labels: Labels | None) -> Neighbors:
    """A matrix product finds the rival, and differences then measure it.

    About a row of the data the product is off by one unit of the centered budget at most, so a rival that
    it misses is nearer than the one found by a thirtieth of the limit, in the subject's favor.
    """
    shifted = centers - X[0]
    table = (X - X[0]) @ (-2 * shifted.T)
    table += (shifted**2).sum(axis=1)
    labels, _, rivals, _ = by_table(table, labels)
    to_own, to_rival = X - centers[labels], X - centers[rivals]
    rival = np.einsum("ij,ij->i", to_rival, to_rival) + (0 if len(centers) > 1 else np.inf)
    return Neighbors(labels, np.einsum("ij,ij->i", to_own, to_own), rivals, rival)


def neighbors(X: Array, centers: Array, labels: Labels | None = None) -> Neighbors:
    """Without labels, each row's own center is its nearest."""
    if len(X) <= _BLOCK:
        return by_table(kmeans.squared_distances(X, centers), labels)
    parts = [
        _by_product(X[rows], centers, None if labels is None else labels[rows])
        for rows in blocks(len(X), _BLOCK)
    ]
    return Neighbors(*map(np.concatenate, zip(*parts)))


# ---- One k-means call, and what its laws share.

MODEST_FALL = 1e-3  # of J: a stopping tolerance on it is taken to be no looser


class KMeansFit(Observation):
    stretch = 1.0  # by which the update step can magnify a change of a mean

    def excuse(self) -> str | None:
        if "chunks" in self and self.chunks[0] < self.k:
            return "a first chunk of fewer than k rows"
        if self.k > distinct_rows(self.X):
            return "k above the distinct rows"
        return "a start that empties a cluster" if "init" in self and self._start_may_empty() else None

    def _start_may_empty(self) -> bool:
        """At once, or at a later step of Lloyd's loop."""
        centers = np.asarray(self.init, dtype=float)
        for _ in range(min(self.arguments.get("max_iter", UNCAPPED), UNCAPPED)):
            if self.may_empty(centers):
                return True
            before, centers = centers, self.updated(self.neighbors(centers).labels, centers)
            if (before == centers).all():
                break
        return False

    def flaws(self) -> Iterator[str]:
        """An approximate result has no law on its centers, and an audit has no easy data to try it on."""
        if self.recorded and not self.exact and "centers" in self and self.stretch == 1:
            outside = self.reach(self.centers[self.masses > 0]) if self.masses.any() else 0
            if outside > small_move(self) + LIMIT * self.center_error:
                yield "a center that has rows lies outside the data, so it is no mean of them"

    def neighbors(self, centers: Array, labels: Labels | None = None) -> Neighbors:
        return neighbors(self.X, centers, labels)

    def several_rows(self, chosen: Any) -> bool:
        return distinct_rows(self.X[chosen]) > 1

    def offending_rows(self, evidence: Evidence) -> Labels:
        """Those of a center that is off, unless wrong labels name the rows more closely."""
        if evidence.what != "centers" or self.to_centers.regret.max() > LIMIT * self.u:
            return np.zeros(0, int)
        used, off = np.flatnonzero(self.masses), evidence.ratios.max(axis=1) > LIMIT
        return np.flatnonzero(np.isin(self.partition, used[off]))

    def updated(self, labels: Labels, centers: Array, weights: Array | None = None) -> Array:
        """The centers after the update step."""
        return kmeans.update(self.X, labels, centers, self.w if weights is None else weights)

    def distance_readings(self, squared: Array) -> list[tuple[Array, Array]]:
        """What the reported distances may be, with their errors."""
        u = max(self.u, self.squared_distance_error(max(self.reach(self.X_new), self.reach(self.centers))))
        return [(np.sqrt(squared), u / np.maximum(np.sqrt(squared), np.sqrt(u)))]

    def may_empty(self, centers: Array) -> bool:
        """Whether some center is no row's sure choice."""
        near = neighbors(self.X, centers)
        return len(set(near.labels[near.rival - near.own > LIMIT * self.u])) < len(centers)

    def _tidy(self) -> None:
        """Where NaN is declared to mark an empty cluster, its center goes out of every row's reach."""
        if "centers" in self and self.conventions.get("empty_cluster") == "nan":
            empty = np.isnan(self.centers).all(axis=1, keepdims=True)
            if not empty.all():
                self.outputs["centers"] = np.where(empty, self.box[1] + 1e3 * (1 + self.radius), self.centers)

    @property
    def placed_centers(self) -> Array:
        """Without those of empty clusters, if the subject has declared where these go."""
        return self.centers[self.masses > 0] if "empty_cluster" in self.conventions else self.centers

    @property
    def stops_early(self) -> bool:
        return self.conventions.get("early_stop", True)

    @property
    def clusters(self) -> int:
        return len(self.centers) if "centers" in self else self.k

    @cached_property
    def w(self) -> Array:
        return np.asarray(self.arguments.get("sample_weight", np.ones(self.m)), dtype=float)

    @cached_property
    def u(self) -> float:
        return self.squared_distance_error(self.reach(self.init) if "init" in self else 0)

    @cached_property
    def center_error(self) -> float:
        return self.eps * (self.terms + 2) * self.magnitude

    @cached_property
    def column_errors(self) -> Array:
        """Of a center, in each column: a mean takes nothing from the other columns."""
        start = np.abs(self.init).max(axis=0) if "init" in self else 0
        return self.eps * (self.terms + 2) * np.maximum(self.top, start)

    @cached_property
    def extent(self) -> Array:
        """How far apart two centers can lie, in each column."""
        places = np.vstack([*self.box, *([self.init] if "init" in self else [])])
        return np.ptp(places, axis=0)

    def distortion_error(self, J: float) -> float:
        total, M = self.w.sum(), self.magnitude
        centered = (
            self.eps * ((self.terms + self.d) * J + M * np.sqrt(total * J)) + total * self.center_error**2
        )
        return centered + (total * self.u if self.raw else 0)

    def objective(self, squared: Array) -> float:
        """The rows' squared distances as this subject would report them."""
        total = self.w @ (np.sqrt(squared) if self.conventions.get("distance") == "unsquared" else squared)
        return float(total / self.w.sum() if self.conventions.get("objective") == "mean" else total)

    def objective_error(self, squared: Array) -> float:
        """What the rounding of J comes to in the reported objective."""
        error = self.distortion_error(float(self.w @ squared))
        share = error / self.w.sum()
        return self.objective(squared + share) - self.objective(squared) if self.rescaled else error

    @property
    def rescaled(self) -> bool:
        return self.conventions.get("distance") == "unsquared" or self.conventions.get("objective") == "mean"

    @property
    def shows_J(self) -> bool:
        """A sum of unsquared distances alone does not tell it."""
        return "centers" in self or "labels" in self or self.conventions.get("distance") != "unsquared"

    def inertia_readings(self) -> Iterator[tuple[Array, float | Range]]:
        """The squared distances that the reported inertia may stand for, each with its allowance."""
        own, nearest = self.fitted.own, np.minimum(self.fitted.own, self.fitted.rival)
        if "centers" in self and self.objective_is_final:
            yield own, 0.0
            if not self.assignments_are_final:
                yield nearest, 0.0
        elif self.uncapped and self.masses.all() and self.exact:
            yield own, self.objective((np.sqrt(own) + 2 * self.last_step) ** 2) - self.objective(own)
        elif "centers" in self and not self.rescaled and self.masses.all():
            yield nearest, Range(under=0, over=np.inf)  # J before the last step is no lower

    @cached_property
    def to_centers(self) -> Neighbors:
        return self.neighbors(self.centers, self.outputs.get("labels"))

    @property
    def partition(self) -> Labels:
        return self.labels if "labels" in self else self.to_centers.labels

    @cached_property
    def masses(self) -> Array:
        return np.bincount(self.partition, self.w, minlength=self.clusters).astype(float)

    @cached_property
    def means(self) -> Array:
        """The mean of each cluster; out of every row's reach for an empty one."""
        nowhere = np.tile(self.box[1] + 4 * self.radius + self.magnitude + 1, (self.clusters, 1))
        return self.updated(self.partition, nowhere)

    @cached_property
    def to_means(self) -> Neighbors:
        return self.neighbors(self.means, self.partition)

    @cached_property
    def fitted(self) -> Neighbors:
        """The rows against the returned centers or, without them, the means of the labels."""
        return self.to_centers if "centers" in self else self.to_means

    @cached_property
    def J(self) -> float:
        """The distortion of the result, recomputed where the outputs allow."""
        if "centers" in self:
            return float(self.w @ np.minimum(self.to_centers.own, self.to_centers.rival))
        if "labels" in self:
            return float(self.w @ self.to_means.own)
        return float(self.inertia * (self.w.sum() if self.conventions.get("objective") == "mean" else 1))

    @property
    def loss(self) -> float:
        """What restarts compete on."""
        return self.J

    @property
    def mostly_wrong(self) -> bool:
        return self.has("labels", "centers") and bool((self.to_centers.regret > 0).mean() > 0.5)

    def stopping_move(self, J: float, masses: Any) -> float:
        """The largest last step under a tolerance on the centers, or on J, which falls by N |move|^2."""
        return max(small_move(self), np.sqrt(MODEST_FALL * J / masses[masses > 0].min()))

    @cached_property
    def last_step(self) -> float:
        """The last step that a stopping tolerance may have left untaken: 0 where no step is that small."""
        move = self.stopping_move(float(self.w @ self.fitted.own), self.masses)
        return 0.0 if self.masses.all() and self.m <= 50 and self._clear_cut(move) else move

    def _clear_cut(self, move: float) -> bool:
        """Any other partition, any row and the start are all more than `move` from these means.

        A random start falls that near in four or more coordinates less than once in a million.
        """
        own, rival = np.sqrt(self.to_means.own), np.sqrt(self.to_means.rival)
        gap = rival.min() - own.max()
        starts: Any = np.vstack([self.X, self.init]) if "init" in self else self.X
        return bool(
            self.k * self.d >= 4
            and gap > 2 * own.max()
            and gap * self.w.min() / self.w.sum() > move
            and kmeans.squared_distances(starts, self.means).min(axis=0).max() > move**2
        )


# ---- Spherical k-means. Between directions, the nearest by cosine is the nearest by Euclidean distance.
#
# So its observation holds the rows, the start and the centers at length 1, and most laws apply as they are.

_SHORTEST_MEAN = 0.1  # a shorter one has hardly a direction


def is_spherical(conventions: Mapping[str, Any]) -> bool:
    return conventions.get("distance") == "cosine"


def suiting(values: Values, conventions: Values) -> Values:
    """A start has length 1. Planted groups get a further column, so that they differ in direction."""
    if not is_spherical(conventions):
        return values
    if (X := values["X"]).ndim == 3:
        flat = X - X.mean(axis=1, keepdims=True)
        lifted = np.pad(flat, ((0, 0), (0, 0), (0, 1)), constant_values=np.abs(flat).max())
        return values | {"X": lifted * (1 + np.arange(X.shape[1]) % 3)[:, None] / np.abs(flat).max()}
    with suppress(InvalidInput, KeyError):
        return values | {"init": kmeans.directions(values["init"]).astype(values["init"].dtype)}
    return values


class SphericalFit(KMeansFit):
    stretch = 1 / _SHORTEST_MEAN

    def __init__(self, fields: Mapping[str, Numbers], arguments: Values, *others: Any, raw: bool) -> None:
        super().__init__(fields, arguments, *others, raw=True)  # cosines are expanded squares
        self.lengths_of_rows = np.linalg.norm(self.X, axis=1, keepdims=True)
        for name in {"X", "init", "X_new"} & arguments.keys():
            try:
                setattr(self, name, kmeans.directions(np.asarray(arguments[name], dtype=float)))
            except InvalidInput as error:
                raise Undecided(str(error)) from None

    def excuse(self) -> str | None:
        if self.k > distinct_rows(self.X.round(5)) or self.d == 1:
            return "k above the distinct directions, or one column"
        return super().excuse()

    def undefined(self) -> bool:
        """Opposite rows can have a mean of 0."""
        return bool((self.X[:200] @ self.X[:200].T).min() < -0.999)

    def _tidy(self) -> None:
        if "inertia" in self and self.conventions.get("cosine_objective", "1-cos") == "1-cos":
            self.outputs["inertia"] = 2 * self.inertia
        if "centers" in self:
            lengths = np.linalg.norm(self.centers, axis=1, keepdims=True)
            if not lengths.all():
                raise Undecided("a center of zeros has no direction")
            self.outputs["centers"] = self.centers / lengths
        super()._tidy()

    @property
    def center_error(self) -> float:
        return self.eps * (self.terms + self.d + 2) * self.stretch

    @property
    def column_errors(self) -> Array:
        """Bringing a mean to length 1 mixes the columns."""
        return np.full(self.d, self.center_error)

    @property
    def extent(self) -> Array:
        return np.full(self.d, 2.0)

    def updated(self, labels: Labels, centers: Array, weights: Array | None = None) -> Array:
        means, used = super().updated(labels, centers, weights), np.unique(labels)
        lengths = np.linalg.norm(means[used], axis=1, keepdims=True)
        if lengths.min() < _SHORTEST_MEAN:
            raise Undecided("the rows of a cluster point in all directions")
        means[used] /= lengths
        return means

    def distance_readings(self, squared: Array) -> list[tuple[Array, Array]]:
        return [(squared / 2, np.array(self.u)), *super().distance_readings(squared)]


def observation(
    fields: Mapping[str, Numbers],
    arguments: Values,
    conventions: Values,
    controls: frozenset[str],
    *,
    raw: bool,
) -> KMeansFit:
    kind = SphericalFit if is_spherical(conventions) else KMeansFit
    return kind(fields, arguments, conventions, controls, raw=raw)


# ---- k-means on sparse rows.


class SparseKMeansFit(OnSparseRows, KMeansFit):
    def _tidy(self) -> None:
        if is_spherical(self.conventions):
            raise Undecided("spherical k-means is judged on dense rows only")
        super()._tidy()

    def neighbors(self, centers: Array, labels: Labels | None = None) -> Neighbors:
        columns, squares, parts = np.ascontiguousarray(centers.T), (centers**2).sum(axis=1), []
        for rows in blocks(self.m, 4096):
            table = self.squared_lengths[rows, None] - 2 * (self.X[rows] @ columns) + squares
            parts.append(by_table(np.maximum(table, 0), None if labels is None else labels[rows]))
        return Neighbors(*map(np.concatenate, zip(*parts)))

    def updated(self, labels: Labels, centers: Array, weights: Array | None = None) -> Array:
        w, means = self.w if weights is None else weights, centers.copy()
        for j in np.flatnonzero(np.bincount(labels, w)):
            members = labels == j
            means[j] = w[members] @ self.X[members] / w[members].sum()
        return means

    def several_rows(self, chosen: Any) -> bool:
        rows = self.X[chosen]
        return bool(rows.shape[0] and (rows.max(axis=0) != rows.min(axis=0)).sum())

    @cached_property
    def u(self) -> float:
        """A center is dense, so its own square is a long sum."""
        longest = (self.centers**2).sum(axis=1).max() if "centers" in self else self.magnitude**2
        return self.squared_distance_error() + self.eps * roundings(self.d) * min(longest, self.magnitude**2)

    def _clear_cut(self, move: float) -> bool:
        return False  # which only leaves a stopping tolerance its usual room


# ---- Where Lloyd's loop may stop from a given start, and how a result is held against those places.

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
