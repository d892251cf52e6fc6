"""Mistakes in the silhouette."""

from typing import Any

import numpy as np

from unsupcheck.oracle import silhouette
from unsupcheck.oracle._distances import cdist, distances
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import Undecided
from unsupcheck.properties.mistake import MISBEHAVIOR, mistake
from unsupcheck.properties.silhouette.model import Silhouette

_MOST_ROWS = 3000


def _distances(score: Silhouette, metric: Any = None) -> Array:
    if score.m > _MOST_ROWS:
        raise Undecided("too many rows for a table of distances")
    return cdist(score.X, score.X, metric) if metric else distances(score.measured, score.metric)


def _with(score: Silhouette, *, a: Any = None, b: Any = None, divisor: Any = np.maximum) -> list[Any]:
    """The values from another a, b or divisor. Whoever gets these wrong may also score a singleton 1."""
    truth = score.truth
    a, b = truth.a if a is None else a, truth.b if b is None else b
    s = np.nan_to_num((b - a) / divisor(a, b))
    return [score.as_reported(np.where(score.sizes[score.groups] > 1, s, alone)) for alone in (0, 1)]


def _to_clusters(score: Silhouette) -> Array:
    """Each row's mean distance to every other cluster, and NaN for its own."""
    members = np.eye(len(score.sizes))[score.groups]
    return np.where(members, np.nan, _distances(score) @ members / score.sizes)


@mistake("silhouette")
def singleton_scores_one(score: Silhouette) -> Any:
    """a row alone in its cluster scores 1 instead of 0."""
    return _with(score)[1]


@mistake(MISBEHAVIOR)
def singleton_is_nan(score: Silhouette) -> bool | None:
    """a row alone in its cluster gets NaN, from the mean of no distances, instead of 0."""
    if "values" not in score or np.isfinite(score.values).all():
        return None
    alone = score.sizes[score.groups] == 1
    return bool((np.isnan(score.values) >= alone).all() and alone.any())


@mistake("silhouette")
def own_point_counted(score: Silhouette) -> list[Any]:
    """a is divided by the cluster's size instead of its size minus one."""
    return _with(score, a=score.truth.a * (1 - 1 / score.sizes[score.groups]))


@mistake("silhouette")
def zero_distances_dropped(score: Silhouette) -> list[Any]:
    """every zero distance is left out of a, a duplicate's too."""
    own = _distances(score) * (score.groups[:, None] == score.groups)
    return _with(score, a=own.sum(axis=1) / np.maximum((own > 0).sum(axis=1), 1))


@mistake("silhouette")
def divides_by_b(score: Silhouette) -> list[Any]:
    """it divides by b instead of max(a, b)."""
    return _with(score, divisor=lambda a, b: b)


@mistake("silhouette")
def wrong_divisor(score: Silhouette) -> list[Any]:
    """it divides by a, min(a, b) or a + b instead of max(a, b)."""
    return [s for divisor in (lambda a, b: a, np.minimum, np.add) for s in _with(score, divisor=divisor)]


@mistake("silhouette")
def a_and_b_swapped(score: Silhouette) -> list[Any]:
    """it takes a - b instead of b - a."""
    return _with(score, a=score.truth.b, b=score.truth.a)


@mistake("silhouette", declare={"distance": "squared"})
def squared_distances(score: Silhouette) -> list[Any]:
    """the distances are squared."""
    _, a, b = silhouette.from_distances(_distances(score, "sqeuclidean"), score.groups, score.groups)
    return _with(score, a=a, b=b)


@mistake("silhouette")
def city_block_distances(score: Silhouette) -> list[Any]:
    """the distances are city-block instead of Euclidean."""
    _, a, b = silhouette.from_distances(_distances(score, "cityblock"), score.groups, score.groups)
    return _with(score, a=a, b=b)


@mistake("silhouette")
def neighbor_by_centroid(score: Silhouette) -> list[Any]:
    """the neighboring cluster is chosen by its centroid instead of the smallest mean distance."""
    others, means = _to_clusters(score), score.cluster_means
    choices = ((cdist(points, means) + 0 * others) for points in (score.X, means[score.groups]))
    return [
        s for gaps in choices for s in _with(score, b=others[np.arange(score.m), np.nanargmin(gaps, axis=1)])
    ]


@mistake("silhouette")
def distances_to_centroids(score: Silhouette) -> list[Any]:
    """it measures distances to centroids instead of mean distances to rows."""
    gaps = cdist(score.X, score.cluster_means)
    a, b = gaps[np.arange(score.m), score.groups], np.nanmin(gaps + 0 * _to_clusters(score), axis=1)
    return _with(score, a=a, b=b) + _with(score, b=b)


@mistake("silhouette")
def b_from_all_other_clusters(score: Silhouette) -> list[Any]:
    """b is the mean or the largest over the other clusters instead of the smallest."""
    others = _to_clusters(score)
    pooled = np.nansum(others * score.sizes, axis=1) / (score.m - score.sizes[score.groups])
    return [
        s for b in (pooled, np.nanmean(others, axis=1), np.nanmax(others, axis=1)) for s in _with(score, b=b)
    ]


@mistake("silhouette")
def b_from_nearest_row(score: Silhouette) -> list[Any]:
    """b is the distance to the nearest row of another cluster instead of a mean distance."""
    return _with(
        score, b=np.where(score.groups[:, None] == score.groups, np.inf, _distances(score)).min(axis=1)
    )


@mistake("silhouette")
def mean_of_cluster_means(score: Silhouette) -> float:
    """the mean is taken over the clusters' means instead of over the rows."""
    return float((np.bincount(score.groups, score.truth.s) / score.sizes).mean())


@mistake("silhouette")
def end_row_skipped(score: Silhouette) -> list[Any]:
    """the loop skips the first or the last row."""
    return [score.as_reported(score.truth.s * (np.arange(score.m) != row)) for row in (0, score.m - 1)]


@mistake("silhouette")
def metric_ignored(score: Silhouette) -> Any:
    """metric is ignored: the rows that it is given are compared by Euclidean distance."""
    if score.metric == "euclidean" or score.m > _MOST_ROWS:
        return None
    return score.as_reported(silhouette.silhouettes(score.measured, score.groups).s)
