"""The declaration of `davies_bouldin`."""

from unsupcheck.properties import scoring
from unsupcheck.properties.common_laws import well_behaved
from unsupcheck.properties.common_mistakes import works_in_place
from unsupcheck.properties.davies_bouldin import laws, mistakes
from unsupcheck.properties.davies_bouldin.observation import Index
from unsupcheck.properties.fields import Numbers
from unsupcheck.properties.function import BARE, Function
from unsupcheck.properties.law import Law, declared_in
from unsupcheck.properties.mistake import Mistake
from unsupcheck.properties.names import score_names

FUNCTION = Function(
    "davies_bouldin",
    arguments=scoring.ARGUMENTS,
    outputs={BARE: Numbers(about="a number")},
    observation=Index,
    samples=scoring.samples,
    refusals="k = 1 or m; two clusters with the same mean",
    names=score_names("davies|bouldin|^dbi$|^db(index|score)"),
    laws=[*well_behaved("davies_bouldin", scoring.single), *declared_in(Law, laws)],
    mistakes=[*declared_in(Mistake, mistakes), works_in_place],
    conditions=scoring.CONDITIONS,
)
