"""The laws of the silhouette."""

import numpy as np

from unsupcheck.properties.conventions import EUCLIDEAN, EXACT
from unsupcheck.properties.evidence import Findings, compare
from unsupcheck.properties.law import assuming, law
from unsupcheck.properties.scores import (
    approximation,
    both_defined,
    clear_of_rounding,
    defined,
    motion,
    single,
)
from unsupcheck.properties.silhouette.model import Silhouette, sampling


@law("silhouette.matches-definition", on=single)
@assuming(defined, clear_of_rounding)
def matches_definition(score: Silhouette) -> Findings:
    """s = (b - a) / max(a, b), where a is the mean distance to the other points of the same cluster and b the
    smallest mean distance to another cluster. s = 0 for a row alone in its cluster, or if a = b = 0."""
    allowed = approximation(score) + sampling(score)
    yield compare("silhouette", score.values, score.by_definition, allow=allowed)


@law("silhouette.range", on=single, minor=True)
def within_range(score: Silhouette) -> Findings:
    """Every silhouette lies in [-1, 1]."""
    yield compare("silhouette in range", score.rounded, np.clip(score.values, -1, 1))


@law("silhouette.invariance", on=motion, needs=[EXACT, EUCLIDEAN])
@assuming(both_defined)
def invariance(first: Silhouette, second: Silhouette) -> Findings:
    """Reordering the rows, renaming the labels, or turning, stretching and shifting the data changes
    nothing."""
    yield compare("silhouette after the change", second.reported_in_reverse, first.reported)
