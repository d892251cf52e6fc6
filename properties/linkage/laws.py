"""The laws of linkage."""

import numpy as np

from unsupcheck.fixtures.case import Values, distinct_rows
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.families import Groups, zeros_and_ones
from unsupcheck.oracle import linkage
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.common import (
    STRETCH,
    as_is_and_turned,
    in_most_trials,
    planned_trials,
    planted_groups,
)
from unsupcheck.properties.evidence import LIMIT, Findings, Undecided, at_most, compare, exactly, first_seen
from unsupcheck.properties.law import Experiment, law
from unsupcheck.properties.linkage.model import LinkageFit, cut_among_ties

# ---- Laws of linkage. Ties change the tree, so the subject's merges are judged on their own terms.


def cases(draw: Draw) -> Values:
    X = draw.data()
    X = X if draw.large or draw.chance(0.3) else X[:14]  # hand-written linkage is often cubic or worse
    return {"X": X, "k": draw.k(X) if draw.chance(0.7) else draw.between(1, len(X))}


single = Experiment("fit", cases, grows=True, stressed=0.25)


def _own_sizes(costs: Array) -> Array:
    """A merge of rows that are equal, or nearly so, is measured against the largest."""
    return np.where(costs > 1e-10 * costs.max(), costs, costs.max() or 1)


@law("linkage.cheapest-merge", on=single, needs="merges exact")
def cheapest_merge(fit: LinkageFit) -> Findings:
    """Every merge joins a cheapest pair of the clusters left."""
    # Had a cheaper pair been left, one of its clusters would be a rival now or would merge for less later.
    costs, rivals, _, errors = fit.replay
    cheapest = np.minimum(costs, rivals)
    cheapest = cheapest if fit.may_invert else np.minimum.accumulate(cheapest[::-1])[::-1]
    yield at_most("cost by merge", costs, cheapest, 2 * errors.max()).sized(_own_sizes(costs))


@law("linkage.heights", on=single, needs="merges")
def heights(fit: LinkageFit) -> Findings:
    """The height of a merge is its cost, and its size is the rows that it holds."""
    costs, _, sizes, errors = fit.replay
    expected = fit.heights(np.maximum(costs, 0))
    unit = fit.heights(np.maximum(costs, 0) + errors) - expected + fit.eps * expected
    yield compare("height by merge", fit.merges[:, 2], expected, unit).sized(_own_sizes(expected))
    yield exactly("size by merge", fit.merges[:, 3], sizes)


def reference_cut(fit: LinkageFit, k: int) -> Labels:
    labels = np.arange(fit.m)
    for a, b in fit.reference[1][: fit.m - k][::-1]:
        labels[b] = labels[a]
    return first_seen(labels)


def _one_right_cut(fit: LinkageFit) -> bool:
    replay = fit.reference[0]
    return fit.clear_cut(replay) and fit.unique(replay, fit.m - fit.k)


@law("linkage.cut", on=single, needs="k labels merges|exact")
def cut(fit: LinkageFit) -> Findings:
    """The labels are the k clusters left after the first m - k merges."""
    if "threshold" in fit:
        return
    if "merges" in fit:
        if fit.clear_cut(fit.replay):
            yield exactly("labels", first_seen(fit.labels), first_seen(linkage.cut(fit.merges, fit.k)))
    elif _one_right_cut(fit):
        yield exactly("labels", first_seen(fit.labels), reference_cut(fit, fit.k))
    elif fit.recorded:  # a check has other cases, and no time for this
        yield from cut_among_ties(fit)


def _within(inner: Labels, outer: Labels) -> bool:
    """Whether each inner cluster lies inside one outer cluster."""
    return len(set(zip(inner.tolist(), outer.tolist()))) == len(set(inner.tolist()))


@law("linkage.cluster-count", on=single, needs="k labels")
def cluster_count(fit: LinkageFit) -> Findings:
    """There are k clusters. Where merges tie at the cut, all of those or none may be made, but no others.
    So a k above the number of distinct rows gives k clusters, or one for each distinct row."""
    if "threshold" in fit:
        return
    count, distinct = len(np.unique(fit.labels)), distinct_rows(fit.X)
    replay = fit.replay if "merges" in fit else fit.reference[0]
    fewest, most = fit.cuts_by_height(replay)
    # Without the subject's tree, an earlier tie may have led it to other costs than the oracle's.
    known = "merges" in fit or fit.k >= distinct or fit.unique(replay, fit.m - most)
    if known or count == fit.k:
        holds = count == fit.k or fewest <= count <= min(most, distinct)
        yield exactly("number of clusters", count, fit.k, holds)
    if fewest < most and ("merges" in fit or fit.k >= distinct):
        coarse, fine = (
            linkage.cut(fit.merges, k) if "merges" in fit else reference_cut(fit, k) for k in (fewest, most)
        )
        between = _within(fine, fit.labels) and _within(fit.labels, coarse)
        yield exactly("labels", first_seen(fit.labels), first_seen(coarse), np.full(fit.m, between))


def _with_a_height(draw: Draw) -> Values:
    """Somewhat above the distance between two of the rows, or between their directions."""
    X = draw.data()[:14]
    near = np.abs(X[draw.between(1, len(X) - 1)] - X[0]).sum() or 1.0
    return {"X": X, "threshold": float(f"{draw.pick((near, near / 3, near / 8, 0.3, 0.01)) * 1.07:.3g}")}


@law(
    "linkage.cut-at-height",
    on=Experiment("height", _with_a_height, stressed=0),
    needs="threshold labels merges|exact rising",
    audited=True,
)
def cut_at_height(fit: LinkageFit) -> Findings:
    """With `threshold`, the labels are the clusters once every merge below that height is made."""
    replay = fit.replay if "merges" in fit else fit.reference[0]
    low, high = (fit.heights(np.maximum(replay.costs + sign * LIMIT * replay.errors, 0)) for sign in (-1, 1))
    made = int((high < fit.threshold).sum())
    if made == (low <= fit.threshold).sum() and ("merges" in fit or fit.unique(replay, made)):
        expected = (
            linkage.cut(fit.merges, fit.m - made) if "merges" in fit else reference_cut(fit, fit.m - made)
        )
        yield exactly("labels", first_seen(fit.labels), first_seen(expected))


def _many_ties(draw: Draw) -> Values:
    X = draw.data() if draw.table is not None else zeros_and_ones(draw.rng, 40, draw.between(2, 3))
    return {"X": X, "k": 2}


@law("linkage.ties", on=Experiment("ties", _many_ties, stressed=0), needs="merges exact")
def ties(fit: LinkageFit) -> Findings:
    """On rows of 0 and 1, where most distances tie, the merges still form a tree of cheapest pairs."""
    yield from cheapest_merge(fit)


def _few_rows(draw: Draw) -> Values:
    X = draw.data()[:8]
    return {"X": X, "k": draw.k(X)}


motion = Experiment("motion", _few_rows, as_is_and_turned)


@law("linkage.invariance", on=motion, needs="merges|k+labels exact euclidean")
def invariance(fits: tuple[LinkageFit, LinkageFit]) -> Findings:
    """Without ties, reordering, turning and shifting the rows changes nothing, and heights stretch with
    them."""
    first, second = fits
    if "merges" not in first:
        if _one_right_cut(first) and _one_right_cut(second):
            yield exactly(
                "labels after the change", first_seen(second.labels[::-1]), first_seen(first.labels)
            )
    elif first.unique(replay := first.reference[0], first.m):
        stretch = first.heights(np.array(STRETCH ** (1 + first.squared))) / first.heights(np.array(1.0))
        errors = 3 * replay.errors + second.cost_errors(
            replay.costs * STRETCH ** (1 + first.squared), replay.sizes
        )
        unit = stretch * (first.heights(replay.costs + errors) - first.heights(replay.costs))
        yield compare("height after the change", second.merges[:, 2], stretch * first.merges[:, 2], unit)


# ---- Statistical laws for linkage, which hold for approximate methods too.

_RATE = 0.2
_ROUGH = 1.25  # times the cheapest distance


@in_most_trials(
    "linkage.recovery",
    "trials that missed the groups",
    cases=lambda draw: planted_groups(draw, _RATE),
    settings=(
        Groups(2, 2, 4),
        Groups(3, 1, 3, unequal=True),
        Groups(5, 3, 3, width=0.25),
        Groups(8, 2, 2),
    ),
    rate=lambda values: _RATE,
    needs="merges|k+labels euclidean",
)
def recovery(fit: LinkageFit, planted: Array) -> bool:
    """Cut into k clusters, the tree of k far groups gives those groups in at least 80% of the trials."""
    if "threshold" in fit and "merges" not in fit:
        raise Undecided("the subject always cuts at a height")
    labels = (
        fit.labels
        if "labels" in fit and "threshold" not in fit
        else linkage.cut(fit.merges, len(set(planted)))
    )
    return bool((first_seen(labels) != first_seen(planted)).any())


def _scattered(draw: Draw) -> Values:
    X = draw.rng.uniform(0, 100, size=(planned_trials(draw, _RATE), draw.setting, 2)).round(1)
    return {"X": X, "k": 3, "seed": draw.seed()}


@in_most_trials(
    "linkage.nearly-cheapest",
    "trials with a merge far from the cheapest",
    cases=_scattered,
    settings=(20,),  # rows
    rate=lambda values: _RATE,
    needs="merges",
)
def nearly_cheapest(fit: LinkageFit, planted: Array) -> bool:
    """Even an approximate method joins no pair that is 25% farther apart than one of the two is from another
    cluster, in at least 80% of the trials on 20 rows."""
    costs, rivals, _, _ = fit.replay
    return bool((costs > _ROUGH ** (1 + fit.squared) * rivals).any())


def _looseness(fit: LinkageFit, labels: Labels) -> float:
    """Single linkage keeps the clusters far apart. The other methods keep each one tight."""
    if fit.method == "single":
        distances = np.linalg.norm(fit.X[:, None] - fit.X, axis=2)
        return 1 / distances[labels[:, None] != labels].min()
    clusters = (fit.X[labels == label] for label in np.unique(labels))
    return float(np.sqrt(sum(len(rows) * rows.var(axis=0).sum() for rows in clusters)))


@in_most_trials(
    "linkage.nearly-the-cut",
    "trials with a cut far worse than the method's",
    cases=lambda draw: _scattered(draw) | {"k": 4},
    settings=(60,),  # rows
    rate=lambda values: _RATE,
    needs="k labels euclidean",
)
def nearly_the_cut(fit: LinkageFit, planted: Array) -> bool:
    """Even an approximate method's clusters are no more than 25% wider than those of the exact cut, by the
    root of their squared error, in at least 80% of the trials on 60 rows. For single linkage, the exact cut's
    smallest gap is no more than 25% wider than theirs."""
    if "threshold" in fit:
        raise Undecided("the subject always cuts at a height")
    if len(np.unique(fit.labels)) == 1:
        return True
    return _looseness(fit, fit.labels) > _ROUGH * _looseness(fit, reference_cut(fit, fit.k))
