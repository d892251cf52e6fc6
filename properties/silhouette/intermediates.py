"""The values behind each row's silhouette."""

from collections.abc import Iterator

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import silhouette
from unsupcheck.oracle._distances import distances
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.intermediates import Intermediates


def intermediates(arguments: Values, seen: list[Array]) -> Iterator[Intermediates]:
    X, metric = arguments["X"].astype(float), arguments.get("metric", "euclidean")
    members = arguments["labels"][:, None] == np.unique(arguments["labels"])
    D, together = distances(X, metric), members @ members.T
    s, a, b = silhouette.silhouettes(X, arguments["labels"], metric)
    sums, means = D @ members, D @ members / members.sum(axis=0)
    others = [
        X[:, None] - X,
        D[together & (D > 0)],
        D[~together],
        sums[members],
        sums[~members],
        means[~members],
    ]
    yield Intermediates([D[D > 0], a, b, s], [*others, b - a, np.maximum(a, b)])
