"""The declaration of `calinski_harabasz`."""

from unsupcheck.properties import scoring
from unsupcheck.properties.calinski_harabasz import laws, mistakes
from unsupcheck.properties.calinski_harabasz.observation import Index
from unsupcheck.properties.common_laws import well_behaved
from unsupcheck.properties.common_mistakes import works_in_place
from unsupcheck.properties.fields import (
    Numbers,
)
from unsupcheck.properties.function import BARE, Function
from unsupcheck.properties.law import Law, declared_in
from unsupcheck.properties.mistake import Mistake
from unsupcheck.properties.names import score_names

FUNCTION = Function(
    "calinski_harabasz",
    arguments=scoring.ARGUMENTS,
    outputs={BARE: Numbers(about="a number")},
    observation=Index,
    samples=scoring.samples,
    refusals="k = 1 or m; no spread within the clusters",
    names=score_names("calinski|harabasz|^ch(index|score)"),
    laws=[*well_behaved("calinski_harabasz", scoring.single), *declared_in(Law, laws)],
    mistakes=[*declared_in(Mistake, mistakes), works_in_place],
    conditions=scoring.CONDITIONS,
)
