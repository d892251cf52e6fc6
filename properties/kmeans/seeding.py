"""Laws for a k-means that promises to start by k-means++. Only the end of each fit can be seen."""

from itertools import permutations

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.planted import Groups
from unsupcheck.oracle import kmeans
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.common_fields import UNCAPPED
from unsupcheck.properties.kmeans.observation import MODEST_FALL, KMeansFit
from unsupcheck.properties.trials import groups_told_apart, in_most_trials, planted_groups

_NEEDS = "plus-plus own-start centers|labels euclidean"
_TRIALS = 400
# Two heavy points and a light one. Where the light one is far, the best result gives it a center, which
# uniform or unsquared odds do too rarely. Where it is near, they must not, which farthest-first always does.
_COUNTS, _THIRD_POINTS = (8, 8, 1), (4.0, 2.5)


def _tiny(draw: Draw) -> Values:
    X = np.repeat([0, 1, draw.setting], _COUNTS)[:, None] + 3.0
    datasets = draw.rng.permuted(np.tile(X, (_TRIALS, 1, 1)), axis=1)
    return {"X": datasets, "k": 2, "seed": draw.seed(), "n_init": 1, "max_iter": UNCAPPED}


def _tiny_weighted(draw: Draw) -> Values:
    X = np.tile(np.array([[0], [1], [draw.setting]]) + 3.0, (_TRIALS, 1, 1))
    return _tiny(draw) | {"X": X, "sample_weight": np.array(_COUNTS, dtype=float)}


def _ends(X: Array, w: Array) -> list[tuple[float, float]]:
    """For each ordered pair of starts, its probability under plain k-means++ and the J that it leads to."""
    points, rows = np.unique(X, axis=0, return_inverse=True)
    masses = np.bincount(rows.ravel(), w).astype(float)
    ends = []
    for first, second in permutations(range(len(points)), 2):
        odds = kmeans.plus_plus_odds(points, points[[first]], masses)
        J = kmeans.lloyd(points, points[[first, second]], weights=masses).distortion
        ends.append((masses[first] / masses.sum() * odds[second], J))
    return ends


def _rate_of_plain_seeding(values: Values) -> float:
    """Greedy seeding and restarts only lower it."""
    X = values["X"][0]
    ends = _ends(X, values.get("sample_weight", np.ones(len(X))))
    best = min(J for _, J in ends)
    return sum(chance for chance, J in ends if best * (1 + MODEST_FALL) < J)


def _worse_of_two(fit: KMeansFit, planted: Array) -> bool:
    """On three points, a fit ends in the worse of its two optima no more often than D^2 seeding leads to."""
    points, rows = np.unique(fit.X, return_inverse=True)
    masses = np.bincount(rows.ravel(), fit.w)
    joined = masses[:-1] * masses[1:] / (masses[:-1] + masses[1:]) * np.diff(points) ** 2
    return bool(fit.w @ fit.to_means.own > joined.min() * (1 + MODEST_FALL))


def _worse_with_weights(fit: KMeansFit, planted: Array) -> bool:
    """The same holds where the points have weights, by which their odds are multiplied."""
    return _worse_of_two(fit, planted)


odds, weighted_odds = (
    in_most_trials(
        law_id,
        "trials that ended in the worse optimum",
        cases=cases,
        settings=_THIRD_POINTS,
        rate=_rate_of_plain_seeding,
        needs=needs,
    )(missed)
    for law_id, cases, needs, missed in (
        ("kmeans.seeding-odds", _tiny, _NEEDS, _worse_of_two),
        ("kmeans.seeding-weights", _tiny_weighted, f"{_NEEDS} sample_weight", _worse_with_weights),
    )
)

# A row of a group that has a center already is drawn with a probability under k d / 150^2 each time.
MANY_FAR_GROUPS = (
    Groups(9, 2, 5, apart=150),
    Groups(20, 3, 3, apart=150),
    Groups(9, 2, 350, apart=150, ordered=True),
)


@in_most_trials(
    "kmeans.seeding-finds-groups",
    "trials that missed a group",
    cases=lambda draw: planted_groups(draw, 0.1) | {"n_init": 1, "max_iter": UNCAPPED},
    settings=MANY_FAR_GROUPS,
    rate=lambda values: 0.1,
    needs=_NEEDS,
)
def finds_groups(fit: KMeansFit, planted: Array) -> bool:
    """From one k-means++ start, all of 9 or 20 very far groups are found in at least 90% of the trials."""
    return groups_told_apart(fit.partition, planted) < fit.k
