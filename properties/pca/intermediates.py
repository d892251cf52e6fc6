"""The values of PCA's steps, with either divisor."""

from collections.abc import Iterator

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.intermediates import Intermediates


def of_the_rows(Z: Array, k: int, first: list[Array]) -> Iterator[Intermediates]:
    """Z holds the rows as they are decomposed, and `first` the values that led to them."""
    variances, axes = pca.principal_axes(pca.covariance(Z))
    squares, shares, rank = variances * len(Z), variances / variances.sum(), min(Z.shape)
    for divisor in (len(Z) - 1, len(Z)):
        main = [Z, Z.T @ Z / divisor, squares[:rank] / divisor]
        others = [*first, Z.T @ Z, Z @ Z.T, squares[:rank], axes[:rank], Z @ axes[:rank].T, shares[:rank]]
        others += [squares.sum(), squares.sum() / divisor, np.cumsum(shares), shares[:k]]
        yield Intermediates(main, others, [axes[:k], squares[:k] / divisor, Z @ axes[:k].T])


def intermediates(arguments: Values, seen: list[Array]) -> Iterator[Intermediates]:
    X = arguments["X"].astype(float)
    return of_the_rows(pca.center(X), arguments["k"], [X.mean(axis=0), X.sum(axis=0)])
