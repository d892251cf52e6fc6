"""The values of PCA's steps, on columns that are scaled with either divisor."""

from collections.abc import Iterator

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.intermediates import Intermediates
from unsupcheck.properties.pca.intermediates import of_the_rows


def intermediates(arguments: Values, seen: list[Array]) -> Iterator[Intermediates]:
    X = arguments["X"].astype(float)
    for scale in (X.std(axis=0), X.std(axis=0, ddof=1)):
        yield from of_the_rows(pca.center(X) / scale, arguments["k"], [X.mean(axis=0), pca.center(X), scale])
