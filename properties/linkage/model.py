"""What the laws of linkage share: one result, with its error units."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from unsupcheck.fixtures.case import distinct_rows
from unsupcheck.oracle import linkage
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.conventions import Trait
from unsupcheck.properties.evidence import LIMIT, Evidence, Findings, Misbehaved, exactly, first_seen
from unsupcheck.properties.fit import EPSILON, blocks
from unsupcheck.properties.quantity import Quantity
from unsupcheck.properties.scores import WithMetric

RISING = Trait(
    "rising",
    "Its `method` is neither `centroid` nor `median`.",
    lambda facts: facts.chosen.get("method") not in ("centroid", "median"),
    reason="its heights may fall, so a cut at a height has no one meaning",
)

# From the oracle's Ward cost, which is twice the rise in squared error.
WARD_HEIGHTS: dict[str, Callable[[Any], Any]] = {
    "distance": np.sqrt,
    "squared": lambda cost: cost,
    "sse": lambda cost: cost / 2,
    "root_sse": lambda cost: np.sqrt(cost / 2),
}


class Replay(NamedTuple):
    """For each merge."""

    costs: Array
    rivals: Array  # the cheapest other merge of either of its two clusters
    sizes: Array
    errors: Array  # of the costs


def _is_tree(children: Array) -> bool:
    """Each row and each earlier merge is used exactly once."""
    m = len(children) + 1
    in_time = (children < m + np.arange(m - 1)[:, None]).all()
    return bool(in_time and (np.sort(children, axis=None) == np.arange(2 * m - 2)).all())


def under(merges: Array, step: int) -> Labels:
    """In rising order, the rows and then the merges m + t that make up one merge, itself included."""
    m = len(merges) + 1
    nodes, children = [m + step], merges[:, :2].astype(int).tolist()
    for node in nodes:
        nodes += children[node - m] if node >= m else ()
    return np.sort(nodes)


def _own_sizes(costs: Array) -> Array:
    """A merge of rows that are equal, or nearly so, is measured against the largest."""
    return np.where(costs > 1e-10 * costs.max(), costs, costs.max() or 1)


class LinkageFit(WithMetric):
    def undefined(self) -> bool:
        return self.lacks_a_direction

    def excuse(self) -> str | None:
        if self.lacks_a_direction:
            return "a row of zeros, for the cosine"
        return "k above the distinct rows" if self.arguments.get("k", 1) > distinct_rows(self.X) else None

    def offending_rows(self, evidence: Evidence) -> Labels:
        """Those of the first merge that is past the limit."""
        if not evidence.what.endswith(" by merge"):
            return np.zeros(0, int)
        nodes = under(self.merges, int((evidence.ratios > LIMIT).argmax()))
        return nodes[nodes < self.m]

    def flaws(self) -> Iterator[str]:
        if "merges" not in self or _is_tree(children := self.merges[:, :2]):
            return
        message = "merges is not a tree: each row 0..m-1 and each earlier merge m + t must be used once"
        if _is_tree(children - 1):
            raise Misbehaved(
                "invalid", message, slip="The merges are 1-based: subtract 1 from the first two columns."
            )
        if _is_tree(np.where(children < 0, -children - 1, children + self.m - 1)):
            raise Misbehaved(
                "invalid", message, slip="The merges are R's: turn -i into i - 1, and t into m + t - 1."
            )
        yield message

    def _power(self, name: str) -> Any:
        one, doubled = self.heights(np.array([1.0, 4.0 if self.squared else 2.0]))
        return np.array([0, 0, round(np.log2(doubled / one)), 0]) if name == "merges" else 0

    @property
    def squared(self) -> bool:
        return self.method in linkage.SQUARED and self.conventions.get("distance") != "unsquared"

    @property
    def may_invert(self) -> bool:
        """Whether a merge can be cheaper than the one before it."""
        return self.method in ("centroid", "median")

    def forest(self) -> linkage.Forest:
        return linkage.Forest(self.measured, self.method, unsquared=not self.squared, metric=self.metric)

    def heights(self, costs: Array) -> Array:
        return WARD_HEIGHTS[self.conventions.get("ward_height", "distance")](costs) if self.squared else costs

    def cost_errors(self, costs: Array, sizes: Array) -> Array:
        """A cost averages distances, or for Ward adds up to `size` squared ones."""
        u, drift = self.squared_distance_error(), self.eps * self.magnitude
        if self.metric != "euclidean":
            return self.eps * (self.terms + self.d) * costs + self.distance_error
        if self.may_invert:  # each merge takes one cost from others, so the errors of the largest stay
            return np.full(len(costs), self.m * u if self.squared else self.m * np.sqrt(u))
        if self.squared:
            centered = self.eps * (self.terms + self.d) * costs + sizes * drift * (
                np.sqrt(sizes * costs) + sizes**2 * drift
            )
            return centered + (sizes * u if self.raw else 0)
        # Rows of different clusters are at least as far apart as the cheapest merge of two single rows.
        apart = (
            costs if self.method in ("single", "complete") else np.minimum(costs, self._first_gap(costs, u))
        )
        error = drift + (u / np.maximum(apart, np.sqrt(u) + 1e-300) if self.raw else 0)
        return self.eps * (self.terms + self.d) * costs + error * (sizes if self.method == "ward" else 1)

    @staticmethod
    def _first_gap(costs: Array, u: float) -> float:
        return float(costs[costs > np.sqrt(u)].min(initial=np.inf))

    def follow(self, choose: Callable[[linkage.Forest, int], tuple[int, int]]) -> Replay:
        """Make the m - 1 merges that `choose` names by their slots, and measure each."""
        forest, rows, floors = self.forest(), [], np.zeros(self.m)
        for steps in blocks(self.m - 1, 256):
            for step in range(steps.start, steps.stop):
                a, b = choose(forest, step)
                from_a, from_b = forest.costs(a), forest.costs(b)
                cost, from_a[b], from_b[a] = from_a[b], np.inf, np.inf
                rival = min(from_a.min(), from_b.min())
                if self.may_invert:  # a cheaper pair elsewhere would not show in the later merges
                    one, other, cheapest = linkage.cheapest_pair(forest, floors)
                    rival, floors[a] = rival if {one, other} == {a, b} else cheapest, -np.inf
                forest.merge(a, b)
                rows.append((cost, rival, forest.sizes[a]))
        costs, rivals, sizes = np.array(rows).T
        return Replay(costs, rivals, sizes, self.cost_errors(np.maximum(costs, 0), sizes))

    @cached_property
    def replay(self) -> Replay:
        slots = list(range(self.m))

        def the_subjects(forest: linkage.Forest, step: int) -> tuple[int, int]:
            a, b = (slots[int(child)] for child in self.merges[step, :2])
            slots.append(a)
            return a, b

        return self.follow(the_subjects)

    @cached_property
    def reference(self) -> tuple[Replay, Array]:
        """The oracle's own merges, measured alike, and the slots that each joins."""
        floors, joined = np.zeros(self.m), []

        def the_cheapest(forest: linkage.Forest, step: int) -> tuple[int, int]:
            joined.append(linkage.cheapest_pair(forest, floors)[:2])
            return joined[-1]

        return self.follow(the_cheapest), np.array(joined)

    def tie(self, errors: Any) -> Any:
        """How far rounding can move costs with these errors. No budget makes the oracle's own any finer."""
        return LIMIT * errors * max(1, EPSILON["float64"] / self.eps)

    @property
    def tree(self) -> Replay:
        """The subject's merges if it returns them, or else the oracle's."""
        return self.replay if "merges" in self else self.reference[0]

    @property
    def costs(self) -> Quantity:
        return Quantity(self.replay.costs, self.replay.errors.max(), _own_sizes(self.replay.costs))

    @property
    def cheapest_left(self) -> Quantity:
        """Had a cheaper pair been left, one of its clusters would be a rival now, or merge for less later."""
        cheapest = np.minimum(self.replay.costs, self.replay.rivals)
        cheapest = cheapest if self.may_invert else np.minimum.accumulate(cheapest[::-1])[::-1]
        return Quantity(cheapest, self.replay.errors.max())

    @property
    def costs_as_heights(self) -> Quantity:
        costs = np.maximum(self.replay.costs, 0)
        heights = self.heights(costs)
        errors = self.heights(costs + self.replay.errors) - heights + self.eps * heights
        return Quantity(heights, errors, _own_sizes(heights))

    def stretched_heights(self, factor: float, stretched: "LinkageFit") -> Quantity:
        """Its heights on data that is so much wider, with the rounding of this fit and of that one."""
        costs, _, sizes, errors = self.reference[0]
        in_cost = factor ** (1 + self.squared)
        in_height = self.heights(np.array(in_cost)) / self.heights(np.array(1.0))
        errors = 3 * errors + stretched.cost_errors(costs * in_cost, sizes)
        return in_height * Quantity(self.merges[:, 2], self.heights(costs + errors) - self.heights(costs))

    def reference_cut(self, k: int) -> Labels:
        labels = np.arange(self.m)
        for a, b in self.reference[1][: self.m - k][::-1]:
            labels[b] = labels[a]
        return first_seen(labels)

    def cut(self, k: int) -> Labels:
        """The k clusters that are left in `tree` after m - k merges."""
        return first_seen(linkage.cut(self.merges, k)) if "merges" in self else self.reference_cut(k)

    @property
    def cuts_by_height(self) -> tuple[int, int]:
        """The numbers of clusters, next below and above k, that a cut by height can leave.

        Both are k, unless the last merge made ties with the first one not made.
        """
        costs, errors = np.r_[0, self.tree.costs, np.inf], np.r_[0, self.tree.errors, 0]
        counts = self.m - np.flatnonzero(np.abs(np.diff(costs)) > self.tie(errors[1:] + errors[:-1]))
        return int(counts[counts <= self.k].max()), int(counts[counts >= self.k].min(initial=self.m))

    @cached_property
    def merges_below(self) -> tuple[int, int]:
        """How many lie below the threshold for certain, and how many may."""
        costs, margins = self.tree.costs, self.tie(self.tree.errors)
        low, high = (self.heights(np.maximum(costs + sign * margins, 0)) for sign in (-1, 1))
        return int((high < self.threshold).sum()), int((low <= self.threshold).sum())

    def known(self, merges: int) -> bool:
        """Whether the subject's first so many merges are those of `tree`."""
        return "merges" in self or self.unique(merges)

    @cached_property
    def one_right_cut(self) -> bool:
        return self.cuts_by_height[0] == self.k and self.known(self.m - self.k)

    def unique(self, merges: int) -> bool:
        """Whether no tie could have changed the oracle's first so many merges. None changes single linkage's
        clusters."""
        replay = self.reference[0]
        margins = (replay.rivals - replay.costs - 2 * self.tie(replay.errors.max()))[:merges]
        duplicates = replay.costs[:merges] == 0  # equal rows come to the same in any order
        return self.method == "single" or bool(
            ((margins > 0) | (duplicates & (replay.rivals[:merges] == 0))).all()
        )


def cut_by_count(fit: LinkageFit) -> bool:
    """The tree is cut into k clusters, and not at a height."""
    return "threshold" not in fit


def can_be_cut_by_count(fit: LinkageFit) -> bool:
    """The subject returns its merges, or cuts into k clusters."""
    return "merges" in fit or cut_by_count(fit)


def no_tie_at_the_cut(fit: LinkageFit) -> bool:
    """No tie between merges leaves the cut open.

    An audit of labels alone searches among the ties. A check has other cases, and no time for that.
    """
    return fit.one_right_cut or (fit.recorded and "merges" not in fit)


def no_tie_at_the_height(fit: LinkageFit) -> bool:
    """No merge lies at the threshold, and no tie below it makes the cut ambiguous."""
    certain, possible = fit.merges_below
    return certain == possible and fit.known(certain)


def no_ties(first: LinkageFit, second: LinkageFit) -> bool:
    """No tie between merges makes the result ambiguous."""
    return first.unique(first.m) if "merges" in first else first.one_right_cut and second.one_right_cut


# Labels without merges, on data whose distances tie, so that more than one cut is right.

_ROUNDS = 12  # each merges about a third of the clusters that no tie holds up
_ORDERS = 6  # in which to break the ties


def _tie(fit: LinkageFit, cost: float) -> float:
    """How far apart rounding can put two costs of about this size."""
    costs, _, _, errors = fit.reference[0]
    return 2 * fit.tie(errors[: 1 + np.searchsorted(costs, cost)].max())


def _forced_clusters(fit: LinkageFit) -> Labels:
    """Two clusters that are clearly each other's nearest merge in every right tree."""
    forest, slots = fit.forest(), np.arange(fit.m)
    for _ in range(_ROUNDS):
        nearest = {}
        for a in np.flatnonzero(forest.sizes).tolist():
            costs = forest.costs(a)
            b, second = np.argpartition(costs, 1)[:2]
            if costs[b] + _tie(fit, costs[b]) < costs[second]:
                nearest[a] = int(b)
        for a, b in nearest.items():
            if a < b and nearest.get(b) == a:
                forest.merge(a, b)
                slots[slots == b] = a
    return slots


def _torn_rows(groups: Labels, forced: Labels) -> Labels:
    """The labels, with those put right that tear a forced cluster which is not made of whole groups."""
    mended = groups.copy()
    for slot in np.unique(forced):
        inside = forced == slot
        if np.isin(groups[~inside], groups[inside]).any():
            mended[inside] = np.bincount(groups[inside]).argmax()
    return mended


def _reachable(fit: LinkageFit, groups: Labels, order: Array) -> bool:
    """Whether the cheapest merge within a group is, step after step, as cheap as any."""
    forest, floors, inside = fit.forest(), np.zeros(fit.m), np.zeros(fit.m)
    for _ in range(fit.m - groups.max() - 1):
        while True:  # as `cheapest_pair`, with the other groups left out
            a = int(np.where(forest.sizes > 0, inside, np.inf).argmin())
            costs = np.where(groups == groups[a], forest.costs(a) * (1 + 1e-12 * (order + order[a])), np.inf)
            b = int(costs.argmin())
            if costs[b] <= inside[a]:
                break
            inside[a] = costs[b]
        cheapest = linkage.cheapest_pair(forest, floors)[2]
        if forest.costs(a)[b] > cheapest + _tie(fit, cheapest):
            return False
        forest.merge(a, b)
        inside[a] = -np.inf
    return True


def cut_among_ties(fit: LinkageFit) -> Findings:
    """Wrong if no way to break the ties could give them, and right if one is found that does."""
    groups = np.unique(fit.labels, return_inverse=True)[1]
    if fit.may_invert or groups.max() + 1 != fit.k:
        return
    mended = _torn_rows(groups, _forced_clusters(fit))
    rising, rng = np.arange(fit.m) / fit.m, np.random.default_rng(0)
    orders = [rising, 0 * rising, 1 - rising, *rng.random((_ORDERS - 3, fit.m))]
    if (mended != groups).any() or any(_reachable(fit, groups, order) for order in orders):
        yield exactly("labels", groups, mended)
