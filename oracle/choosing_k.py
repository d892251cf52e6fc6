"""Choosing k: the table of J, its elbow, and the silhouette's choice."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from unsupcheck.oracle import calinski_harabasz, kmeans
from unsupcheck.oracle._inputs import Array, InvalidInput, Labels, Seed
from unsupcheck.oracle.silhouette import silhouettes


class Row(NamedTuple):
    """One k. A score is None where it is undefined, as for k = 1."""

    k: int
    labels: Labels
    distortion: float
    silhouette: float | None
    negative_share: float | None
    calinski_harabasz: float | None


def negative_share(s: Array) -> float:
    """The share of points that lie nearer, on average, to another cluster than to their own."""
    return float(np.mean(np.asarray(s) < 0))


def row(X: Array, clustering: kmeans.Clustering) -> Row:
    k, labels, J = len(clustering.centers), clustering.labels, clustering.distortion
    if not 1 < len(np.unique(labels)) < len(X):
        return Row(k, labels, J, None, None, None)
    s = silhouettes(X, labels).s
    index = calinski_harabasz.score(X, labels) if J > 0 else None
    return Row(k, labels, J, float(s.mean()), negative_share(s), index)


def table(X: Array, ks: Iterable[int], *, n_init: int = 10, seed: Seed = 0) -> list[Row]:
    """The best of n_init k-means runs for each k, with its scores."""
    return [row(X, kmeans.fit(X, k, n_init=n_init, seed=seed)) for k in ks]


def elbow(ks: Sequence[int], distortions: Sequence[float]) -> int:
    """The k whose J lies farthest below the chord from the first point of the curve to the last."""
    if len(ks) < 3 or len(ks) != len(distortions) or (np.diff(ks) <= 0).any():
        raise InvalidInput("an elbow needs at least three rising values of k, each with its J")
    if not np.isfinite(distortions).all():
        raise InvalidInput("J holds NaN or infinity")
    chord = np.interp(ks, [ks[0], ks[-1]], [distortions[0], distortions[-1]])
    return ks[int(np.argmax(chord - distortions))]


def best_silhouette(rows: Iterable[Row]) -> int:
    """The k with the highest mean silhouette."""
    scores = {entry.k: entry.silhouette for entry in rows if entry.silhouette is not None}
    if not scores:
        raise InvalidInput("no k in the table has a silhouette, which needs 2 <= k < m")
    return max(scores, key=scores.__getitem__)
