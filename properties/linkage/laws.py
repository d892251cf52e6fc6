"""Laws of linkage. Ties change the tree, so the subject's merges are judged on their own terms."""

import numpy as np

from unsupcheck.fixtures.case import Values, distinct_rows
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.families import zeros_and_ones
from unsupcheck.oracle import linkage
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.common_laws import STRETCH, as_is_and_turned
from unsupcheck.properties.evidence import LIMIT, Findings, at_most, compare, exactly, first_seen
from unsupcheck.properties.law import Experiment, law
from unsupcheck.properties.linkage.observation import LinkageFit
from unsupcheck.properties.linkage.ties import cut_among_ties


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
