"""Data, starts and controls for mixtures."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.sizes import Size
from unsupcheck.oracle import gmm
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.common_laws import sometimes


def data_and_k(draw: Draw) -> tuple[Array, int]:
    """Mostly with enough rows for each component to have a covariance of its own."""
    X = draw.data(rows=draw.pick((4, 14, 14)))
    if not draw.large and not draw.degenerate and draw.table is None and draw.chance(0.6):
        X = X[:, :2]
    if draw.given_k:
        return X, draw.given_k
    k = draw.k(X, most=3)
    return X, min(k, 4) if draw.degenerate else min(k, 4, max(2, len(X) // (2 * X.shape[1] + 2)))


def start(draw: Draw, X: Array, k: int, narrow: float = 0.0) -> Values:
    """Full covariances, which `conforming` cuts down to the variant's type. Narrow ones underflow a raw
    density."""
    d, deviations = X.shape[1], X.std(axis=0)
    deviations = np.where(deviations > 1e-9 * np.abs(X).max(), deviations, deviations.max() or 1)
    slant = draw.rng.normal(size=(k, d, 1)) / 2
    shapes = (np.eye(d) + slant * slant.mT) * draw.rng.uniform(0.2, 1.2, size=(k, 1, 1))
    weights = draw.rng.integers(1, 10, size=k)
    return {
        "weights": weights / weights.sum(),
        "means": draw.start(X, k),
        "covariances": shapes
        * np.outer(deviations, deviations)
        * (1e-3 if draw.chance(narrow) and not draw.given_k else 1),
    }


def conforming(values: Values) -> Values:
    """The arguments with the start's covariances of the type that is asked for."""
    if "init" not in values:
        return values
    init = values["init"]
    covariances = gmm.constrain(init["covariances"], init["weights"], values.get("covariance_type", "full"))
    return values | {"init": init | {"covariances": covariances}}


def controls(draw: Draw, X: Array) -> Values:
    variance = float(X.var(axis=0).mean()) or 1.0
    ridge = draw.pick((0.0, 1e-6, 1e-3 * variance, 0.1 * variance))
    return {"seed": draw.seed()} | sometimes(draw, ridge=(0.7, ridge))


def default_start(values: Values) -> Values:
    """Rows spread along the widest column, each with the columns' own variances."""
    X, k = values["X"].astype(float), values["k"]
    ordered = X[X[:, X.var(axis=0).argmax()].argsort()]
    means = ordered[((np.arange(k) + 0.5) * len(X) / k).astype(int)]
    variances = np.where(X.var(axis=0) > 0, X.var(axis=0), 1)
    return {
        "weights": np.full(k, 1 / k),
        "means": means,
        "covariances": np.tile(np.diag(variances), (k, 1, 1)),
    }


def resized(size: Size) -> Size:
    """With rows enough that no component starts empty. In many narrow columns a determinant underflows."""
    return size._replace(rows=max(size.rows, 10 * (size.k or 0)), scale=1 / 8 if size.columns >= 300 else 1)
