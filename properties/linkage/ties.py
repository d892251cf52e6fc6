"""Labels without merges, on data whose distances tie, so that more than one cut is right."""

import numpy as np

from unsupcheck.oracle import linkage
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.evidence import LIMIT, Findings, exactly
from unsupcheck.properties.linkage.observation import LinkageFit

_ROUNDS = 12  # each merges about a third of the clusters that no tie holds up
_ORDERS = 6  # in which to break the ties


def _tie(fit: LinkageFit, cost: float) -> float:
    """How far apart rounding can put two costs of about this size."""
    costs, _, _, errors = fit.reference[0]
    return 2 * LIMIT * float(errors[: 1 + np.searchsorted(costs, cost)].max())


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
