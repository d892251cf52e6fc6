"""PCA in four steps: standardize, covariance with divisor m, eigenvectors by falling eigenvalue, project."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from unsupcheck.oracle._inputs import Array, InvalidInput, data, finite, within


class Principal(NamedTuple):
    components: Array  # (k, d)
    variances: Array  # (k,), with divisor m
    ratios: Array  # (k,), over the variance of all d columns; 0 when there is none
    scores: Array  # (m, k)


def center(X: Array, rows: Array | None = None) -> Array:
    """The rows (X itself by default) less the mean of X, taken around X's first row to keep every digit."""
    X = data(X)
    rows = X if rows is None else finite(rows, "X_new", None, X.shape[1])
    return (rows - X[0]) - (X - X[0]).mean(axis=0)


def standardize(X: Array, rows: Array | None = None) -> Array:
    """Step 1: center, and divide by the standard deviations of X."""
    deviations = np.sqrt((center(X) ** 2).mean(axis=0))
    if not deviations.all():
        raise InvalidInput(f"column {deviations.argmin()} is constant, so it cannot be standardized")
    return center(X, rows) / deviations


def covariance(Z: Array) -> Array:
    """Step 2: Z^T Z / m, for centered Z."""
    Z = data(Z)
    return Z.T @ Z / len(Z)


def principal_axes(C: Array) -> tuple[Array, Array]:
    """Step 3: the eigenvalues, falling, and their eigenvectors as rows."""
    values, vectors = np.linalg.eigh(finite(C, "the covariance", len(C), len(C)))
    return np.maximum(values[::-1], 0), vectors.T[::-1]


def project(Z: Array, components: Array) -> Array:
    """Step 4: the coordinates of each row along the components."""
    Z = data(Z)
    return Z @ finite(components, "components", None, Z.shape[1]).T


def fit(X: Array, k: int, *, standardized: bool = False) -> Principal:
    """The four steps; without `standardized` the first only centers."""
    Z = standardize(X) if standardized else center(X)
    within("k", k, 1, min(Z.shape))
    variances, axes = principal_axes(covariance(Z))
    return Principal(axes[:k], variances[:k], variances[:k] / (variances.sum() or 1), project(Z, axes[:k]))


def whiten(scores: Array, variances: Array) -> Array:
    """Each column of scores over its standard deviation."""
    if not (variances > 0).all():
        raise InvalidInput("a component without variance cannot be whitened")
    return scores / np.sqrt(variances)


def noise(variances: Array, k: int) -> float:
    """The mean of the variances that the first k components leave over."""
    return float(variances[k:].mean()) if k < len(variances) else 0.0


def model_covariance(components: Array, variances: Array, noise: float) -> Array:
    """The variances along the components, and the noise in every other direction."""
    return components.T * (variances - noise) @ components + noise * np.eye(components.shape[1])


def evidence(variances: Array, k: int, m: int) -> float:
    """log p(data | k components) by Laplace's method (Minka, 2000), from d distinct variances."""
    d = len(variances)
    within("k", k, 1, d - 1)
    fitted = np.r_[variances[:k], np.full(d - k, noise(variances, k))]
    halves = (d - np.arange(k)) / 2
    prior = (gammaln(halves) - halves * np.log(np.pi) - np.log(2)).sum()  # of the axes
    i, j = np.nonzero(np.arange(k)[:, None] < np.arange(d))  # the planes in which they can turn
    curvature = np.log(m * (variances[i] - variances[j]) * (1 / fitted[j] - 1 / fitted[i])).sum()
    volume = (len(i) + k) * np.log(2 * np.pi) - curvature - k * np.log(m)
    return float(prior - m * np.log(fitted).sum() / 2 + volume / 2)


def likeliest_k(variances: Array, m: int) -> int:
    return max(range(1, len(variances)), key=lambda k: evidence(variances, k, m))
