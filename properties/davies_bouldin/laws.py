"""The laws of Davies-Bouldin."""

from unsupcheck.properties.davies_bouldin.model import Index
from unsupcheck.properties.evidence import Findings, compare
from unsupcheck.properties.fit import approximation
from unsupcheck.properties.law import law
from unsupcheck.properties.scores import motion, same_after_motion, single


@law("davies_bouldin.matches-definition", on=single)
def matches_definition(score: Index) -> Findings:
    """The index is the mean over clusters i of the largest (S_i + S_j) / D_ij. S_j is the mean distance from
    the rows of cluster j to their mean, and D_ij the distance between two clusters' means."""
    expected, unit = score.reference
    yield compare("index", score.values, expected, unit, approximation(score) * expected)


invariance = law("davies_bouldin.invariance", on=motion, needs="exact")(same_after_motion)
