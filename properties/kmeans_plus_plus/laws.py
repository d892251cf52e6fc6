"""The laws of k-means++."""

from collections import Counter

import numpy as np

from unsupcheck.fixtures.case import Values, distinct_rows
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle import kmeans
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.common import in_most_trials, planted_groups, sometimes, trials
from unsupcheck.properties.conventions import EXACT
from unsupcheck.properties.evidence import Findings, compare, exactly
from unsupcheck.properties.kmeans.laws import MANY_FAR_GROUPS
from unsupcheck.properties.kmeans_plus_plus.model import Counts, Seeds
from unsupcheck.properties.law import Experiment, Subject, has, law


def cases(draw: Draw) -> Values:
    X = draw.data()
    return {"X": X, "k": draw.k(X)} | sometimes(
        draw, seed=(0.9, draw.seed()), sample_weight=(0.3, draw.weights(X))
    )


single = Experiment("fit", cases, grows=True, stressed=0.25)


@law("kmeans_plus_plus.centers-are-rows", on=single)
def centers_are_rows(seeds: Seeds) -> Findings:
    """Each center is a row of the data. No point is taken twice while another is left."""
    yield compare("centers", seeds.values, seeds.nearest_rows)
    different = distinct_rows(seeds.nearest_rows.value)
    if different == seeds.k or seeds.a_point_is_left:
        yield exactly("different centers", different, seeds.k)


_TRIALS = 400
_SLANT = np.array([0.6, 0.8])  # the points lie on this line, since a single column is an edge case
# Points, the rows that each has, and k. Heavy points near each other and a light one far away set squared
# distances apart from plain ones. With k = 3, the distance must be to the nearest of the centers.
_TINY = (
    ((0, 1.1, 4), (8, 7, 1), 2),
    ((0, 1.1, 2.6, 6.5), (9, 5, 2, 1), 2),
    ((0, 1.1, 5, 8.3), (6, 4, 2, 1), 3),
    ((0, 2, 5.4, 7), (2, 12, 1, 8), 3),  # a light point just past the middle of two heavy ones
)


def _repeated_rows(draw: Draw) -> Values:
    points, counts, k = draw.setting
    X = draw.rng.permutation(np.repeat(points, counts))[:, None] * _SLANT + 3
    return {"X": np.tile(X, (_TRIALS, 1, 1)), "k": k, "seed": draw.seed()}


def _weighted_rows(draw: Draw) -> Values:
    points, counts, k = draw.setting
    X = np.tile(np.array(points)[:, None] * _SLANT + 3, (_TRIALS, 1, 1))
    return {"X": X, "k": k, "sample_weight": np.array(counts, dtype=float), "seed": draw.seed()}


def _counted(subject: Subject, values: Values) -> Counts:
    points, rows = np.unique(values["X"][0], axis=0, return_inverse=True)
    masses = np.bincount(rows.ravel(), values.get("sample_weight")).astype(float)
    found = (kmeans.assign(seeds.values, points).tolist() for seeds in trials(subject, values) if seeds)
    seen = Counter(tuple(sorted(set(chosen))) for chosen in found)
    return Counts(points, masses, values["k"], seen)


def _as_often_as_expected(counts: Counts) -> Findings:
    chances = counts.best_fit()
    sets, total = (
        sorted({*counts.seen, *(chosen for chosen in chances if chances[chosen])}),
        counts.seen.total(),
    )
    got, expected = np.array([(counts.seen[s], round(total * chances.get(s, 0))) for s in sets]).T
    yield exactly(
        f"count of each set of centers, of {total}", got, expected, np.full(len(sets), counts.fit(chances))
    )


plain, weighted = (
    Experiment(name, tiny, _counted, planted=True, repeated=True, settings=_TINY)
    for name, tiny in (("plain", _repeated_rows), ("weighted", _weighted_rows))
)


@law("kmeans_plus_plus.distribution", on=plain, needs=[EXACT])
def distribution(counts: Counts) -> Findings:
    """The first center is a uniformly random row. Each further one is drawn in proportion to its squared
    distance to the nearest center so far, or is the best of several such draws."""
    return _as_often_as_expected(counts)


@law("kmeans_plus_plus.weights", on=weighted, needs=[has.sample_weight, EXACT])
def weights(counts: Counts) -> Findings:
    """A row of weight w is drawn as often as w copies of it would be."""
    return _as_often_as_expected(counts)


@in_most_trials(
    "kmeans_plus_plus.finds-groups",
    "trials that missed a group",
    cases=lambda draw: planted_groups(draw, 0.1),
    settings=MANY_FAR_GROUPS,
    rate=lambda values: 0.1,
)
def finds_groups(seeds: Seeds, planted: Array) -> bool:
    """Each of 9 or 20 very far groups gets a center in at least 90% of the trials."""
    return len(set(planted[seeds.rows])) < seeds.k
