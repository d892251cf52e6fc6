"""The laws of linkage. Ties change the tree, so the subject's merges are judged on their own terms."""

import numpy as np

from unsupcheck.fixtures.case import Values, distinct_rows
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.families import Groups, zeros_and_ones
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.common import (
    STRETCH,
    as_is_and_turned,
    in_most_trials,
    planned_trials,
    planted_groups,
)
from unsupcheck.properties.conventions import EUCLIDEAN, EXACT
from unsupcheck.properties.evidence import Findings, at_most, compare, exactly, first_seen
from unsupcheck.properties.law import Experiment, assuming, has, law
from unsupcheck.properties.linkage.model import (
    RISING,
    LinkageFit,
    can_be_cut_by_count,
    cut_among_ties,
    cut_by_count,
    no_tie_at_the_cut,
    no_tie_at_the_height,
    no_ties,
)

A_TREE = has.merges | has.k & has.labels


def cases(draw: Draw) -> Values:
    X = draw.data()
    X = X if draw.large or draw.chance(0.3) else X[:14]  # hand-written linkage is often cubic or worse
    return {"X": X, "k": draw.k(X) if draw.chance(0.7) else draw.between(1, len(X))}


single = Experiment("fit", cases, grows=True, stressed=0.25)


@law("linkage.cheapest-merge", on=single, needs=[has.merges, EXACT])
def cheapest_merge(fit: LinkageFit) -> Findings:
    """Every merge joins a cheapest pair of the clusters left."""
    yield at_most("cost by merge", fit.costs, fit.cheapest_left)


@law("linkage.heights", on=single, needs=[has.merges])
def heights(fit: LinkageFit) -> Findings:
    """The height of a merge is its cost, and its size is its number of rows."""
    yield compare("height by merge", fit.merges[:, 2], fit.costs_as_heights)
    yield exactly("size by merge", fit.merges[:, 3], fit.replay.sizes)


@law("linkage.cut", on=single, needs=[has.k, has.labels, has.merges | EXACT])
@assuming(cut_by_count, no_tie_at_the_cut)
def cut(fit: LinkageFit) -> Findings:
    """The labels are the k clusters left after the first m - k merges."""
    if fit.one_right_cut:
        yield exactly("labels", first_seen(fit.labels), fit.cut(fit.k))
    else:
        yield from cut_among_ties(fit)


def _within(inner: Labels, outer: Labels) -> bool:
    """Whether each inner cluster lies inside one outer cluster."""
    return len(set(zip(inner.tolist(), outer.tolist()))) == len(set(inner.tolist()))


@law("linkage.cluster-count", on=single, needs=[has.k, has.labels], minor=True)
@assuming(cut_by_count)
def cluster_count(fit: LinkageFit) -> Findings:
    """There are k clusters. Where merges tie at the cut, any number of those may be made, but no others.
    A k above the number of distinct rows gives at most k clusters, and none holds two distinct rows."""
    count, distinct = len(np.unique(fit.labels)), distinct_rows(fit.X)
    fewest, most = fit.cuts_by_height
    # Without the subject's tree, an earlier tie may have led it to other costs than the oracle's.
    if count == fit.k or fit.k >= distinct or fit.known(fit.m - most):
        # Rounding can break a tie even among equal rows, as their cosine distance need not be 0.
        holds = fewest <= count <= min(most, max(distinct, fit.k))
        yield exactly("number of clusters", count, fit.k, holds)
    if fewest < most and ("merges" in fit or fit.k >= distinct):
        coarse, fine = fit.cut(fewest), fit.cut(most)
        between = _within(fine, fit.labels) and _within(fit.labels, coarse)
        yield exactly("labels", first_seen(fit.labels), coarse, np.full(fit.m, between))


def _with_a_height(draw: Draw) -> Values:
    """Somewhat above the distance between two of the rows, or between their directions."""
    X = draw.data()[:14]
    near = np.abs(X[draw.between(1, len(X) - 1)] - X[0]).sum() or 1.0
    return {"X": X, "threshold": float(f"{draw.pick((near, near / 3, near / 8, 0.3, 0.01)) * 1.07:.3g}")}


@law(
    "linkage.cut-at-height",
    on=Experiment("height", _with_a_height, stressed=0),
    needs=[has.threshold, has.labels, has.merges | EXACT, RISING],
    audited=True,
)
@assuming(no_tie_at_the_height)
def cut_at_height(fit: LinkageFit) -> Findings:
    """With `threshold`, the labels are the clusters once every merge below that height is made."""
    made, _ = fit.merges_below
    yield exactly("labels", first_seen(fit.labels), fit.cut(fit.m - made))


def _many_ties(draw: Draw) -> Values:
    X = draw.data() if draw.table is not None else zeros_and_ones(draw.rng, 40, draw.between(2, 3))
    return {"X": X, "k": 2}


@law("linkage.ties", on=Experiment("ties", _many_ties, stressed=0), needs=[has.merges, EXACT])
def ties(fit: LinkageFit) -> Findings:
    """On rows of 0 and 1, where most distances tie, the merges still form a tree of cheapest pairs."""
    yield from cheapest_merge(fit)


def _few_rows(draw: Draw) -> Values:
    X = draw.data()[:8]
    return {"X": X, "k": draw.k(X)}


motion = Experiment("motion", _few_rows, as_is_and_turned)


@law("linkage.invariance", on=motion, needs=[A_TREE, EXACT, EUCLIDEAN])
@assuming(no_ties)
def invariance(first: LinkageFit, second: LinkageFit) -> Findings:
    """Without ties, reordering, turning and shifting the rows changes nothing, and heights stretch with
    them."""
    if "merges" in first:
        stretched = first.stretched_heights(STRETCH, second)
        yield compare("height after the change", second.merges[:, 2], stretched)
    else:
        yield exactly("labels after the change", first_seen(second.labels[::-1]), first_seen(first.labels))


# Statistical laws, which hold for approximate methods too.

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
    needs=[A_TREE, EUCLIDEAN],
)
@assuming(can_be_cut_by_count)
def recovery(fit: LinkageFit, planted: Array) -> bool:
    """Cut into k clusters, the tree of k far groups gives those groups in at least 80% of the trials."""
    labels = fit.labels if "labels" in fit and cut_by_count(fit) else fit.cut(len(set(planted)))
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
    needs=[has.merges],
)
def nearly_cheapest(fit: LinkageFit, planted: Array) -> bool:
    """Even an approximate method does not join two clusters that are 25% farther apart than one of them is
    from a third. This holds in at least 80% of the trials on 20 rows."""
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
    needs=[has.k, has.labels, EUCLIDEAN],
)
@assuming(cut_by_count)
def nearly_the_cut(fit: LinkageFit, planted: Array) -> bool:
    """Even an approximate method's clusters are no more than 25% wider than those of the exact cut, by the
    root of their squared error, in at least 80% of the trials on 60 rows. For single linkage, the exact cut's
    smallest gap is no more than 25% wider than theirs."""
    one_cluster = len(np.unique(fit.labels)) == 1
    return one_cluster or _looseness(fit, fit.labels) > _ROUGH * _looseness(fit, fit.reference_cut(fit.k))
