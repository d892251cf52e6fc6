"""The values of Lloyd's first step, and of the end of his loop."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import kmeans
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.intermediates import Intermediates, first_of_shape


def _around(X: Array, centers: Array, labels: Labels) -> list[Any]:
    errors = (X - centers[labels]) ** 2
    by_cluster = np.bincount(labels, errors.sum(axis=1))
    return [
        X[:, None] - centers,
        errors,
        errors.sum(axis=1),
        by_cluster,
        (centers**2).sum(axis=1),
        X @ centers.T,
    ]


def _update(X: Array, labels: Labels, k: int, weights: Array | None) -> tuple[Array, Array]:
    """The sums and the means of the clusters that have rows."""
    members = np.eye(k)[labels].T * (1 if weights is None else weights)
    members = members[members.any(axis=1)]
    return members @ X, members @ X / members.sum(axis=1, keepdims=True)


def intermediates(arguments: Values, seen: list[Array]) -> Iterator[Intermediates]:
    X, weights = arguments["X"].astype(float), arguments.get("sample_weight")
    if "labels" in arguments:
        sums, means = _update(X, arguments["labels"], arguments["k"], weights)
        yield Intermediates([means], [sums])
        return
    given = [arguments[name] for name in ("init", "centers") if name in arguments]
    for start in given or first_of_shape(seen, (arguments["k"], X.shape[1]), 3):
        distances = kmeans.squared_distances(X, start)
        labels, moved = distances.argmin(axis=1), kmeans.lloyd(X, start, max_iter=1, weights=weights).centers
        sums, means = _update(X, labels, len(start), weights)
        end = kmeans.lloyd(X, start, max_iter=arguments.get("max_iter", 300), weights=weights)
        others = [start, (X**2).sum(axis=1), sums, *_around(X, start, labels), *_around(X, moved, labels)]
        yield Intermediates(
            [distances, means], [*others, *_around(X, end.centers, end.labels)], [labels], start
        )
