"""The laws of Calinski-Harabasz."""

from unsupcheck.properties.calinski_harabasz.model import Index
from unsupcheck.properties.conventions import EXACT
from unsupcheck.properties.evidence import Findings, compare
from unsupcheck.properties.law import assuming, law
from unsupcheck.properties.scores import (
    approximation,
    defined,
    motion,
    same_after_motion,
    single,
)


@law("calinski_harabasz.matches-definition", on=single)
@assuming(defined)
def matches_definition(score: Index) -> Findings:
    """The index is (B / (k - 1)) / (W / (m - k)). B sums each cluster's size times the squared distance from
    its mean to the overall mean, and W the squared distances from the rows to their clusters' means."""
    index = score.by_definition
    yield compare("index", score.values, index, allow=approximation(score, index.value))


invariance = law("calinski_harabasz.invariance", on=motion, needs=[EXACT])(same_after_motion)
