"""One k-means call, and what its laws share."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import distinct_rows
from unsupcheck.oracle import kmeans
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.allowances import small_move
from unsupcheck.properties.common_fields import UNCAPPED
from unsupcheck.properties.evidence import LIMIT, Evidence, Range
from unsupcheck.properties.kmeans.neighbors import Neighbors, neighbors
from unsupcheck.properties.observation import Observation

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
