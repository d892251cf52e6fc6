"""Mistakes in agglomerative clustering: mostly, another linkage than the one asked for."""

from collections.abc import Callable
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import SMALL, Values
from unsupcheck.oracle import linkage
from unsupcheck.oracle._distances import cdist, distances
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import Undecided, first_seen
from unsupcheck.properties.linkage.model import WARD_HEIGHTS, LinkageFit
from unsupcheck.properties.mistake import alike, mistake

Update = Callable[[Array, Array, Array, int, int], Array]  # as `oracle.linkage.merged_costs`, less the method
_TREE = ("height by merge", "cost by merge", "labels")


def _built_by(fit: LinkageFit, update: Update, metric: Any = None, height: Any = None) -> bool:
    """Whether the heights, or without them the labels, are those of this rule."""
    if fit.m > SMALL:
        raise Undecided("too many rows for the plain algorithm")
    costs = cdist(fit.measured, fit.measured, metric) if metric else distances(fit.measured, fit.metric)
    sizes, owners = np.ones(fit.m), np.arange(fit.m)
    np.fill_diagonal(costs, np.inf)
    heights, cuts = [], [owners]
    for _ in range(fit.m - 1):
        a, b = divmod(int(costs.argmin()), fit.m)
        heights.append(costs[a, b])
        merged = np.where(sizes > 0, update(costs[a], costs[b], sizes, a, b), np.inf)
        costs[a] = costs[:, a] = merged
        costs[b] = costs[:, b] = costs[a, a] = np.inf
        sizes[a], sizes[b] = sizes[a] + sizes[b], 0
        cuts.append(np.where(cuts[-1] == b, a, cuts[-1]))
    if "merges" not in fit:
        return bool((first_seen(cuts[fit.m - fit.k]) == first_seen(fit.labels)).all())
    predicted = (height or np.array)(np.array(heights))
    right = fit.heights(fit.reference[0].costs)
    return alike(fit, fit.merges[:, 2], predicted) and not alike(fit, right, predicted)


def _rule(method: str) -> Update:
    return lambda *arguments: linkage.merged_costs(method, *arguments)


@mistake(*_TREE)
def single_instead(fit: LinkageFit) -> bool:
    """this is single linkage: it takes the smallest distance between two clusters."""
    return _built_by(fit, _rule("single"))


@mistake(*_TREE)
def complete_instead(fit: LinkageFit) -> bool:
    """this is complete linkage: it takes the largest distance between two clusters."""
    return _built_by(fit, _rule("complete"))


@mistake(*_TREE)
def average_instead(fit: LinkageFit) -> bool:
    """this is average linkage."""
    return _built_by(fit, _rule("average"))


@mistake(*_TREE)
def ward_instead(fit: LinkageFit) -> bool:
    """this is Ward's linkage."""
    return _built_by(fit, _rule("ward"), "sqeuclidean", np.sqrt)


@mistake(*_TREE, declare={"distance": "unsquared"})
def ward_unsquared(fit: LinkageFit) -> bool:
    """Ward's update is applied to unsquared distances."""
    return fit.method == "ward" and _built_by(fit, _rule("ward"))


@mistake(*_TREE)
def sizes_ignored(fit: LinkageFit) -> bool:
    """the two merged clusters count alike whatever their sizes (WPGMA)."""
    return _built_by(fit, lambda to_a, to_b, sizes, a, b: (to_a + to_b) / 2)


@mistake(*_TREE)
def centroid_instead(fit: LinkageFit) -> bool:
    """this is centroid linkage: it takes the distance between the clusters' means."""

    def update(to_a: Array, to_b: Array, sizes: Array, a: int, b: int) -> Array:
        share = sizes[a] / (sizes[a] + sizes[b])
        return share * to_a + (1 - share) * to_b - share * (1 - share) * to_a[b]

    return any(_built_by(fit, update, "sqeuclidean", height) for height in WARD_HEIGHTS.values())


@mistake(*_TREE)
def squared_distances(fit: LinkageFit) -> bool:
    """the distances are squared."""
    rule = _rule(fit.method)
    return not fit.squared and any(_built_by(fit, rule, "sqeuclidean", height) for height in (None, np.sqrt))


@mistake(*_TREE)
def city_block_distances(fit: LinkageFit) -> bool:
    """the distances are city-block instead of Euclidean."""
    return _built_by(fit, _rule(fit.method), "cityblock")


@mistake("labels")
def wrong_number_of_clusters(fit: LinkageFit) -> bool | None:
    """the tree is right, but it is cut into another number of clusters than k."""
    if "merges" not in fit:
        return None
    found = len(set(fit.labels))
    return found != fit.k and (first_seen(linkage.cut(fit.merges, found)) == first_seen(fit.labels)).all()


@mistake("size by merge")
def sizes_not_added(fit: LinkageFit) -> Values:
    """the fourth column does not add up the sizes of the two merged clusters."""
    children = np.r_[np.ones(fit.m), fit.replay.sizes][fit.merges[:, :2].astype(int)]
    return {
        "size by merge": [*children.T, children.max(axis=1), np.full(fit.m - 1, 2.0), np.zeros(fit.m - 1)]
    }


@mistake(*_TREE)
def metric_ignored(fit: LinkageFit) -> bool:
    """metric is ignored: the rows that it is given are compared by Euclidean distance."""
    return fit.metric != "euclidean" and _built_by(fit, _rule(fit.method), "euclidean")
