"""The declaration of `calinski_harabasz`: its fields, its conventions, and how other code is read."""

from unsupcheck.properties import scores
from unsupcheck.properties.calinski_harabasz import laws, mistakes
from unsupcheck.properties.calinski_harabasz.model import Index
from unsupcheck.properties.common import well_behaved
from unsupcheck.properties.fields import Numbers
from unsupcheck.properties.function import BARE, Function
from unsupcheck.properties.law import Law, declared_in
from unsupcheck.properties.mistake import Mistake, works_in_place
from unsupcheck.properties.names import score_names

FUNCTION = Function(
    "calinski_harabasz",
    arguments=scores.ARGUMENTS,
    outputs={BARE: Numbers(about="a number")},
    observation=Index,
    samples=scores.samples,
    refusals="k = 1 or m; no spread within the clusters",
    names=score_names("calinski|harabasz|^ch(index|score)"),
    laws=[*well_behaved("calinski_harabasz", scores.single), *declared_in(Law, laws)],
    mistakes=[*declared_in(Mistake, mistakes), works_in_place],
    conditions=scores.CONDITIONS,
)
