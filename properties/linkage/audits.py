"""What it takes to judge a saved linkage."""

from typing import Any

import numpy as np

from unsupcheck.oracle._distances import METRICS
from unsupcheck.properties.auditing import Auditing, Fitted, Sample
from unsupcheck.properties.evidence import Undecided
from unsupcheck.properties.linkage.observation import LinkageFit, under

_METRICS = {"l2": "euclidean", "l1": "cityblock", "manhattan": "cityblock"}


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


def _fitted(model: Any, X: Any) -> Fitted:
    metric = _METRICS.get(model.metric, model.metric) if isinstance(model.metric, str) else None
    if model.connectivity is not None:
        raise Undecided("with a connectivity it is another algorithm")
    if metric not in METRICS:
        raise Undecided(f"its metric is none of {', '.join(METRICS)}")
    arguments = {"method": model.linkage, "metric": None if metric == "euclidean" else metric}
    arguments["threshold"] = model.distance_threshold
    children, sizes = model.children_, [1] * len(model.labels_)
    for left, right in children:
        sizes.append(sizes[left] + sizes[right])
    heights = getattr(model, "distances_", np.zeros(len(children)))
    outputs = {
        "merges": np.column_stack([children, heights, sizes[len(children) + 1 :]]),
        "labels": model.labels_,
    }
    spared = {} if hasattr(model, "distances_") else {"heights": "it keeps none without compute_distances"}
    if model.distance_threshold is not None:
        spared["cut"] = spared["cluster-count"] = "it cuts at a height"
    return Fitted(outputs, arguments, {"ward_height": "distance"} if model.linkage == "ward" else {}, spared)


def _of_the_columns(model: Any, X: Any) -> Fitted:
    raise Undecided("it clusters the columns")


AUDITING = Auditing(
    estimators={"AgglomerativeClustering": _fitted, "FeatureAgglomeration": _of_the_columns},
    minor=("cluster-count",),
    most_rows=12_000,
    sample=_subtree,
)
