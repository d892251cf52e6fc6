"""The declaration of `linkage`."""

from dataclasses import dataclass, replace

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.oracle.linkage import METHODS
from unsupcheck.properties.common_fields import DATA, K
from unsupcheck.properties.common_laws import well_behaved
from unsupcheck.properties.common_mistakes import works_in_place
from unsupcheck.properties.conventions import LABEL_BASE, Convention, declared
from unsupcheck.properties.fields import Choice, Clusters, Numbers
from unsupcheck.properties.function import Function
from unsupcheck.properties.law import Law, Subject, declared_in
from unsupcheck.properties.linkage import chance, laws, mistakes
from unsupcheck.properties.linkage.audits import AUDITING
from unsupcheck.properties.linkage.names import NAMES
from unsupcheck.properties.linkage.observation import WARD_HEIGHTS, LinkageFit
from unsupcheck.properties.mistake import Mistake
from unsupcheck.properties.probing import nearest, sample

_FOUR_COLUMNS = "Each merge has four columns: two cluster numbers, the height and the size."


@dataclass(frozen=True)
class Merges(Numbers):
    def measured(self, value: Array) -> Array:
        """The heights."""
        return value.reshape(-1, 4)[:, 2]


def _ward_height(subject: Subject, fits: list[LinkageFit]) -> Values:
    fit = fits[0]
    if not fit.squared or "merges" not in fit:
        return {}
    cost = fit.replay.costs[-1]
    return {
        "ward_height": nearest(
            fit.merges[-1, 2], {name: height(cost) for name, height in WARD_HEIGHTS.items()}
        )
    }


FUNCTION = Function(
    "linkage",
    arguments={"X": DATA, "method": Choice(METHODS, about="each is a variant", audited=True)},
    controls={"k": replace(K, about="the number of clusters to cut the tree into")},
    outputs={
        "merges": Merges(
            "m-1 4",
            about="SciPy's linkage matrix, numbered from 0",
            slips=dict.fromkeys(("m-1 2", "m-1 3"), _FOUR_COLUMNS),
        ),
        "labels": Clusters("m", about="the cut into k clusters", answers="k", numbered=False),
    },
    observation=LinkageFit,
    samples=lambda: [{"X": 3 * sample(m, d), "k": 3} for m, d in ((11, 3), (9, 2))],
    probes=[_ward_height],
    conventions=[
        LABEL_BASE,
        Convention("ward_height", tuple(WARD_HEIGHTS), "The height of a Ward merge. SciPy's is `distance`."),
        declared("distance", "unsquared", "Ward's update is applied to unsquared distances."),
    ],
    refusals="k above the distinct rows",
    names=NAMES,
    laws=[*well_behaved("linkage", laws.single), *declared_in(Law, laws, chance)],
    mistakes=[*declared_in(Mistake, mistakes), works_in_place],
    auditing=AUDITING,
    quadratic=True,
)
