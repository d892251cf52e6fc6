"""Agglomerative clustering: merge the cheapest pair of clusters until one is left."""

import numpy as np

from unsupcheck.oracle._distances import distances, pdist
from unsupcheck.oracle._inputs import Array, Labels, among, data, finite, within

METHODS = ("ward", "average", "complete", "single")
FURTHER_METHODS = ("weighted", "centroid", "median")
SQUARED = ("ward", "centroid", "median")  # their costs are squared Euclidean distances


def merged_costs(method: str, to_a: Array, to_b: Array, sizes: Array, a: int, b: int) -> Array:
    """Lance and Williams: the cost from every cluster to the union of a and b."""
    among("method", method, METHODS + FURTHER_METHODS)
    if method == "single":
        return np.minimum(to_a, to_b)
    if method == "complete":
        return np.maximum(to_a, to_b)
    if method != "ward":
        share = 0.5 if method in ("weighted", "median") else sizes[a] / (sizes[a] + sizes[b])
        between = share * (1 - share) * to_a[b] if method in SQUARED else 0
        return share * to_a + (1 - share) * to_b - between
    together = (sizes + sizes[a]) * to_a + (sizes + sizes[b]) * to_b - sizes * to_a[b]
    return together / (sizes + sizes[a] + sizes[b])


class Forest:
    """The clusters so far, each in the slot of one of its rows, and the cost of merging any two.

    A cost is a distance. For Ward it is twice the rise in squared error, which starts as a squared distance.
    """

    def __init__(self, X: Array, method: str, *, unsquared: bool = False, metric: str = "euclidean") -> None:
        among("method", method, METHODS + FURTHER_METHODS)
        X = data(X)
        m = len(X)
        self.method = method
        self.sizes = np.ones(m)  # 0 marks a slot that was merged away
        if metric == "euclidean":
            self._costs = pdist(X, "sqeuclidean" if method in SQUARED and not unsquared else "euclidean")
        else:
            self._costs = distances(X, metric)[np.triu_indices(m, 1)]
        self._slots = slots = np.arange(m)
        self._starts = slots * (2 * m - slots - 3) // 2 - 1  # the pair i < j lies at _starts[i] + j

    def _pairs(self, a: int) -> Labels:
        return np.concatenate([self._starts[:a] + a, self._starts[a] + self._slots[a:]])

    def costs(self, a: int) -> Array:
        """The cost from a to every slot: infinite to itself and to unused slots."""
        return np.where((self.sizes > 0) & (self._slots != a), self._costs[self._pairs(a)], np.inf)

    def merge(self, a: int, b: int) -> None:
        """Put the union of a and b in slot a."""
        costs = merged_costs(self.method, self.costs(a), self.costs(b), self.sizes, a, b)
        others = self._slots != a
        self._costs[self._pairs(a)[others]] = costs[others]
        self.sizes[a], self.sizes[b] = self.sizes[a] + self.sizes[b], 0


def cheapest_pair(forest: Forest, floors: Array) -> tuple[int, int, float]:
    """The cheapest merge. `floors` keeps, between calls, a bound under the costs from each slot."""
    while True:
        a = int(np.where(forest.sizes > 0, floors, np.inf).argmin())
        costs = forest.costs(a)
        b = int(costs.argmin())
        if costs[b] <= floors[a]:
            floors[a] = -np.inf  # a merged center may lie nearer to others than its parts did
            return a, b, float(costs[b])
        floors[a] = costs[b]


def agglomerate(X: Array, method: str, metric: str = "euclidean") -> Array:
    """SciPy's linkage matrix: two cluster numbers, a height and a size for each of the m - 1 merges."""
    forest = Forest(X, method, metric=metric)
    m = len(X)
    within("the number of rows", m, 2)
    numbers, floors, merges = list(range(m)), np.zeros(m), []
    for step in range(m - 1):
        a, b, cost = cheapest_pair(forest, floors)
        forest.merge(a, b)
        height = np.sqrt(max(cost, 0)) if method in SQUARED else cost
        merges.append([*sorted([numbers[a], numbers[b]]), height, forest.sizes[a]])
        numbers[a] = m + step
    return np.array(merges)


def cut(merges: Array, k: int) -> Labels:
    """The labels 0..k-1 of the k clusters left after the first m - k merges."""
    children = finite(merges, "merges", None, 4)[:, :2].astype(int)
    m = len(children) + 1
    within("k", k, 1, m)
    root = np.arange(2 * m - 1)
    for step in reversed(range(m - k)):
        root[children[step]] = root[m + step]
    return np.unique(root[:m], return_inverse=True)[1]


def cut_at(merges: Array, height: float) -> Labels:
    """The clusters once every merge up to this height is made. The heights must not fall."""
    return cut(merges, 1 + int((merges[:, 2] > height).sum()))
