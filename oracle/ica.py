"""Independent components: sources = (X - mean) @ unmixing.T, up to order, sign and scale."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from unsupcheck.oracle._inputs import Array, InvalidInput, Seed, data, finite, within
from unsupcheck.oracle.pca import center


class Separation(NamedTuple):
    sources: Array  # (m, k)
    unmixing: Array  # (k, d)
    mixing: Array  # (d, k)


def whitener(X: Array, k: int) -> Array:
    """The (k, d) map that takes centered X to its first k principal components, at unit variance."""
    Z = center(X)
    within("k", k, 1, min(Z.shape))
    _, singular, axes = np.linalg.svd(Z, full_matrices=False)
    if singular[k - 1] <= max(Z.shape) * np.finfo(float).eps * singular[0]:
        raise InvalidInput(f"k = {k} is above the rank of the centered data")
    return np.sqrt(len(Z)) * axes[:k] / singular[:k, None]


def decorrelate(W: Array) -> Array:
    """(W W^T)^(-1/2) W: the orthogonal matrix nearest to W."""
    left, _, right = np.linalg.svd(finite(W, "W", len(W), len(W)))
    return left @ right


def fastica_step(Z: Array, W: Array) -> Array:
    """w <- E[z g(w.z)] - E[g'(w.z)] w for each row w, with g = tanh and white Z; then decorrelate."""
    g = np.tanh(data(Z) @ W.T)
    return decorrelate(g.T @ Z / len(Z) - (1 - g**2).mean(axis=0)[:, None] * W)


def log_likelihood(Z: Array, W: Array) -> float:
    """The mean of sum_j log g'(w_j.z) + log |det W|, where g is the logistic function."""
    s = data(Z) @ W.T
    return float((log_expit(s) + log_expit(-s)).sum(axis=1).mean() + np.linalg.slogdet(W)[1])


def logistic_gradient(Z: Array, W: Array) -> Array:
    """The gradient of that likelihood, which is the rule of CS229: E[(1 - 2 g(W z)) z^T] + W^-T."""
    return (1 - 2 * expit(data(Z) @ W.T)).T @ Z / len(Z) + np.linalg.inv(W.T)


def separation(X: Array, unmixing: Array) -> Separation:
    """The sources of X under the unmixing, and the mixing that undoes it."""
    return Separation(center(X) @ unmixing.T, unmixing, np.linalg.pinv(unmixing))


def fastica(X: Array, k: int, *, max_iter: int = 200, tol: float = 1e-10, seed: Seed = None) -> Separation:
    """Whiten, then take fixed-point steps until no row of W turns. The sources are white."""
    within("max_iter", max_iter, 1)
    K = whitener(X, k)
    Z, W = center(X) @ K.T, decorrelate(np.random.default_rng(seed).normal(size=(k, k)))
    for _ in range(max_iter):
        previous, W = W, fastica_step(Z, W)
        if 1 - np.abs((W * previous).sum(axis=1)).min() < tol:
            break
    return separation(X, W @ K)


def maximum_likelihood(
    X: Array, k: int, *, rate: float = 1.0, max_iter: int = 2000, tol: float = 1e-5, seed: Seed = None
) -> Separation:
    """Whiten, then climb the logistic likelihood. It separates heavy-tailed sources only."""
    within("max_iter", max_iter, 1)
    K = whitener(X, k)
    Z, W = center(X) @ K.T, decorrelate(np.random.default_rng(seed).normal(size=(k, k)))
    for _ in range(max_iter):
        gradient = logistic_gradient(Z, W)
        W = W + rate * gradient
        if np.abs(gradient).max() < tol:
            break
    return separation(X, W @ K)
