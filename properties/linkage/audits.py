"""What it takes to judge a saved linkage."""

import numpy as np

from unsupcheck.properties.auditing import Auditing, Sample
from unsupcheck.properties.evidence import Undecided
from unsupcheck.properties.linkage.observation import LinkageFit, under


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


AUDITING = Auditing(most_rows=12_000, sample=_subtree)
