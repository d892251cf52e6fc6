"""Mistakes in k-means."""

from collections.abc import Callable
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values, distinct_rows
from unsupcheck.oracle import kmeans
from unsupcheck.oracle._distances import cdist
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.kmeans.model import KMeansFit, SphericalFit
from unsupcheck.properties.mistake import MISBEHAVIOR, alike, mistake

Distances = Callable[[Array, Array], Array]
Center = Callable[[Array, Array], Array]  # of some rows and their weights
_ASSIGNED = ("centers", "labels", "predicted")


def _loop(fit: KMeansFit, steps: int, distances: Distances = cdist, center: Center = kmeans.mean) -> Array:
    centers = np.array(fit.init, dtype=float)
    for _ in range(steps):
        labels, before = distances(fit.X, centers).argmin(axis=1), centers.copy()
        for j in set(labels):
            centers[j] = center(fit.X[labels == j], fit.w[labels == j])
        if (centers == before).all():
            break
    return centers


def _assigning(fit: KMeansFit, distances: Distances) -> Values:
    """What one step would have given, and whether the labels are the nearest by this measure."""
    found: Values = {}
    if not np.isfinite(fit.returned.get("centers", 0)).all():
        return found
    if "init" in fit and fit.arguments.get("max_iter") == 1:
        found["centers"] = _loop(fit, 1, distances)
    centers = fit.centers if "centers" in fit else fit.means
    if "labels" in fit and (fit.assignments_are_final or fit.uncapped) and fit.fitted.regret.any():
        found["labels"] = (distances(fit.X, centers).argmin(axis=1) == fit.labels).all()
    if fit.has("predicted", "X_new"):
        found["predicted"] = distances(fit.X_new, centers).argmin(axis=1)
    return found


def _centering(fit: KMeansFit, center: Center) -> list[Array]:
    """The centers as the loop would have left them, and as the labels have them unless those are the
    means."""
    looped = [_loop(fit, fit.arguments.get("max_iter", 300), center=center)] if "init" in fit else []
    at_rest = np.array([center(fit.X[rows], fit.w[rows]) for rows in _members(fit)])
    return looped + [at_rest] * (not alike(fit, at_rest, fit.means[fit.masses > 0]))


def _members(fit: KMeansFit) -> list[Any]:
    return [fit.partition == j for j in np.unique(fit.partition)]


@mistake("centers")
def long_rows_count_more(fit: KMeansFit) -> bool | None:
    """the rows are averaged without being brought to length 1 first."""
    if not isinstance(fit, SphericalFit):
        return None
    labels = (
        kmeans.assign(fit.X, fit.init)
        if fit.arguments.get("max_iter") == 1 and "init" in fit
        else fit.partition
    )
    return alike(fit, fit.centers, fit.updated(labels, fit.centers, fit.w * fit.lengths_of_rows[:, 0]))


@mistake(MISBEHAVIOR, declare={"empty_cluster": "nan"})
def empty_cluster(fit: KMeansFit) -> bool | None:
    """an empty cluster is not handled: its center is the mean of no rows."""
    if "centers" in fit and not np.isfinite(fit.centers).all():
        return bool((~np.isfinite(fit.centers)).all(axis=1).any() and fit.k > 1)
    if "init" in fit:
        return fit.may_empty(fit.init) or (fit.arguments.get("max_iter") != 1 and _empties_later(fit))
    return True if fit.k > distinct_rows(fit.X) else None


def _empties_later(fit: KMeansFit) -> bool:
    return any(fit.may_empty(_loop(fit, steps)) for steps in range(1, 5))


@mistake("inertia", declare={"distance": "unsquared"})
def unsquared_inertia(fit: KMeansFit) -> list[Any]:
    """the inertia adds up distances instead of squared distances."""
    total = fit.w @ np.sqrt(fit.fitted.own)
    return [total, total / fit.w.sum()]


@mistake("inertia")
def root_of_inertia(fit: KMeansFit) -> list[Any]:
    """the inertia is the square root of J."""
    total = fit.w @ fit.fitted.own
    return [np.sqrt(total), np.sqrt(total / fit.w.sum())]


@mistake("inertia")
def inertia_ignores_weights(fit: KMeansFit) -> list[Any]:
    """the inertia leaves out the sample weights."""
    return [fit.fitted.own.sum(), fit.fitted.own.mean()]


@mistake("inertia")
def inertia_of_cluster_means(fit: KMeansFit) -> list[Any]:
    """the inertia averages within each cluster, so that clusters count alike whatever their size."""
    total = sum(fit.fitted.own[rows].mean() for rows in _members(fit))
    return [total, total / fit.k]


@mistake("inertia")
def inertia_is_movement(fit: KMeansFit) -> Any:
    """the inertia is how far the centers last moved, not J."""
    if "init" not in fit:  # at convergence they no longer move
        return bool(fit.inertia < 0.01 * fit.J / fit.m) if fit.uncapped and fit.J else None
    if not fit.textbook or fit.may_empty(fit.init):
        return None
    steps = range(1, min(fit.arguments.get("max_iter", 12), 12) + 1)
    moves = [((_loop(fit, t) - _loop(fit, t - 1)) ** 2).sum(axis=1) for t in steps]
    return [size for move in moves for size in (move.sum(), np.sqrt(move.sum()), np.sqrt(move).sum())]


@mistake("centers")
def centers_ignore_weights(fit: KMeansFit) -> list[Array]:
    """the centers are plain means that leave out the sample weights."""
    return _centering(fit, lambda rows, weights: rows.mean(axis=0))


@mistake("centers")
def centers_are_medians(fit: KMeansFit) -> list[Array]:
    """the centers are medians instead of means."""
    return _centering(fit, lambda rows, weights: np.median(rows, axis=0))


@mistake("centers")
def centers_divided_by_count(fit: KMeansFit) -> list[Array]:
    """a center's weighted sum is divided by its number of rows instead of their total weight."""
    return _centering(fit, lambda rows, weights: weights @ rows / len(rows))


@mistake("centers")
def mean_over_all_cells(fit: KMeansFit) -> list[Array]:
    """a center is the mean of all its rows' cells: `axis=0` is missing."""
    return _centering(fit, lambda rows, weights: np.full(fit.d, rows.mean()))


@mistake("centers")
def count_off_by_one(fit: KMeansFit) -> list[Array]:
    """a center's sum is divided by one more than its number of rows."""
    return _centering(fit, lambda rows, weights: weights @ rows / (weights.sum() + 1))


@mistake(*_ASSIGNED)
def city_block_assignment(fit: KMeansFit) -> Values:
    """rows are assigned by city-block distance instead of Euclidean."""
    return _assigning(fit, lambda X, centers: cdist(X, centers, "cityblock"))


@mistake(*_ASSIGNED)
def two_columns_assumed(fit: KMeansFit) -> Values:
    """rows are assigned by their first two columns only."""
    return _assigning(fit, lambda X, centers: cdist(X[:, :2], centers[:, :2]))


@mistake(*_ASSIGNED)
def farthest_center(fit: KMeansFit) -> Values:
    """rows are assigned to the farthest center instead of the nearest."""
    return _assigning(fit, lambda X, centers: -cdist(X, centers))


@mistake(*_ASSIGNED)
def center_norms_dropped(fit: KMeansFit) -> Values:
    """rows are assigned by their dot product with a center, without its squared length."""
    return _assigning(fit, lambda X, centers: -X @ centers.T)


@mistake("centers")
def ties_join_both(fit: KMeansFit) -> Array | None:
    """a row that is equally near to two centers counts in both means."""
    if "init" not in fit or fit.arguments.get("max_iter") != 1:
        return None
    table = kmeans.squared_distances(fit.X, fit.init)
    shares = (table == table.min(axis=1, keepdims=True)).T * fit.w
    return shares @ fit.X / shares.sum(axis=1, keepdims=True)


def _after(fit: KMeansFit, more: int) -> Array | None:
    return _loop(fit, fit.max_iter + more) if fit.has("init", "max_iter") else None


@mistake("centers")
def one_step_too_many(fit: KMeansFit) -> Array | None:
    """the loop takes one step more than max_iter."""
    return _after(fit, 1)


@mistake("centers")
def one_step_too_few(fit: KMeansFit) -> Array | None:
    """the loop takes one step fewer than max_iter, or returns the centers from before its last update."""
    return _after(fit, -1)


@mistake("centers")
def cap_ignored(fit: KMeansFit) -> Array | None:
    """max_iter is ignored."""
    return _after(fit, 300)


@mistake("labels")
def labels_of_another_fit(fit: KMeansFit) -> bool | None:
    """the labels and the centers come from different starts."""
    if "init" in fit or "centers" not in fit or not fit.uncapped or not fit.masses.all():
        return None
    centers_at_rest = alike(
        fit, fit.centers, kmeans.update(fit.X, kmeans.assign(fit.X, fit.centers), fit.centers, fit.w)
    )
    return centers_at_rest and not fit.to_means.regret.any() and fit.arguments.get("n_init") != 1


@mistake("centers", declare={"empty_cluster": "anywhere"})
def empty_center_at_the_origin(fit: KMeansFit) -> bool | None:
    """an empty cluster's center goes to the origin."""
    empty = fit.masses == 0
    return bool((fit.centers[empty] == 0).all()) if empty.any() and "init" in fit and fit.init.any() else None


@mistake("n_iter once nothing changes", declare={"early_stop": False})
def never_stops(fit: KMeansFit) -> bool:
    """the loop runs to max_iter although nothing changes. With tol = 0, `shift < tol` does that."""
    return bool(fit.n_iter >= fit.max_iter - 1)


@mistake("distances")
def distances_squared(fit: KMeansFit) -> Array:
    """the distances are squared."""
    return kmeans.squared_distances(fit.X_new, fit.centers)


@mistake("centers")
def chunks_count_alike(fit: KMeansFit) -> list[Array] | None:
    """the rows seen so far are not counted across chunks: a center is the last chunk's mean, or the chunks'
    means count alike."""
    if "chunks" not in fit:
        return None
    chunk, labels = np.repeat(np.arange(len(fit.chunks)), fit.chunks), kmeans.assign(fit.X, fit.init)
    parts = [[(labels == j) & (chunk == c) for c in np.unique(chunk[labels == j])] for j in range(fit.k)]
    means = [[kmeans.mean(fit.X[rows], fit.w[rows]) for rows in own] for own in parts]
    return [np.array([own[-1] for own in means]), np.array([np.mean(own, axis=0) for own in means])]
