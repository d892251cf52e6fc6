"""Statistical laws for linkage, which hold for approximate methods too."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.planted import Groups
from unsupcheck.oracle import linkage
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.evidence import Undecided, first_seen
from unsupcheck.properties.linkage.laws import reference_cut
from unsupcheck.properties.linkage.observation import LinkageFit
from unsupcheck.properties.trials import in_most_trials, planned_trials, planted_groups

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
