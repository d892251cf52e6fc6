"""Mistakes in the silhouette and the Calinski-Harabasz index."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from unsupcheck.oracle import pca, silhouette
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.mistakes.mistake import mistake
from unsupcheck.properties.run import Undecided
from unsupcheck.properties.scores.calinski_harabasz import IndexRun
from unsupcheck.properties.scores.run import ScoreRun
from unsupcheck.properties.scores.silhouette import SilhouetteRun

_MOST_ROWS = 3000


def _distances(run: SilhouetteRun, metric: Any = "euclidean") -> Array:
    if run.m > _MOST_ROWS:
        raise Undecided("too many rows for a table of distances")
    return cdist(run.X, run.X, metric)


def _with(run: SilhouetteRun, *, a: Any = None, b: Any = None, divisor: Any = np.maximum) -> list[Any]:
    """The values from another a, b or divisor. Whoever gets these wrong may also score a singleton 1."""
    truth = run.reference[0]
    a, b = truth.a if a is None else a, truth.b if b is None else b
    s = np.nan_to_num((b - a) / divisor(a, b))
    return [run.as_reported(np.where(run.sizes[run.groups] > 1, s, alone)) for alone in (0, 1)]


def _to_clusters(run: SilhouetteRun) -> Array:
    """Each row's mean distance to every other cluster, and NaN for its own."""
    members = np.eye(len(run.sizes))[run.groups]
    return np.where(members, np.nan, _distances(run) @ members / run.sizes)


def _means(run: ScoreRun) -> Array:
    return np.eye(len(run.sizes))[run.groups].T @ run.X / run.sizes[:, None]


@mistake("silhouette", "silhouette")
def singleton_scores_one(run: SilhouetteRun) -> Any:
    """a row alone in its cluster scores 1 instead of 0."""
    return _with(run)[1]


@mistake("silhouette", "silhouette")
def own_point_counted(run: SilhouetteRun) -> list[Any]:
    """a is divided by the cluster's size instead of its size minus one."""
    return _with(run, a=run.reference[0].a * (1 - 1 / run.sizes[run.groups]))


@mistake("silhouette", "silhouette")
def zero_distances_dropped(run: SilhouetteRun) -> list[Any]:
    """every zero distance is left out of a, a duplicate's too."""
    own = _distances(run) * (run.groups[:, None] == run.groups)
    return _with(run, a=own.sum(axis=1) / np.maximum((own > 0).sum(axis=1), 1))


@mistake("silhouette", "silhouette")
def divides_by_b(run: SilhouetteRun) -> list[Any]:
    """it divides by b instead of max(a, b)."""
    return _with(run, divisor=lambda a, b: b)


@mistake("silhouette", "silhouette")
def wrong_divisor(run: SilhouetteRun) -> list[Any]:
    """it divides by a, min(a, b) or a + b instead of max(a, b)."""
    return [s for divisor in (lambda a, b: a, np.minimum, np.add) for s in _with(run, divisor=divisor)]


@mistake("silhouette", "silhouette")
def a_and_b_swapped(run: SilhouetteRun) -> list[Any]:
    """it takes a - b instead of b - a."""
    return _with(run, a=run.reference[0].b, b=run.reference[0].a)


@mistake("silhouette", "silhouette", declare={"distance": "squared"})
def squared_distances(run: SilhouetteRun) -> list[Any]:
    """the distances are squared."""
    _, a, b = silhouette.from_distances(_distances(run, "sqeuclidean"), run.groups, run.groups)
    return _with(run, a=a, b=b)


@mistake("silhouette", "silhouette")
def city_block_distances(run: SilhouetteRun) -> list[Any]:
    """the distances are city-block instead of Euclidean."""
    _, a, b = silhouette.from_distances(_distances(run, "cityblock"), run.groups, run.groups)
    return _with(run, a=a, b=b)


@mistake("silhouette", "silhouette")
def neighbor_by_centroid(run: SilhouetteRun) -> list[Any]:
    """the neighboring cluster is chosen by its centroid instead of the smallest mean distance."""
    others, means = _to_clusters(run), _means(run)
    choices = ((cdist(points, means) + 0 * others) for points in (run.X, means[run.groups]))
    return [s for gaps in choices for s in _with(run, b=others[np.arange(run.m), np.nanargmin(gaps, axis=1)])]


@mistake("silhouette", "silhouette")
def distances_to_centroids(run: SilhouetteRun) -> list[Any]:
    """it measures distances to centroids instead of mean distances to rows."""
    gaps = cdist(run.X, _means(run))
    a, b = gaps[np.arange(run.m), run.groups], np.nanmin(gaps + 0 * _to_clusters(run), axis=1)
    return _with(run, a=a, b=b) + _with(run, b=b)


@mistake("silhouette", "silhouette")
def b_from_all_other_clusters(run: SilhouetteRun) -> list[Any]:
    """b is the mean or the largest over the other clusters instead of the smallest."""
    others = _to_clusters(run)
    pooled = np.nansum(others * run.sizes, axis=1) / (run.m - run.sizes[run.groups])
    return [
        s for b in (pooled, np.nanmean(others, axis=1), np.nanmax(others, axis=1)) for s in _with(run, b=b)
    ]


@mistake("silhouette", "silhouette")
def b_from_nearest_row(run: SilhouetteRun) -> list[Any]:
    """b is the distance to the nearest row of another cluster instead of a mean distance."""
    return _with(run, b=np.where(run.groups[:, None] == run.groups, np.inf, _distances(run)).min(axis=1))


@mistake("silhouette", "silhouette")
def mean_of_cluster_means(run: SilhouetteRun) -> float:
    """the mean is taken over the clusters' means instead of over the rows."""
    return float((np.bincount(run.groups, run.reference[0].s) / run.sizes).mean())


@mistake("silhouette", "silhouette")
def end_row_skipped(run: SilhouetteRun) -> list[Any]:
    """the loop skips the first or the last row."""
    return [run.as_reported(run.reference[0].s * (np.arange(run.m) != row)) for row in (0, run.m - 1)]


def _index(run: IndexRun, *, between: Any = None, inside: Any = None) -> float:
    (B, W), k = run.dispersions, len(run.sizes)
    return float(
        (B if between is None else between) / (k - 1) / (W if inside is None else inside) * (run.m - k)
    )


def _squares(run: IndexRun) -> tuple[Array, Array]:
    """From each cluster's mean to the overall mean, and from each row to its cluster's mean."""
    means = _means(run)
    return (pca.center(run.X, means) ** 2).sum(axis=1), ((run.X - means[run.groups]) ** 2).sum(axis=1)


@mistake("calinski_harabasz", "index")
def between_unweighted(run: IndexRun) -> float:
    """the between-cluster term is not weighted by the clusters' sizes."""
    return _index(run, between=_squares(run)[0].sum())


@mistake("calinski_harabasz", "index")
def unsquared_distances(run: IndexRun) -> list[float]:
    """it adds up distances instead of squared distances."""
    outer, inner = map(np.sqrt, _squares(run))
    B, W = run.sizes @ outer, inner.sum()
    return [_index(run, between=B, inside=W), _index(run, between=B), _index(run, inside=W)]


@mistake("calinski_harabasz", "index")
def degrees_of_freedom(run: IndexRun) -> list[float]:
    """B and W are not divided by k - 1 and m - k."""
    (B, W), k, m = run.dispersions, len(run.sizes), run.m
    factors = [
        rows / clusters for rows in (m, m - 1, m - k, m - k + 1, m - k - 1, 1) for clusters in (k, k - 1, 1)
    ]
    return [B / W * factor for factor in (*factors, (k - 1) / (m - k))]


@mistake("calinski_harabasz", "index")
def mean_of_the_centers(run: IndexRun) -> float:
    """the overall mean is the plain mean of the clusters' means."""
    return _index(run, between=run.sizes @ (pca.center(_means(run)) ** 2).sum(axis=1))


@mistake("calinski_harabasz", "index")
def total_for_a_part(run: IndexRun) -> list[float]:
    """the total sum of squares stands in for B or for W."""
    return [_index(run, between=sum(run.dispersions)), _index(run, inside=sum(run.dispersions))]


@mistake("calinski_harabasz", "index")
def ratio_inverted(run: IndexRun) -> list[float]:
    """the ratio is upside down."""
    B, W = run.dispersions
    return [np.reciprocal(_index(run)), _index(run, between=W, inside=np.float64(B))]


@mistake("calinski_harabasz", "index")
def within_averaged(run: IndexRun) -> float:
    """the within-cluster term averages over each cluster instead of summing."""
    return _index(run, inside=(_squares(run)[1] / run.sizes[run.groups]).sum())


@mistake("calinski_harabasz", "index")
def within_from_sample_covariances(run: IndexRun) -> float:
    """the within-cluster term multiplies each size n by a covariance that was divided by n - 1."""
    sizes = run.sizes[run.groups]
    return _index(run, inside=_squares(run)[1] @ (sizes / np.maximum(sizes - 1, 1)))
