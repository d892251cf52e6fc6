"""The values behind the index."""

from collections.abc import Iterator

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.oracle.davies_bouldin import scatters_and_separations
from unsupcheck.properties.intermediates import Intermediates


def intermediates(arguments: Values, seen: list[Array]) -> Iterator[Intermediates]:
    X, (_, labels) = arguments["X"].astype(float), np.unique(arguments["labels"], return_inverse=True)
    S, D = scatters_and_separations(X, labels)
    means, pairs = np.array([X[labels == j].mean(axis=0) for j in range(len(S))]), ~np.eye(len(S), dtype=bool)
    ratios, residuals = np.where(pairs, (S[:, None] + S) / D, 0), X - means[labels]
    others = [residuals, np.linalg.norm(residuals, axis=1), S * np.bincount(labels), (S[:, None] + S)[pairs]]
    yield Intermediates([means, S, D[pairs], ratios[pairs], ratios.max(axis=1)], others)
