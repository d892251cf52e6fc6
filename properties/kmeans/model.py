"""One k-means result as its laws see it: quantities, premises, allowances, and the path of Lloyd's loop."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from unsupcheck.fixtures.case import Values, distinct_rows
from unsupcheck.oracle import kmeans
from unsupcheck.oracle._inputs import Array, InvalidInput, Labels
from unsupcheck.properties.common import turning
from unsupcheck.properties.conventions import Trait
from unsupcheck.properties.derived import Scored
from unsupcheck.properties.evidence import (
    LIMIT,
    Evidence,
    Findings,
    Undecided,
    choice,
    compare,
    either,
    exactly,
    first_seen,
)
from unsupcheck.properties.fields import UNCAPPED, Numbers
from unsupcheck.properties.fit import blocks, is_sparse, roundings, small_move
from unsupcheck.properties.quantity import Allowance, Quantity, Range, allowance, quantity

MODEST_FALL = 1e-3  # of J: a stopping tolerance on it is taken to be no looser
_BLOCK = 4096  # rows
_SHORTEST_MEAN = 0.1  # of some directions: a shorter one has hardly a direction itself
_MOST_TIE_BREAKS = 32
_HIDDEN_CAP = 8  # steps: a subject that takes no max_iter may stop after about ten

FLAT = Trait(
    "flat",
    'Not declared `algorithm: "bisecting"`.',
    lambda facts: facts.conventions.get("algorithm") != "bisecting",
    reason="a bisecting method assigns rows down its tree",
)
SEEDED_BY_PLUS_PLUS = Trait(
    "plus-plus",
    'Declared `seeding: "k-means++"`.',
    lambda facts: facts.conventions.get("seeding") == "k-means++",
    wanted='the declaration seeding: "k-means++"',
)


class Neighbors(NamedTuple):
    """Each row's squared distance to its own center and to the nearest other one."""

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


def _by_table(table: Array, labels: Labels | None) -> Neighbors:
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
    labels, _, rivals, _ = _by_table(table, labels)
    to_own, to_rival = X - centers[labels], X - centers[rivals]
    rival = np.einsum("ij,ij->i", to_rival, to_rival) + (0 if len(centers) > 1 else np.inf)
    return Neighbors(labels, np.einsum("ij,ij->i", to_own, to_own), rivals, rival)


def _of_sparse_rows(X: Any, centers: Array, labels: Labels | None) -> Neighbors:
    table = X.power(2).sum(axis=1)[:, None] - 2 * (X @ centers.T) + np.einsum("ij,ij->i", centers, centers)
    return _by_table(np.maximum(table, 0), labels)


def neighbors(X: Any, centers: Array, labels: Labels | None = None) -> Neighbors:
    """Without labels, each row's own center is its nearest."""
    if is_sparse(X):
        measure, centers = _of_sparse_rows, np.asfortranarray(centers)  # or each product would copy them
    elif len(X) > _BLOCK:
        measure = _by_product
    else:
        return _by_table(kmeans.squared_distances(X, centers), labels)
    parts = [
        measure(X[rows], centers, None if labels is None else labels[rows])
        for rows in blocks(X.shape[0], _BLOCK)
    ]
    return Neighbors(*map(np.concatenate, zip(*parts)))


class Stop(NamedTuple):
    """A state in which Lloyd's loop may return."""

    steps: int
    before: Array  # the centers that the last assignment used
    labels: Labels
    centers: Array


class KMeansFit(Scored):
    takes_sparse = True
    stretch = 1.0  # by which the update step can magnify a change of a mean

    def __new__(
        cls, fields: Any = None, arguments: Any = None, conventions: Any = None, *_: Any, **__: Any
    ) -> Any:
        return super().__new__(SphericalFit if conventions and is_spherical(conventions) else cls)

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
            before, centers = centers, self.updated(self.nearest(centers).labels, centers)
            if (before == centers).all():
                break
        return False

    def flaws(self) -> Iterator[str]:
        """An approximate result has no law on its centers, and an audit has no easy data to try it on."""
        if self.recorded and not self.exact and "centers" in self and self.stretch == 1:
            outside = self.reach(self.centers[self.masses > 0]) if self.masses.any() else 0
            if outside > small_move(self) + LIMIT * self.center_error:
                yield "a center that has rows lies outside the data, so it is no mean of them"

    def offending_rows(self, evidence: Evidence) -> Labels:
        """Those of a center that is off, unless wrong labels name the rows more closely."""
        if evidence.what != "centers" or self.to_centers.regret.max() > LIMIT * self.u:
            return np.zeros(0, int)
        used, off = np.flatnonzero(self.masses), evidence.ratios.max(axis=1) > LIMIT
        return np.flatnonzero(np.isin(self.partition, used[off]))

    def _tidy(self) -> None:
        """Where NaN is declared to mark an empty cluster, its center goes out of every row's reach."""
        if "centers" in self and self.conventions.get("empty_cluster") == "nan":
            empty = np.isnan(self.centers).all(axis=1, keepdims=True)
            if not empty.all():
                self.outputs["centers"] = np.where(empty, self.box[1] + 1e3 * (1 + self.radius), self.centers)

    @property
    def clusters(self) -> int:
        return len(self.centers) if "centers" in self else self.k

    @property
    def loss(self) -> float:
        """What restarts compete on."""
        return self.J

    @property
    def mostly_wrong(self) -> bool:
        return self.has("labels", "centers") and bool((self.to_centers.regret > 0).mean() > 0.5)

    @property
    def stops_early(self) -> bool:
        return self.conventions.get("early_stop", True)

    # Lloyd's two steps, on these rows.

    @cached_property
    def w(self) -> Array:
        return np.asarray(self.sample_weight, dtype=float) if "sample_weight" in self else np.ones(self.m)

    _last_assigned: tuple[bytes, Neighbors] | None = None

    def nearest(self, centers: Array) -> Neighbors:
        """The assignment step. Laws often ask for the same one in a row, so the last is kept."""
        key = np.asarray(centers, dtype=float).tobytes()
        if not self._last_assigned or self._last_assigned[0] != key:
            self._last_assigned = key, neighbors(self.X, centers)
        return self._last_assigned[1]

    def updated(self, labels: Labels, centers: Array, weights: Array | None = None) -> Array:
        """The centers after the update step."""
        w = self.w if weights is None else weights
        if not self.sparse:
            return kmeans.update(self.X, labels, centers, w)
        means = centers.copy()
        for j in np.flatnonzero(np.bincount(labels, w)):
            members = labels == j
            means[j] = w[members] @ self.X[members] / w[members].sum()
        return means

    def sure(self, near: Neighbors) -> Any:
        """The rows whose own center is the nearest by more than rounding."""
        return near.rival - near.own > LIMIT * self.u

    def may_empty(self, centers: Array) -> bool:
        """Whether some center is no row's sure choice."""
        near = self.nearest(centers)
        return not np.bincount(near.labels[self.sure(near)], minlength=len(centers)).all()

    def several_rows(self, chosen: Any) -> bool:
        rows = self.X[chosen]
        return bool(rows.shape[0] and (rows.max(axis=0) != rows.min(axis=0)).sum())

    # The result.

    @cached_property
    def to_start(self) -> Neighbors:
        return self.nearest(self.init)

    @cached_property
    def to_centers(self) -> Neighbors:
        return (
            neighbors(self.X, self.centers, self.labels) if "labels" in self else self.nearest(self.centers)
        )

    @property
    def partition(self) -> Labels:
        return self.labels if "labels" in self else self.to_centers.labels

    @cached_property
    def masses(self) -> Array:
        return np.bincount(self.partition, self.w, minlength=self.clusters).astype(float)

    @cached_property
    def means(self) -> Array:
        """The mean of each cluster; out of every row's reach for an empty one."""
        nowhere = self.box[1] + 4 * self.radius + self.magnitude + 1
        return self.updated(self.partition, np.full((self.clusters, self.d), nowhere))

    @cached_property
    def to_means(self) -> Neighbors:
        return neighbors(self.X, self.means, self.partition)

    @property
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
    def J_at_start(self) -> float:
        return float(self.w @ self.to_start.own)

    @property
    def placed_centers(self) -> Array:
        """Without those of empty clusters, if the subject has declared where these go."""
        return self.centers[self.masses > 0] if "empty_cluster" in self.conventions else self.centers

    @property
    def rescaled(self) -> bool:
        return self.unsquared or self.conventions.get("objective") == "mean"

    @property
    def unsquared(self) -> bool:
        return self.conventions.get("distance") == "unsquared"

    def objective(self, squared: Array) -> float:
        """The rows' squared distances as this subject would report them."""
        total = self.w @ (np.sqrt(squared) if self.unsquared else squared)
        return float(total / self.w.sum() if self.conventions.get("objective") == "mean" else total)

    # Rounding errors, and the quantities that carry them.

    @cached_property
    def u(self) -> float:
        """Of a squared distance from a row to a center."""
        if not self.sparse:
            return self.squared_distance_error(self.reach(self.init) if "init" in self else 0)
        # A center is dense, so its own square is a long sum.
        longest = (self.centers**2).sum(axis=1).max() if "centers" in self else self.magnitude**2
        return self.squared_distance_error() + self.eps * roundings(self.d) * min(longest, self.magnitude**2)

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
        return np.ptp(np.vstack([*self.box, *([self.init] if "init" in self else [])]), axis=0)

    def _distortion_error(self, J: float) -> float:
        total, M = self.w.sum(), self.magnitude
        centered = (
            self.eps * ((self.terms + self.d) * J + M * np.sqrt(total * J)) + total * self.center_error**2
        )
        return centered + (total * self.u if self.raw else 0)

    def as_means(self, points: Array) -> Quantity:
        """Centers, each of whose columns has its own error."""
        return Quantity(points, self.column_errors)

    def as_running_means(self, points: Array) -> Quantity:
        """Means that are rounded anew with each chunk."""
        return Quantity(points, len(self.chunks) * self.column_errors)

    def as_points(self, points: Array) -> Quantity:
        """Centers whose columns may have been mixed, so that each has the error of the whole."""
        return Quantity(points, self.center_error, self.magnitude)

    @property
    def turned_centers(self) -> Quantity:
        """Turning and stretching them at most doubles their error."""
        return Quantity(turning(self.X).of(self.centers), 2 * self.center_error)

    def as_J(self, J: Any, assigned_by: Sequence["KMeansFit"] = ()) -> Quantity:
        """A sum of squares. The fits that assigned its rows may each have tipped a near tie either way."""
        ties = self.w.sum() * max((fit.u for fit in assigned_by), default=0)
        return Quantity(J, self._distortion_error(np.max(J)) + ties)

    def like_its_J(self, inertia: float) -> Quantity:
        """A sum that is rounded no worse than this fit's J."""
        return Quantity(inertia, self._distortion_error(self.J))

    def as_inertia(self, inertia: float, squared: Array) -> Quantity:
        """With what the rounding of these squared distances' sum comes to, as this subject reports it."""
        error = self._distortion_error(float(self.w @ squared))
        if self.rescaled:
            error = self.objective(squared + error / self.w.sum()) - self.objective(squared)
        return Quantity(inertia, error)

    def on_new_rows(self, squared: Array) -> Quantity:
        """Squared distances from the rows of X_new, which may lie outside the data."""
        return Quantity(squared, max(self.u, self.squared_distance_error(self.reach(self.X_new))))

    def distance_readings(self) -> list[Quantity]:
        """What the reported distances may be."""
        return [self._new_squares().sqrt()]

    def score_terms(self) -> list[Quantity]:
        """What a score may add up: each new row's squared distance to its nearest center."""
        squares = self._new_squares()
        nearest = replace(squares, value=squares.value.min(axis=1))
        return [nearest.sqrt(), nearest] if self.unsquared else [nearest]

    def _new_squares(self) -> Quantity:
        u = max(self.u, self.squared_distance_error(max(self.reach(self.X_new), self.reach(self.centers))))
        return Quantity(kmeans.squared_distances(self.X_new, self.centers), u)

    def on_its_start(self, centers: Array) -> Any:
        """Which of the centers are, to within rounding, where one of them started."""
        start = self.init[kmeans.assign(centers, self.init)]
        return (np.abs(centers - start) <= LIMIT * self.column_errors).all(axis=1)

    @property
    def mislabeled(self) -> int:
        """The rows that are nearer to another center than to their own, by more than rounding."""
        return int((self.fitted.regret > LIMIT * self.u).sum())

    @property
    def unlabeled_means(self) -> int:
        """The centers that no row is labeled with, though each is the mean of several rows nearest to it."""
        nearest = self.nearest(self.centers).labels
        off = np.abs(self.updated(nearest, self.centers) - self.centers).max(axis=1)
        empty = np.flatnonzero((self.masses == 0) & (off <= LIMIT * self.center_error))
        return sum(self.several_rows(nearest == j) for j in empty)

    # Where a correct loop may stop.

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
        if self.sparse or self.k * self.d < 4:
            return False
        own, rival = np.sqrt(self.to_means.own.max()), np.sqrt(self.to_means.rival.min())
        if rival - own <= 2 * own or (rival - own) * self.w.min() / self.w.sum() <= move:
            return False
        starts: Any = np.vstack([self.X, self.init]) if "init" in self else self.X
        return bool(kmeans.squared_distances(starts, self.means).min(axis=0).max() > move**2)

    @cached_property
    def stops(self) -> list[Stop]:
        """Each state in which a correct loop may return from the given start, the latest first."""
        cap = self.arguments.get("max_iter", np.inf)
        centers, found, before = np.asarray(self.init, dtype=float), list[Stop](), np.zeros(0, int)
        for steps in range(1, min(cap, 300) + 1):
            options = self._assignments(centers)
            if (len(options) > 1 and steps < cap) or (cap == np.inf and steps > _HIDDEN_CAP):
                raise Undecided("the path depends on a tie, or on a cap that is not known")
            for labels, own in options:
                moved = centers.copy() if np.array_equal(labels, before) else self.updated(labels, centers)
                small = self.stopping_move(float(self.w @ own), np.bincount(labels, self.w))
                if np.abs(moved - centers).max() <= small:  # it may also break out before it stores them
                    found += [Stop(steps, centers, labels, centers), Stop(steps, centers, labels, moved)]
                elif steps == cap:
                    found.append(Stop(steps, centers, labels, moved))
            if (moved == centers).all():
                break
            centers, before = moved, labels
        return found[::-1]

    def _assignments(self, centers: Array) -> list[tuple[Labels, Array]]:
        """The labels and squared distances for every way to break the ties.

        No policy for an empty cluster is standard, so that decides nothing.
        """
        near = self.nearest(centers)
        if self.may_empty(centers):
            raise Undecided("too many ties, or a cluster may be empty")
        tied = np.flatnonzero(~self.sure(near))
        if not tied.size:
            return [(near.labels, near.own)]
        table = kmeans.squared_distances(self.X[tied], centers)
        nearest = table <= table.min(axis=1, keepdims=True) + LIMIT * self.u
        if np.log(nearest.sum(axis=1)).sum() > np.log(_MOST_TIE_BREAKS + 1):
            raise Undecided("too many ties, or a cluster may be empty")
        options = []
        for chosen in product(*map(np.flatnonzero, nearest)):
            labels, own = near.labels.copy(), near.own.copy()
            labels[tied], own[tied] = chosen, table[np.arange(len(tied)), chosen]
            options.append((labels, own))
        return options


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
    """Between directions, the nearest by cosine is the nearest by Euclidean distance.

    So this holds the rows, the start and the centers at length 1, and most laws apply as they are.
    """

    stretch = 1 / _SHORTEST_MEAN

    def __init__(self, fields: Mapping[str, Numbers], arguments: Values, *others: Any, raw: bool) -> None:
        super().__init__(fields, arguments, *others, raw=True)  # cosines are expanded squares
        if self.sparse:
            raise Undecided("spherical k-means is judged on dense rows only")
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

    def distance_readings(self) -> list[Quantity]:
        return [Quantity(self._new_squares().value / 2, self.u), *super().distance_readings()]


# Premises.


def converged(fit: KMeansFit) -> bool:
    """The loop was left to converge."""
    return fit.uncapped


def given_new_rows(fit: KMeansFit) -> bool:
    """The call has new rows."""
    return "X_new" in fit


def unweighted(fit: KMeansFit) -> bool:
    """The rows have no weights."""
    return bool((fit.w == 1).all())


def no_empty_cluster(fit: KMeansFit) -> bool:
    """No cluster is empty."""
    return bool(fit.masses.all())


def finite_centers(fit: KMeansFit) -> bool:
    """No center is NaN."""
    return bool(np.isfinite(fit.as_returned("centers")).all())


def centers_are_known(fit: KMeansFit) -> bool:
    """The centers are returned, or the labels leave no doubt about them."""
    return "centers" in fit or bool(
        fit.uncapped and fit.masses.all() and fit.to_means.lead.min() > 2 * fit.last_step
    )


def shows_J(fit: KMeansFit) -> bool:
    """The outputs determine J. A sum of unsquared distances alone does not."""
    return "centers" in fit or "labels" in fit or not fit.unsquared


def groups_can_be_told(fit: KMeansFit) -> bool:
    """The outputs say which groups were found. The inertia alone says so only of two."""
    return "centers" in fit or "labels" in fit or fit.k <= 2


def start_fills_all(fit: KMeansFit) -> bool:
    """The start leaves no cluster empty. No policy for an empty one is standard."""
    return "init" not in fit or not fit.may_empty(fit.init)


def next_start_fills_all(first: KMeansFit, second: KMeansFit) -> bool:
    """The second call's start leaves no cluster empty."""
    return start_fills_all(second)


def start_near_far_groups(fit: KMeansFit) -> bool:
    """Each center starts near a group of its own, and the groups lie far apart."""
    near = fit.to_start
    return bool(np.bincount(near.labels, fit.w, fit.k).all() and near.rival.min() > 25 * near.own.max())


def one_right_result(first: KMeansFit, second: KMeansFit) -> bool:
    """Ties and stopping tolerances leave each call one right result."""
    return _one_end(first) and _one_end(second)


def _one_end(fit: KMeansFit) -> bool:
    end = fit.stops[0].centers
    same = all((stop.centers == end).all() for stop in fit.stops)
    return same and not fit.may_empty(end) and fit.sure(fit.nearest(end)).all()


# Allowances.


@allowance
def moved_centers(near: Neighbors, move: float) -> Array:
    """The labels may be those of centers that have moved since: the own one away, and its rival nearer."""
    return near.own - np.maximum(np.sqrt(near.own) - 2 * move, 0) ** 2


@allowance
def an_untaken_step(fit: KMeansFit) -> Array:
    """A stopping tolerance leaves each center in use short of its mean, by so much in each column.

    A start that stays may lie anywhere in a narrow column. But a job that was worth saving has moved on from
    its start. Its centers are then means, which a step shifts by about the same share of the clusters' width
    in every column.
    """
    by_its_mass = np.sqrt(MODEST_FALL * fit.J / fit.masses[fit.masses > 0, None])
    step = np.minimum(fit.last_step, np.maximum(small_move(fit), by_its_mass))
    width = np.sqrt(fit.J / fit.w.sum())
    share = np.minimum(step / width, 1) if fit.recorded and width else 1
    return np.minimum(step, share * fit.extent)


@allowance
def unsure_rows(fit: KMeansFit) -> Array:
    """The last update may have counted some rows elsewhere: those close to a border, and one that was lent
    to an empty cluster. They pull on each center in use by so much in each column."""
    near, used, step = fit.fitted, fit.masses > 0, fit.last_step
    unsure = (near.lead <= 2 * step) | ~fit.sure(near)
    pull = fit.w[unsure] @ (np.sqrt(near.own[unsure]) + 2 * step)
    lent = 0 if used.all() else fit.w.max()
    in_all = pull + lent * np.sqrt(near.own.max())
    return (
        np.minimum(in_all, (fit.w[unsure].sum() + lent) * fit.extent) / fit.masses[used, None] * fit.stretch
    )


@allowance
def a_last_step(fit: KMeansFit) -> float:
    """The inertia of a converged loop may be from the other side of its last, small step."""
    own = fit.fitted.own
    return fit.objective((np.sqrt(own) + 2 * fit.last_step) ** 2) - fit.objective(own)


@allowance
def an_earlier_step() -> Range:
    """J before the last step is no lower, and nothing bounds how much higher it is."""
    return Range(under=0, over=np.inf)


@allowance
def a_nudged_copy(fit: KMeansFit) -> float:
    """An empty cluster may restart as a slightly moved copy of another."""
    return 0.01 * fit.magnitude


# Comparisons that several laws make.


def nearest_labels(fit: KMeansFit, near: Neighbors, move: float = 0.0) -> Evidence:
    """Each row's center is its nearest, had the centers been up to `move` away."""
    exact = choice("labels", near.labels, near.rivals, Quantity(near.regret, fit.u))
    if exact.ratio <= LIMIT or not move:
        return exact
    worst = (2 * fit.radius) ** 2 if move < fit.radius else 0  # so long a move could explain any label
    regret = Quantity(near.regret, fit.u, worst)
    return choice("labels", near.labels, near.rivals, regret, allow=moved_centers(near, move))


def nearest_to_means(fit: KMeansFit) -> Findings:
    """The same against the labels' means, unless one row that a last small step moved explains a miss."""
    nearest = nearest_labels(fit, fit.to_means, fit.last_step)
    if nearest.ratio <= LIMIT or fit.m > 1000 or not _one_row_ago(fit):
        yield nearest


def _one_row_ago(fit: KMeansFit) -> bool:
    for row in np.argsort(fit.to_means.lead)[:50]:
        without = np.where(np.arange(fit.m) == row, 0, fit.w)
        near = neighbors(fit.X, fit.updated(fit.labels, fit.means, without), fit.labels)
        on_a_border = abs(near.lead[row]) <= 2 * fit.last_step
        if on_a_border and nearest_labels(fit, near, fit.last_step).ratio <= LIMIT:
            return True
    return False


def centers_near_means(fit: KMeansFit, allow: Allowance) -> Findings:
    """Those in use. An allowance decides nothing once it is as wide as the data in every column."""
    used = fit.masses > 0
    means = Quantity(fit.means[used], fit.column_errors, fit.extent)
    # A constant column has no extent, so that is no scale for how far off a center is.
    yield replace(compare("centers", fit.centers[used], means, allow=allow), sizes=None)


def same_centers(got: Any, expected: Quantity) -> Evidence:
    """Equal as sets of points, since the order of clusters is free."""
    points, count = quantity(got).value, len(expected.value)
    if len(points) != count:
        return exactly("number of centers", len(points), count)
    order = kmeans.assign(points, expected.value)
    matched = expected.value[order] if len(set(order)) == count else expected.value
    return compare("centers", got, Quantity(matched, expected.error))


def same_partition(got: Labels, expected: Labels) -> Evidence:
    """Equal but for the clusters' names, which mostly agree as well."""
    if (got != expected).any():
        got, expected = first_seen(got), first_seen(expected)
    return exactly("labels", got, expected)


def agreement(fit: KMeansFit, stop: Stop) -> Findings:
    """The outputs are those of a loop that returned in this state."""
    if "centers" in fit:
        yield same_centers(fit.centers, fit.as_means(stop.centers))
    if "labels" in fit:
        near = fit.nearest(stop.centers)
        sure = fit.sure(near)
        readings = [[same_partition(fit.labels[sure], near.labels[sure])]] if sure.any() else []
        if not fit.assignments_are_final:
            readings.append([same_partition(fit.labels, stop.labels)])
        yield from either(*readings)
    if "inertia" in fit and "centers" not in fit:  # with centers, reported-distortion speaks for it
        squares = [fit.nearest(stop.centers).own]
        if not fit.assignments_are_final:
            squares.append(neighbors(fit.X, stop.centers, stop.labels).own)
        if not fit.objective_is_final:
            squares.append(neighbors(fit.X, stop.before, stop.labels).own)
        yield from either(
            *([compare("inertia", fit.inertia, fit.as_inertia(fit.objective(d2), d2))] for d2 in squares)
        )
