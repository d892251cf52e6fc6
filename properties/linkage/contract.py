"""The declaration of `linkage`."""

from dataclasses import dataclass, replace

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.oracle.linkage import FURTHER_METHODS, METHODS
from unsupcheck.properties.common_fields import DATA, K
from unsupcheck.properties.common_laws import well_behaved
from unsupcheck.properties.common_mistakes import works_in_place
from unsupcheck.properties.comparing import Comparing
from unsupcheck.properties.conventions import LABEL_BASE, Convention, Trait, declared
from unsupcheck.properties.evidence import first_seen
from unsupcheck.properties.fields import Choice, Clusters, Numbers, Setting
from unsupcheck.properties.function import Function
from unsupcheck.properties.law import Law, Subject, declared_in
from unsupcheck.properties.linkage import chance, laws, mistakes
from unsupcheck.properties.linkage.audits import AUDITING
from unsupcheck.properties.linkage.names import NAMES
from unsupcheck.properties.linkage.observation import WARD_HEIGHTS, LinkageFit
from unsupcheck.properties.metrics import METRIC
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
            fit.merges[-1, 2],
            {name: height(cost) for name, height in WARD_HEIGHTS.items()},
            max(0.005, 8 * fit.spacing),
        )
    }


def _heights_of_all_pairs(fit: LinkageFit) -> Values:
    """The height at which each two rows meet, which no numbering of the merges changes."""
    found: Values = {"labels": first_seen(fit.labels)} if "labels" in fit and not fit.excuse() else {}
    if "merges" not in fit:
        return found
    members, meeting = [[row] for row in range(fit.m)], np.zeros((fit.m, fit.m))
    for a, b, height, _ in fit.merges:
        meeting[np.ix_(members[int(a)], members[int(b)])] = height
        members.append(members[int(a)] + members[int(b)])
    return {
        "heights": np.sort(fit.merges[:, 2]),
        "height at which two rows meet": meeting + meeting.T,
        **found,
    }


FUNCTION = Function(
    "linkage",
    arguments={
        "X": DATA,
        "method": Choice(METHODS, FURTHER_METHODS, "methods", about="each is a variant", audited=True),
    },
    controls={
        "k": replace(K, about="the number of clusters to cut the tree into", default=lambda values: 1),
        "metric": METRIC,
        "threshold": Setting(
            about="the height at which to cut the tree, in place of k; a merge at just that height is free",
            default=lambda values: 1.0,
            trial=lambda values: 1.0,
            in_place_of="k",
            audited=True,
        ),
    },
    outputs={
        "merges": Merges(
            "m-1 4",
            about="SciPy's linkage matrix, numbered from 0",
            slips=dict.fromkeys(("m-1 2", "m-1 3"), _FOUR_COLUMNS),
        ),
        "labels": Clusters("m", about="the cut", answers="k|threshold", numbered=False),
    },
    observation=LinkageFit,
    samples=lambda: [{"X": 3 * sample(m, d), "k": 3} for m, d in ((11, 3), (9, 2))],
    probes=[_ward_height],
    conventions=[
        LABEL_BASE,
        Convention(
            "ward_height",
            tuple(WARD_HEIGHTS),
            "The height of a Ward, centroid or median merge. SciPy's is `distance`.",
        ),
        declared("distance", "unsquared", "Ward's update is applied to unsquared distances."),
        Convention(
            "methods",
            METHODS + FURTHER_METHODS,
            "A list of those to try, in place of the first four.",
            detected=False,
            several=True,
        ),
    ],
    refusals="k above the distinct rows; a row of zeros, for the cosine",
    traits=[
        Trait(
            "rising",
            "Its `method` is neither `centroid` nor `median`.",
            lambda facts: facts.chosen.get("method") not in ("centroid", "median"),
            reason="its heights may fall, so a cut at a height has no one meaning",
        )
    ],
    comparing=Comparing(_heights_of_all_pairs),
    names=NAMES,
    laws=[*well_behaved("linkage", laws.single), *declared_in(Law, laws, chance)],
    mistakes=[*declared_in(Mistake, mistakes), works_in_place],
    auditing=AUDITING,
    quadratic=True,
)
