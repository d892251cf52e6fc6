"""Mistakes in k-means."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from unsupcheck.fixtures.case import Values, distinct_rows
from unsupcheck.oracle import kmeans
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.kmeans.run import KMeansRun
from unsupcheck.properties.mistakes.mistake import MISBEHAVIOR, alike, mistake

Distances = Callable[[Array, Array], Array]
Center = Callable[[Array, Array], Array]  # of some rows and their weights
_ASSIGNED = ("centers", "labels", "predicted")


def _loop(run: KMeansRun, steps: int, distances: Distances = cdist, center: Center = kmeans.mean) -> Array:
    centers = np.array(run.init, dtype=float)
    for _ in range(steps):
        labels, before = distances(run.X, centers).argmin(axis=1), centers.copy()
        for j in set(labels):
            centers[j] = center(run.X[labels == j], run.w[labels == j])
        if (centers == before).all():
            break
    return centers


def _assigning(run: KMeansRun, distances: Distances) -> Values:
    """What one step would have given, and whether the labels are the nearest by this measure."""
    found: Values = {}
    if "init" in run and run.arguments.get("max_iter") == 1:
        found["centers"] = _loop(run, 1, distances)
    centers = run.centers if "centers" in run else run.means
    if "labels" in run and (run.final("assignments_at") or run.uncapped) and run.fitted.regret.any():
        found["labels"] = (distances(run.X, centers).argmin(axis=1) == run.labels).all()
    if run.has("predicted", "X_new"):
        found["predicted"] = distances(run.X_new, centers).argmin(axis=1)
    return found


def _centering(run: KMeansRun, center: Center) -> list[Array]:
    """The centers as the loop would have left them, and as the labels have them unless those are the
    means."""
    looped = [_loop(run, run.arguments.get("max_iter", 300), center=center)] if "init" in run else []
    at_rest = np.array([center(run.X[rows], run.w[rows]) for rows in _members(run)])
    return looped + [at_rest] * (not alike(run, at_rest, run.means[run.masses > 0]))


def _members(run: KMeansRun) -> list[Any]:
    return [run.partition == j for j in np.unique(run.partition)]


@mistake("kmeans", MISBEHAVIOR, declare={"empty_cluster": "nan"})
def empty_cluster(run: KMeansRun) -> bool | None:
    """an empty cluster is not handled."""
    if "init" in run:
        return run.may_empty(run.init) or (run.arguments.get("max_iter") != 1 and _empties_later(run))
    return True if run.k > distinct_rows(run.X) else None


def _empties_later(run: KMeansRun) -> bool:
    return any(run.may_empty(_loop(run, steps)) for steps in range(1, 5))


@mistake("kmeans", "inertia", declare={"distance": "unsquared"})
def unsquared_inertia(run: KMeansRun) -> list[Any]:
    """the inertia adds up distances instead of squared distances."""
    total = run.w @ np.sqrt(run.fitted.own)
    return [total, total / run.w.sum()]


@mistake("kmeans", "inertia")
def root_of_inertia(run: KMeansRun) -> list[Any]:
    """the inertia is the square root of J."""
    total = run.w @ run.fitted.own
    return [np.sqrt(total), np.sqrt(total / run.w.sum())]


@mistake("kmeans", "inertia")
def inertia_ignores_weights(run: KMeansRun) -> list[Any]:
    """the inertia leaves out the sample weights."""
    return [run.fitted.own.sum(), run.fitted.own.mean()]


@mistake("kmeans", "inertia")
def inertia_of_cluster_means(run: KMeansRun) -> list[Any]:
    """the inertia averages within each cluster, so that clusters count alike whatever their size."""
    total = sum(run.fitted.own[rows].mean() for rows in _members(run))
    return [total, total / run.k]


@mistake("kmeans", "inertia")
def inertia_is_movement(run: KMeansRun) -> Any:
    """the inertia is how far the centers last moved, not J."""
    if "init" not in run or not run.textbook or run.may_empty(run.init):
        return None
    steps = range(1, min(run.arguments.get("max_iter", 12), 12) + 1)
    moves = [((_loop(run, t) - _loop(run, t - 1)) ** 2).sum(axis=1) for t in steps]
    return [size for move in moves for size in (move.sum(), np.sqrt(move.sum()), np.sqrt(move).sum())]


@mistake("kmeans", "centers")
def centers_ignore_weights(run: KMeansRun) -> list[Array]:
    """the centers are plain means that leave out the sample weights."""
    return _centering(run, lambda rows, weights: rows.mean(axis=0))


@mistake("kmeans", "centers")
def centers_are_medians(run: KMeansRun) -> list[Array]:
    """the centers are medians instead of means."""
    return _centering(run, lambda rows, weights: np.median(rows, axis=0))


@mistake("kmeans", "centers")
def centers_divided_by_count(run: KMeansRun) -> list[Array]:
    """a center's weighted sum is divided by its number of rows instead of their total weight."""
    return _centering(run, lambda rows, weights: weights @ rows / len(rows))


@mistake("kmeans", "centers")
def mean_over_all_cells(run: KMeansRun) -> list[Array]:
    """a center is the mean of all its rows' cells: `axis=0` is missing."""
    return _centering(run, lambda rows, weights: np.full(run.d, rows.mean()))


@mistake("kmeans", "centers")
def count_off_by_one(run: KMeansRun) -> list[Array]:
    """a center's sum is divided by one more than its number of rows."""
    return _centering(run, lambda rows, weights: weights @ rows / (weights.sum() + 1))


@mistake("kmeans", *_ASSIGNED)
def city_block_assignment(run: KMeansRun) -> Values:
    """rows are assigned by city-block distance instead of Euclidean."""
    return _assigning(run, lambda X, centers: cdist(X, centers, "cityblock"))


@mistake("kmeans", *_ASSIGNED)
def two_columns_assumed(run: KMeansRun) -> Values:
    """rows are assigned by their first two columns only."""
    return _assigning(run, lambda X, centers: cdist(X[:, :2], centers[:, :2]))


@mistake("kmeans", *_ASSIGNED)
def farthest_center(run: KMeansRun) -> Values:
    """rows are assigned to the farthest center instead of the nearest."""
    return _assigning(run, lambda X, centers: -cdist(X, centers))


@mistake("kmeans", *_ASSIGNED)
def center_norms_dropped(run: KMeansRun) -> Values:
    """rows are assigned by their dot product with a center, without its squared length."""
    return _assigning(run, lambda X, centers: -X @ centers.T)


@mistake("kmeans", "centers")
def ties_join_both(run: KMeansRun) -> Array | None:
    """a row that is equally near to two centers counts in both means."""
    if "init" not in run or run.arguments.get("max_iter") != 1:
        return None
    table = kmeans.squared_distances(run.X, run.init)
    shares = (table == table.min(axis=1, keepdims=True)).T * run.w
    return shares @ run.X / shares.sum(axis=1, keepdims=True)


def _after(run: KMeansRun, more: int) -> Array | None:
    return _loop(run, run.max_iter + more) if run.has("init", "max_iter") else None


@mistake("kmeans", "centers")
def one_step_too_many(run: KMeansRun) -> Array | None:
    """the loop takes one step more than max_iter."""
    return _after(run, 1)


@mistake("kmeans", "centers")
def one_step_too_few(run: KMeansRun) -> Array | None:
    """the loop takes one step fewer than max_iter, or returns the centers from before its last update."""
    return _after(run, -1)


@mistake("kmeans", "centers")
def cap_ignored(run: KMeansRun) -> Array | None:
    """max_iter is ignored."""
    return _after(run, 300)


@mistake("kmeans", "labels")
def labels_of_another_fit(run: KMeansRun) -> bool | None:
    """the labels and the centers come from different starts."""
    if "init" in run or "centers" not in run or not run.uncapped or not run.masses.all():
        return None
    centers_at_rest = alike(
        run, run.centers, kmeans.update(run.X, kmeans.assign(run.X, run.centers), run.centers, run.w)
    )
    return centers_at_rest and not run.to_means.regret.any() and run.arguments.get("n_init") != 1
