"""k-means. X is (m, d), centers are (k, d), labels are (m,)."""

from typing import NamedTuple

import numpy as np

from unsupcheck.oracle._inputs import (
    Array,
    InvalidInput,
    Labels,
    Seed,
    data,
    finite,
    indices,
    row_weights,
    within,
)


class Clustering(NamedTuple):
    centers: Array
    labels: Labels
    trace: list[float]  # J at the start and after each step

    @property
    def distortion(self) -> float:
        return self.trace[-1]


def squared_distances(X: Array, centers: Array) -> Array:
    """|x_i - mu_j|^2, as (m, k)."""
    X = data(X)
    centers = finite(centers, "centers", None, X.shape[1])
    if X.size * len(centers) <= 50_000:  # all differences at once, or else a column at a time to spare memory
        differences = X[:, None] - centers
        return np.einsum("ijc,ijc->ij", differences, differences)
    table = np.zeros((len(X), len(centers)))
    for x, mu in zip(X.T, centers.T):
        table += (x[:, None] - mu) ** 2
    return table


def assign(X: Array, centers: Array) -> Labels:
    """c_i = argmin_j |x_i - mu_j|^2. A tie goes to the first center."""
    return squared_distances(X, centers).argmin(axis=1)


def mean(X: Array, weights: Array | None = None) -> Array:
    """The weighted mean of the rows, summed around the first so that an offset costs no digits."""
    return _mean(data(X), row_weights(weights, len(X)))


def _mean(X: Array, w: Array) -> Array:
    return X[0] + w @ (X - X[0]) / w.sum()


def update(X: Array, labels: Labels, centers: Array, weights: Array | None = None) -> Array:
    """mu_j = the mean of cluster j. An empty cluster keeps its center."""
    X = data(X)
    updated = finite(centers, "centers", None, X.shape[1]).copy()
    labels, w = indices(labels, len(X), len(updated)), row_weights(weights, len(X))
    for j in np.flatnonzero(np.bincount(labels, w)):
        members = labels == j
        updated[j] = _mean(X[members], w[members])
    return updated


def distortion(X: Array, centers: Array, labels: Labels, weights: Array | None = None) -> float:
    """J(c, mu): the weighted sum of squared distances from each point to its own center."""
    X = data(X)
    own = finite(centers, "centers", None, X.shape[1])[indices(labels, len(X), len(centers))]
    return float(row_weights(weights, len(X)) @ ((X - own) ** 2).sum(axis=1))


def lloyd(X: Array, centers: Array, *, max_iter: int = 300, weights: Array | None = None) -> Clustering:
    """Assign and update until the labels repeat. The labels returned belong to the final centers."""
    within("max_iter", max_iter, 1)
    labels = assign(X, centers)
    trace = [distortion(X, centers, labels, weights)]
    for _ in range(max_iter):
        centers = update(X, labels, centers, weights)
        previous, labels = labels, assign(X, centers)
        trace.append(distortion(X, centers, labels, weights))
        if (labels == previous).all():
            break
    return Clustering(centers, labels, trace)


def directions(X: Array) -> Array:
    """The rows at length 1. Spherical k-means is Lloyd's loop on these, with each mean made a direction."""
    lengths = np.linalg.norm(data(X), axis=1, keepdims=True)
    if not lengths.all():
        raise InvalidInput("a row of zeros has no direction")
    return X / lengths


def plus_plus_odds(X: Array, centers: Array, weights: Array | None = None) -> Array:
    """Each row's chance to be the next center: its weight times its squared distance to the nearest one."""
    w = row_weights(weights, len(X))
    gaps = w * squared_distances(X, centers).min(axis=1)
    return gaps / gaps.sum() if gaps.any() else w / w.sum()  # every distinct row is a center already


def plus_plus(X: Array, k: int, *, seed: Seed = None, weights: Array | None = None) -> Array:
    """k-means++: draw the first center by weight alone, and each further one by `plus_plus_odds`."""
    X, rng = data(X), np.random.default_rng(seed)
    within("k", k, 1, len(X))
    w = row_weights(weights, len(X))
    chosen = [rng.choice(len(X), p=w / w.sum())]
    for _ in range(k - 1):
        chosen.append(rng.choice(len(X), p=plus_plus_odds(X, X[chosen], w)))
    return X[chosen]


def fit(
    X: Array,
    k: int,
    *,
    n_init: int = 10,
    max_iter: int = 300,
    seed: Seed = None,
    weights: Array | None = None,
) -> Clustering:
    """Lloyd's loop from n_init k-means++ starts, keeping the lowest J."""
    within("n_init", n_init, 1)
    rng = np.random.default_rng(seed)
    starts = (plus_plus(X, k, seed=rng, weights=weights) for _ in range(n_init))
    runs = (lloyd(X, start, max_iter=max_iter, weights=weights) for start in starts)
    return min(runs, key=lambda run: run.distortion)
