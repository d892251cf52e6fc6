"""Spherical k-means. Between directions, the nearest by cosine is the nearest by Euclidean distance.

So its observation holds the rows, the start and the centers at length 1, and most laws apply as they are.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values, distinct_rows
from unsupcheck.oracle import kmeans
from unsupcheck.oracle._inputs import Array, InvalidInput, Labels
from unsupcheck.properties.evidence import Undecided
from unsupcheck.properties.fields import Numbers
from unsupcheck.properties.kmeans.observation import KMeansFit
from unsupcheck.properties.mistake import alike, mistake

_SHORTEST_MEAN = 0.1  # a shorter one has hardly a direction


def is_spherical(conventions: Mapping[str, Any]) -> bool:
    return conventions.get("distance") == "cosine"


def suiting(values: Values, conventions: Values) -> Values:
    """A start has length 1. Planted groups get a further column, so that they differ in direction."""
    if not is_spherical(conventions):
        return values
    if (X := values["X"]).ndim == 3:
        flat = X - X.mean(axis=1, keepdims=True)
        lifted = np.pad(flat, ((0, 0), (0, 0), (0, 1)), constant_values=np.abs(flat).max())
        return values | {"X": lifted * (1 + np.arange(X.shape[1]) % 3)[:, None] / np.abs(flat).max()}
    with suppress(InvalidInput, KeyError):
        return values | {"init": kmeans.directions(values["init"]).astype(values["init"].dtype)}
    return values


class SphericalFit(KMeansFit):
    stretch = 1 / _SHORTEST_MEAN

    def __init__(self, fields: Mapping[str, Numbers], arguments: Values, *others: Any, raw: bool) -> None:
        super().__init__(fields, arguments, *others, raw=True)  # cosines are expanded squares
        self.lengths_of_rows = np.linalg.norm(self.X, axis=1, keepdims=True)
        for name in {"X", "init", "X_new"} & arguments.keys():
            try:
                setattr(self, name, kmeans.directions(np.asarray(arguments[name], dtype=float)))
            except InvalidInput as error:
                raise Undecided(str(error)) from None

    def excuse(self) -> str | None:
        if self.k > distinct_rows(self.X.round(5)) or self.d == 1:
            return "k above the distinct directions, or one column"
        return super().excuse()

    def undefined(self) -> bool:
        """Opposite rows can have a mean of 0."""
        return bool((self.X[:200] @ self.X[:200].T).min() < -0.999)

    def _tidy(self) -> None:
        if "inertia" in self and self.conventions.get("cosine_objective", "1-cos") == "1-cos":
            self.outputs["inertia"] = 2 * self.inertia
        if "centers" in self:
            lengths = np.linalg.norm(self.centers, axis=1, keepdims=True)
            if not lengths.all():
                raise Undecided("a center of zeros has no direction")
            self.outputs["centers"] = self.centers / lengths
        super()._tidy()

    @property
    def center_error(self) -> float:
        return self.eps * (self.terms + self.d + 2) * self.stretch

    @property
    def column_errors(self) -> Array:
        """Bringing a mean to length 1 mixes the columns."""
        return np.full(self.d, self.center_error)

    @property
    def extent(self) -> Array:
        return np.full(self.d, 2.0)

    def updated(self, labels: Labels, centers: Array, weights: Array | None = None) -> Array:
        means, used = super().updated(labels, centers, weights), np.unique(labels)
        lengths = np.linalg.norm(means[used], axis=1, keepdims=True)
        if lengths.min() < _SHORTEST_MEAN:
            raise Undecided("the rows of a cluster point in all directions")
        means[used] /= lengths
        return means

    def distance_readings(self, squared: Array) -> list[tuple[Array, Array]]:
        return [(squared / 2, np.array(self.u)), *super().distance_readings(squared)]


def observation(
    fields: Mapping[str, Numbers],
    arguments: Values,
    conventions: Values,
    controls: frozenset[str],
    *,
    raw: bool,
) -> KMeansFit:
    kind = SphericalFit if is_spherical(conventions) else KMeansFit
    return kind(fields, arguments, conventions, controls, raw=raw)


@mistake("centers")
def long_rows_count_more(fit: KMeansFit) -> bool | None:
    """the rows are averaged without being brought to length 1 first."""
    if not isinstance(fit, SphericalFit):
        return None
    labels = (
        kmeans.assign(fit.X, fit.init)
        if fit.arguments.get("max_iter") == 1 and "init" in fit
        else fit.partition
    )
    return alike(fit, fit.centers, fit.updated(labels, fit.centers, fit.w * fit.lengths_of_rows[:, 0]))
