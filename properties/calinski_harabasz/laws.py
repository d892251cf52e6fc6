"""The laws of Calinski-Harabasz."""

from unsupcheck.properties.calinski_harabasz.model import Index
from unsupcheck.properties.evidence import Findings, compare
from unsupcheck.properties.fit import approximation
from unsupcheck.properties.law import law
from unsupcheck.properties.scores import motion, same_after_motion, single


@law("calinski_harabasz.matches-definition", on=single)
def matches_definition(score: Index) -> Findings:
    """The index is (B / (k - 1)) / (W / (m - k)). B sums each cluster's size times the squared distance from
    its mean to the overall mean, and W the squared distances from the rows to their clusters' means."""
    expected, unit = score.reference
    yield compare("index", score.values, expected, unit, approximation(score) * expected)


invariance = law("calinski_harabasz.invariance", on=motion, needs="exact")(same_after_motion)
