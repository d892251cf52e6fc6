"""The declaration of `silhouette`."""

from dataclasses import dataclass

from unsupcheck.oracle._inputs import Array
from unsupcheck.properties import scoring
from unsupcheck.properties.common_laws import well_behaved
from unsupcheck.properties.common_mistakes import works_in_place
from unsupcheck.properties.conventions import (
    declared,
)
from unsupcheck.properties.fields import (
    Numbers,
    Sizes,
)
from unsupcheck.properties.function import BARE, Function
from unsupcheck.properties.law import Law, declared_in
from unsupcheck.properties.metrics import METRIC
from unsupcheck.properties.mistake import Mistake
from unsupcheck.properties.names import score_names
from unsupcheck.properties.silhouette import laws, mistakes
from unsupcheck.properties.silhouette.audits import AUDITING
from unsupcheck.properties.silhouette.observation import Silhouette


@dataclass(frozen=True)
class ByRowOrMean(Numbers):
    def expected_shape(self, value: Array, sizes: Sizes) -> tuple[int, ...]:
        return () if value.size == 1 else (sizes["m"],)


FUNCTION = Function(
    "silhouette",
    arguments=scoring.ARGUMENTS,
    controls={"metric": METRIC},
    outputs={BARE: ByRowOrMean("m", about="one value for each row, or their mean")},
    quantities={"silhouette": Numbers("m"), "silhouette in range": Numbers("m")},
    observation=Silhouette,
    samples=scoring.samples,
    conventions=[declared("distance", "squared", "The distances are squared.")],
    refusals="k = 1 or m; a row of zeros, for the cosine",
    names=score_names("silhouet", layouts={"": "{}"}),
    laws=[*well_behaved("silhouette", scoring.single), *declared_in(Law, laws)],
    mistakes=[*declared_in(Mistake, mistakes), works_in_place],
    conditions=scoring.CONDITIONS,
    auditing=AUDITING,
    quadratic=True,
)
