"""The laws of the silhouette."""

import numpy as np

from unsupcheck.properties.evidence import Findings, compare
from unsupcheck.properties.fit import approximation
from unsupcheck.properties.law import law
from unsupcheck.properties.scores import motion, single
from unsupcheck.properties.silhouette.model import Silhouette


@law("silhouette.matches-definition", on=single)
def matches_definition(score: Silhouette) -> Findings:
    """s = (b - a) / max(a, b), where a is the mean distance to the other points of the same cluster and b the
    smallest mean distance to another cluster. A singleton has s = 0, and so has a = b = 0."""
    truth, unit = score.reference
    allowance = approximation(score) + score.sampling_error
    expected = score.as_reported(truth.s)
    yield compare("silhouette", score.values, expected, score.as_reported(unit), allowance, size=1)


@law("silhouette.range", on=single)
def within_range(score: Silhouette) -> Findings:
    """Every silhouette lies in [-1, 1]."""
    yield compare("silhouette in range", score.values, np.clip(score.values, -1, 1), score.eps)


@law("silhouette.invariance", on=motion, needs="exact euclidean")
def invariance(scores: tuple[Silhouette, Silhouette]) -> Findings:
    """Reordering the rows, renaming the labels, or turning, stretching and shifting the data changes
    nothing."""
    first, second = scores
    unit = first.as_reported(first.reference[1] + second.reference[1][::-1])
    yield compare("silhouette after the change", np.flip(second.values), first.values, unit)
