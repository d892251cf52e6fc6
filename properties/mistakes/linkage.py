"""Mistakes in agglomerative clustering: mostly, another linkage than the one asked for."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from unsupcheck.fixtures.case import SMALL, Values
from unsupcheck.oracle import linkage
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import first_seen
from unsupcheck.properties.linkage.run import WARD_HEIGHTS, LinkageRun
from unsupcheck.properties.mistakes.mistake import alike, mistake
from unsupcheck.properties.run import Undecided

Update = Callable[[Array, Array, Array, int, int], Array]  # as `oracle.linkage.merged_costs`, less the method
_TREE = ("height by merge", "cost by merge", "labels")


def _built_by(run: LinkageRun, update: Update, metric: Any = "euclidean", height: Any = None) -> bool:
    """Whether the heights, or without them the labels, are those of this rule."""
    if run.m > SMALL:
        raise Undecided("too many rows for the plain algorithm")
    costs, sizes, owners = cdist(run.X, run.X, metric), np.ones(run.m), np.arange(run.m)
    np.fill_diagonal(costs, np.inf)
    heights, cuts = [], [owners]
    for _ in range(run.m - 1):
        a, b = divmod(int(costs.argmin()), run.m)
        heights.append(costs[a, b])
        merged = np.where(sizes > 0, update(costs[a], costs[b], sizes, a, b), np.inf)
        costs[a] = costs[:, a] = merged
        costs[b] = costs[:, b] = costs[a, a] = np.inf
        sizes[a], sizes[b] = sizes[a] + sizes[b], 0
        cuts.append(np.where(cuts[-1] == b, a, cuts[-1]))
    if "merges" not in run:
        return bool((first_seen(cuts[run.m - run.k]) == first_seen(run.labels)).all())
    predicted = (height or np.array)(np.array(heights))
    right = run.heights(run.reference[0].costs)
    return alike(run, run.merges[:, 2], predicted) and not alike(run, right, predicted)


def _rule(method: str) -> Update:
    return lambda *arguments: linkage.merged_costs(method, *arguments)


@mistake("linkage", *_TREE)
def single_instead(run: LinkageRun) -> bool:
    """this is single linkage: it takes the smallest distance between two clusters."""
    return _built_by(run, _rule("single"))


@mistake("linkage", *_TREE)
def complete_instead(run: LinkageRun) -> bool:
    """this is complete linkage: it takes the largest distance between two clusters."""
    return _built_by(run, _rule("complete"))


@mistake("linkage", *_TREE)
def average_instead(run: LinkageRun) -> bool:
    """this is average linkage."""
    return _built_by(run, _rule("average"))


@mistake("linkage", *_TREE)
def ward_instead(run: LinkageRun) -> bool:
    """this is Ward's linkage."""
    return _built_by(run, _rule("ward"), "sqeuclidean", np.sqrt)


@mistake("linkage", *_TREE, declare={"distance": "unsquared"})
def ward_unsquared(run: LinkageRun) -> bool:
    """Ward's update is applied to unsquared distances."""
    return run.method == "ward" and _built_by(run, _rule("ward"))


@mistake("linkage", *_TREE)
def sizes_ignored(run: LinkageRun) -> bool:
    """the two merged clusters count alike whatever their sizes (WPGMA)."""
    return _built_by(run, lambda to_a, to_b, sizes, a, b: (to_a + to_b) / 2)


@mistake("linkage", *_TREE)
def centroid_instead(run: LinkageRun) -> bool:
    """this is centroid linkage: it takes the distance between the clusters' means."""

    def update(to_a: Array, to_b: Array, sizes: Array, a: int, b: int) -> Array:
        share = sizes[a] / (sizes[a] + sizes[b])
        return share * to_a + (1 - share) * to_b - share * (1 - share) * to_a[b]

    return any(_built_by(run, update, "sqeuclidean", height) for height in WARD_HEIGHTS.values())


@mistake("linkage", *_TREE)
def squared_distances(run: LinkageRun) -> bool:
    """the distances are squared."""
    rule = _rule(run.method)
    return not run.squared and any(_built_by(run, rule, "sqeuclidean", height) for height in (None, np.sqrt))


@mistake("linkage", *_TREE)
def city_block_distances(run: LinkageRun) -> bool:
    """the distances are city-block instead of Euclidean."""
    return _built_by(run, _rule(run.method), "cityblock")


@mistake("linkage", "labels")
def wrong_number_of_clusters(run: LinkageRun) -> bool | None:
    """the tree is right, but it is cut into another number of clusters than k."""
    if "merges" not in run:
        return None
    found = len(set(run.labels))
    return found != run.k and (first_seen(linkage.cut(run.merges, found)) == first_seen(run.labels)).all()


@mistake("linkage", "size by merge")
def sizes_not_added(run: LinkageRun) -> Values:
    """the fourth column does not add up the sizes of the two merged clusters."""
    children = np.r_[np.ones(run.m), run.replay.sizes][run.merges[:, :2].astype(int)]
    return {
        "size by merge": [*children.T, children.max(axis=1), np.full(run.m - 1, 2.0), np.zeros(run.m - 1)]
    }
