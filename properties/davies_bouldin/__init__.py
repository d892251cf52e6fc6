"""The declaration of `davies_bouldin`: its fields, its conventions, and how other code is read."""

from unsupcheck.properties import scores
from unsupcheck.properties.common import well_behaved
from unsupcheck.properties.davies_bouldin import laws, mistakes
from unsupcheck.properties.davies_bouldin.model import Index
from unsupcheck.properties.fields import Numbers
from unsupcheck.properties.function import BARE, Function
from unsupcheck.properties.law import Law, declared_in
from unsupcheck.properties.mistake import Mistake, works_in_place
from unsupcheck.properties.names import score_names

FUNCTION = Function(
    "davies_bouldin",
    arguments=scores.ARGUMENTS,
    outputs={BARE: Numbers(about="a number")},
    observation=Index,
    samples=scores.samples,
    refusals="k = 1 or m; two clusters with the same mean",
    names=score_names("davies|bouldin|^dbi$|^db(index|score)"),
    laws=[*well_behaved("davies_bouldin", scores.single), *declared_in(Law, laws)],
    mistakes=[*declared_in(Mistake, mistakes), works_in_place],
    conditions=scores.CONDITIONS,
)
