"""Laws of linkage. Ties change the tree, so the subject's merges are judged on their own terms."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle import linkage
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.evidence import Findings, at_most, compare, exactly, first_seen, rarely
from unsupcheck.properties.law import Experiment, Function, Subject, law
from unsupcheck.properties.linkage.run import WARD_HEIGHTS, LinkageRun
from unsupcheck.properties.probing import nearest, sample
from unsupcheck.properties.shared import moved, trials_with_truth, two_far_groups, well_behaved


def cases(draw: Draw) -> Values:
    X = draw.data()
    X = X if draw.large or draw.chance(0.3) else X[:14]  # hand-written linkage is often cubic or worse
    return {"X": X, "k": draw.k(X) if draw.chance(0.7) else draw.between(1, len(X))}


fit = Experiment("fit", cases, climbs=True, stressed=0.25)
well_behaved("linkage", fit)


@law("linkage.cheapest-merge", on=fit, needs="merges exact")
def cheapest_merge(run: LinkageRun) -> Findings:
    """Every merge joins a cheapest pair of the clusters left."""
    # Had a cheaper pair been left, one of its clusters would be a rival now or would merge for less later.
    costs, rivals, _, errors = run.replay
    cheapest = np.minimum.accumulate(np.minimum(costs, rivals)[::-1])[::-1]
    yield at_most("cost by merge", costs, cheapest, 2 * errors.max())


@law("linkage.heights", on=fit, needs="merges")
def heights(run: LinkageRun) -> Findings:
    """The height of a merge is its cost, and its size is the rows that it holds."""
    costs, _, sizes, errors = run.replay
    expected = run.heights(np.maximum(costs, 0))
    unit = run.heights(np.maximum(costs, 0) + errors) - expected + run.eps * expected
    yield compare("height by merge", run.merges[:, 2], expected, unit)
    yield exactly("size by merge", run.merges[:, 3], sizes)


def reference_cut(run: LinkageRun) -> Labels:
    labels = np.arange(run.m)
    for a, b in run.reference[1][: run.m - run.k][::-1]:
        labels[b] = labels[a]
    return first_seen(labels)


def _one_right_cut(run: LinkageRun) -> bool:
    replay = run.reference[0]
    return run.clear_cut(replay) and run.unique(replay, run.m - run.k)


@law("linkage.cut", on=fit, needs="k labels merges|exact")
def cut(run: LinkageRun) -> Findings:
    """The labels are the k clusters left after the first m - k merges."""
    if "merges" in run:
        if run.clear_cut(run.replay):
            yield exactly("labels", first_seen(run.labels), first_seen(linkage.cut(run.merges, run.k)))
    elif _one_right_cut(run):
        yield exactly("labels", first_seen(run.labels), reference_cut(run))


def _as_is_and_moved(subject: Subject, values: Values) -> tuple[LinkageRun, LinkageRun]:
    X = values["X"]
    return subject(values), subject(values, X=moved(X, X)[::-1])


def _few_rows(draw: Draw) -> Values:
    X = draw.data()[:8]
    return {"X": X, "k": draw.k(X)}


motion = Experiment("motion", _few_rows, _as_is_and_moved)


@law("linkage.invariance", on=motion, needs="merges|k+labels exact")
def invariance(runs: tuple[LinkageRun, LinkageRun]) -> Findings:
    """Without ties, reordering, turning and shifting the rows changes nothing, and heights stretch with
    them."""
    first, second = runs
    if "merges" not in first:
        if _one_right_cut(first) and _one_right_cut(second):
            yield exactly(
                "labels after the change", first_seen(second.labels[::-1]), first_seen(first.labels)
            )
    elif first.unique(replay := first.reference[0], first.m):
        stretch = first.heights(np.array(1.5**2 if first.squared else 1.5)) / first.heights(np.array(1.0))
        errors = 3 * replay.errors + second.cost_errors(
            replay.costs * 1.5 ** (1 + first.squared), replay.sizes
        )
        unit = stretch * (first.heights(replay.costs + errors) - first.heights(replay.costs))
        yield compare("height after the change", second.merges[:, 2], stretch * first.merges[:, 2], unit)


easy = Experiment(
    "easy", lambda draw: two_far_groups(draw, 8, 2), trials_with_truth, planted=True, repeated=True
)


@law("linkage.recovery", on=easy, needs="merges|k+labels")
def recovery(runs: list[tuple[LinkageRun | None, Array]]) -> Findings:
    """Even an approximate linkage finds two groups that lie far apart, in at least 80% of the trials."""

    def found(run: LinkageRun) -> Labels:
        return first_seen(run.labels if "labels" in run else linkage.cut(run.merges, 2))

    misses = [run is None or bool((found(run) != first_seen(planted)).any()) for run, planted in runs]
    yield from rarely("trials that missed the two groups", misses, rate=0.2)


def _ward_height(subject: Subject, runs: list[LinkageRun]) -> Values:
    run = runs[0]
    if not run.squared or "merges" not in run:
        return {}
    cost = run.replay.costs[-1]
    return {
        "ward_height": nearest(
            run.merges[-1, 2], {name: height(cost) for name, height in WARD_HEIGHTS.items()}
        )
    }


LINKAGE = Function(
    "linkage",
    LinkageRun,
    arguments=("X", "method"),
    controls=("k",),
    samples=lambda: [{"X": 3 * sample(m, d), "k": 3} for m, d in ((11, 3), (9, 2))],
    probes=(_ward_height,),
    conventions=("label_base", "ward_height", "distance"),
    kinds=("method", linkage.METHODS),
    quadratic=True,
)
