"""Mistakes in the Calinski-Harabasz index."""

from typing import Any

import numpy as np

from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.calinski_harabasz.model import Index
from unsupcheck.properties.mistake import mistake


def _index(score: Index, *, between: Any = None, inside: Any = None) -> float:
    (B, W), k = score.dispersions, len(score.sizes)
    return float(
        (B if between is None else between) / (k - 1) / (W if inside is None else inside) * (score.m - k)
    )


def _squares(score: Index) -> tuple[Array, Array]:
    """From each cluster's mean to the overall mean, and from each row to its cluster's mean."""
    means = score.cluster_means
    return (pca.center(score.X, means) ** 2).sum(axis=1), ((score.X - means[score.groups]) ** 2).sum(axis=1)


@mistake("index")
def between_unweighted(score: Index) -> float:
    """the between-cluster term is not weighted by the clusters' sizes."""
    return _index(score, between=_squares(score)[0].sum())


@mistake("index")
def unsquared_distances(score: Index) -> list[float]:
    """it adds up distances instead of squared distances."""
    outer, inner = map(np.sqrt, _squares(score))
    B, W = score.sizes @ outer, inner.sum()
    return [_index(score, between=B, inside=W), _index(score, between=B), _index(score, inside=W)]


@mistake("index")
def degrees_of_freedom(score: Index) -> list[float]:
    """B and W are not divided by k - 1 and m - k."""
    (B, W), k, m = score.dispersions, len(score.sizes), score.m
    factors = [
        rows / clusters for rows in (m, m - 1, m - k, m - k + 1, m - k - 1, 1) for clusters in (k, k - 1, 1)
    ]
    return [B / W * factor for factor in (*factors, (k - 1) / (m - k))]


@mistake("index")
def mean_of_the_centers(score: Index) -> float:
    """the overall mean is the plain mean of the clusters' means."""
    return _index(score, between=score.sizes @ (pca.center(score.cluster_means) ** 2).sum(axis=1))


@mistake("index")
def total_for_a_part(score: Index) -> list[float]:
    """the total sum of squares stands in for B or for W."""
    return [_index(score, between=sum(score.dispersions)), _index(score, inside=sum(score.dispersions))]


@mistake("index")
def ratio_inverted(score: Index) -> list[float]:
    """the ratio is upside down."""
    B, W = score.dispersions
    return [np.reciprocal(_index(score)), _index(score, between=W, inside=np.float64(B))]


@mistake("index")
def within_averaged(score: Index) -> float:
    """the within-cluster term averages over each cluster instead of summing."""
    return _index(score, inside=(_squares(score)[1] / score.sizes[score.groups]).sum())


@mistake("index")
def within_from_sample_covariances(score: Index) -> float:
    """the within-cluster term multiplies each size n by a covariance that was divided by n - 1."""
    sizes = score.sizes[score.groups]
    return _index(score, inside=_squares(score)[1] @ (sizes / np.maximum(sizes - 1, 1)))
