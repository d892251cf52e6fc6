"""The laws of Davies-Bouldin."""

from unsupcheck.properties.conventions import EXACT
from unsupcheck.properties.davies_bouldin.model import Index
from unsupcheck.properties.evidence import Findings, compare
from unsupcheck.properties.law import assuming, law
from unsupcheck.properties.scores import (
    approximation,
    clear_of_rounding,
    defined,
    motion,
    same_after_motion,
    single,
)


@law("davies_bouldin.matches-definition", on=single)
@assuming(defined, clear_of_rounding)
def matches_definition(score: Index) -> Findings:
    """The index is the mean over clusters i of the largest (S_i + S_j) / D_ij. S_j is the mean distance from
    the rows of cluster j to their mean, and D_ij the distance between two clusters' means."""
    index = score.by_definition
    yield compare("index", score.values, index, allow=approximation(score, index.value))


invariance = law("davies_bouldin.invariance", on=motion, needs=[EXACT])(same_after_motion)
