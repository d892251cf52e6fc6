"""The values behind the index."""

from collections.abc import Iterator

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.oracle.calinski_harabasz import dispersions
from unsupcheck.properties.intermediates import Intermediates


def intermediates(arguments: Values, seen: list[Array]) -> Iterator[Intermediates]:
    X, (_, labels) = arguments["X"].astype(float), np.unique(arguments["labels"], return_inverse=True)
    sizes, (between, inside) = np.bincount(labels), dispersions(X, labels)
    means = np.array([X[labels == j].mean(axis=0) for j in range(len(sizes))])
    offsets, residuals = means - X.mean(axis=0), X - means[labels]
    gaps, errors = (offsets**2).sum(axis=1), (residuals**2).sum(axis=1)
    others = [offsets, residuals, gaps, errors, between / (len(sizes) - 1), inside / (len(X) - len(sizes))]
    yield Intermediates(
        [X.mean(axis=0), means, sizes * gaps, np.bincount(labels, errors), between, inside], others
    )
