"""The declaration of `linkage`: its fields, its conventions, and how other code is read."""

from dataclasses import dataclass, replace

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.oracle.linkage import FURTHER_METHODS, METHODS, agglomerate, cut
from unsupcheck.properties.auditing import Auditing, Sample
from unsupcheck.properties.common import well_behaved
from unsupcheck.properties.conventions import LABEL_BASE, Convention, declared
from unsupcheck.properties.evidence import Undecided, first_seen
from unsupcheck.properties.fields import DATA, Choice, Clusters, K, Numbers, Setting
from unsupcheck.properties.function import Comparing, Function
from unsupcheck.properties.law import Law, Subject, declared_in
from unsupcheck.properties.linkage import laws, mistakes
from unsupcheck.properties.linkage.model import RISING, WARD_HEIGHTS, LinkageFit, under
from unsupcheck.properties.mistake import Mistake, works_in_place
from unsupcheck.properties.names import CLUSTERS, DISTANCE_NAMES, FITTING, LABELS, Names, Output
from unsupcheck.properties.probes import nearest, sample
from unsupcheck.properties.scores import METRIC


def _in_scipys_form(merges: Array) -> bool:
    m = len(merges) + 1
    return bool(merges[-1, 3] == m and merges[:, :2].max() == 2 * m - 3 and merges[:, :2].min() == 0)


def _kind(values: Values, outputs: Values) -> str:
    """The one method that gives this tree, or this cut."""

    def gives(merges: Array) -> bool:
        if "merges" in outputs:
            return np.array_equal(np.sort(outputs["merges"][:, :2]), np.sort(merges[:, :2]))
        return np.array_equal(first_seen(outputs["labels"]), first_seen(cut(merges, values["k"])))

    found = [method for method in METHODS if gives(agglomerate(values["X"], method))]
    return found[0] if len(found) == 1 else ""


NAMES = Names(
    "linkage|agg?lo|hierarch|^hac$|^ahc$|agnes|hclust",
    mentions="linkage|agglomerative|hierarchical",
    other_models="divisive",
    arguments={
        "k": CLUSTERS,
        "method": "(linkage|link)(method|type|criterion)?|method",
        "pairwise": DISTANCE_NAMES,
        "metric": "metric|affinity",
    },
    outputs={"merges": Output(doubtful=".*", looks=_in_scipys_form, by_shape=True), "labels": LABELS},
    training=f"{FITTING} linkage",
    kind=_kind,
)


def _subtree(fit: LinkageFit, size: int, rng: np.random.Generator) -> Sample:
    """A cluster's own merges are the linkage of its rows. One always has between size / 2 and size."""
    if "merges" not in fit:
        raise Undecided("a sample of a linkage is one of its subtrees, so it needs the merges.")
    sizes = [1] * fit.m
    for a, b in fit.merges[:, :2].astype(int).tolist():
        sizes.append(sizes[a] + sizes[b])
    held = np.array(sizes[fit.m :])
    nodes = under(fit.merges, rng.choice(np.flatnonzero((2 * held > size) & (held <= size))))
    rows, merges = nodes[nodes < fit.m], fit.merges[nodes[nodes >= fit.m] - fit.m]
    merges[:, :2] = np.searchsorted(nodes, merges[:, :2])
    arguments, outputs = fit.arguments | {"X": fit.arguments["X"][rows], "k": 1}, {"merges": merges}
    if "labels" in fit:
        outputs["labels"] = fit.labels[rows]
        arguments["k"] = len(np.unique(outputs["labels"]))
    note = "They form one subtree, and the merges outside it are not judged."
    return Sample(arguments, outputs, len(rows), note, rows)


AUDITING = Auditing(
    most_rows=12_000,
    sample=_subtree,
)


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
    heights = {name: height(cost) for name, height in WARD_HEIGHTS.items()}
    return {"ward_height": nearest(fit.merges[-1, 2], heights, max(0.005, 8 * fit.spacing))}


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
    traits=[RISING],
    comparing=Comparing(_heights_of_all_pairs),
    names=NAMES,
    laws=[*well_behaved("linkage", laws.single), *declared_in(Law, laws)],
    mistakes=[*declared_in(Mistake, mistakes), works_in_place],
    auditing=AUDITING,
    quadratic=True,
    past_squares=True,
)
