"""What other people call `linkage` and its fields."""

from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.names import (
    CLUSTERS,
    DISTANCE_NAMES,
    FITTING,
    LABELS,
    Names,
    Output,
)


def _in_scipys_form(merges: Array) -> bool:
    m = len(merges) + 1
    return bool(merges[-1, 3] == m and merges[:, :2].max() == 2 * m - 3 and merges[:, :2].min() == 0)


NAMES = Names(
    "linkage|agglomerative|aglomerative|hierarch|^hac$|^ahc$|agnes|hclust",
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
)
