"""Mistakes in the Davies-Bouldin index."""

import numpy as np

from unsupcheck.oracle._distances import cdist
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.davies_bouldin.model import Index
from unsupcheck.properties.mistake import mistake


def _ratios(score: Index, *, S: Array | None = None, D: Array | None = None) -> Array:
    """A row for each cluster, with a column for each of the others."""
    S, D = score.parts[0] if S is None else S, score.parts[1] if D is None else D
    return ((S[:, None] + S) / D)[~np.eye(len(S), dtype=bool)].reshape(len(S), -1)


def _index(score: Index, *, S: Array | None = None, D: Array | None = None) -> float:
    return _ratios(score, S=S, D=D).max(axis=1).mean()


@mistake("index")
def squared_distances(score: Index) -> list[float]:
    """it takes squared distances where the index takes distances."""
    S, D = score.by_cluster(score.distances**2), score.parts[1] ** 2
    return [_index(score, S=S, D=D), _index(score, S=S), _index(score, D=D)]


@mistake("index")
def root_mean_square_scatter(score: Index) -> float:
    """a cluster's scatter is the root of the mean squared distance. That is another member of Davies and
    Bouldin's family (q = 2); the index that is checked takes the mean distance (q = 1)."""
    return _index(score, S=np.sqrt(score.by_cluster(score.distances**2)))


@mistake("index")
def scatter_summed(score: Index) -> float:
    """a cluster's scatter sums its distances instead of averaging them."""
    return _index(score, S=score.parts[0] * score.sizes)


@mistake("index")
def clusters_summed(score: Index) -> list[float]:
    """the clusters' largest ratios are not divided by k."""
    total = _ratios(score).max(axis=1).sum()
    return [total, total / (len(score.sizes) - 1), total / score.m]


@mistake("index")
def not_each_largest(score: Index) -> list[float]:
    """it does not take the largest ratio of each cluster, but the smallest, the mean or one for all."""
    ratios = _ratios(score)
    return [ratios.min(axis=1).mean(), ratios.mean(), ratios.max(), ratios.max() / len(ratios)]


@mistake("index")
def city_block_distances(score: Index) -> list[float]:
    """distances are city-block instead of Euclidean."""
    means = score.cluster_means
    S, D = (
        score.by_cluster(np.abs(score.X - means[score.groups]).sum(axis=1)),
        cdist(means, means, "cityblock"),
    )
    return [_index(score, S=S, D=D), _index(score, S=S), _index(score, D=D)]
