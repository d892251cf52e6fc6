"""Ways to give a case rounder numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.fields import Motion
from unsupcheck.properties.form import Form


def _on_grid(form: Form, values: Values, origin: Any, step: Any) -> Values:
    """Points as whole numbers of steps from the origin, and the other fields in the same units."""
    X = values["X"]
    scaled = form.moved(values, Motion(np.eye(X.shape[1]) / step, origin))
    rounded = form.with_points(scaled, lambda points: points.round() + 0.0)  # adding 0.0 turns -0.0 into 0.0
    return rounded | {"X": rounded["X"].astype(X.dtype)}


def small_integers(form: Form, values: Values) -> Iterator[Values]:
    X = values["X"].astype(float)
    extent, top = np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1), np.abs(X).max() or 1
    for levels in (4, 9, 30, 99):
        if (top > 9 and levels < top) or (X % 1).any():
            yield _on_grid(form, values, X.min(axis=0), extent / levels)
            yield _on_grid(form, values, X.min(axis=0), extent.max() / levels)
            yield _on_grid(form, values, 0, top / levels)


def fewer_digits(form: Form, values: Values) -> Iterator[Values]:
    """Rounded in place, for a fault that needs the offset or the scale."""
    extent = np.ptp(values["X"], axis=0)
    leading = np.floor(np.log10(np.where(extent > 0, extent, 1))).astype(int)

    def rounded(extra: int) -> Values:
        def by_column(points: Array) -> Array:
            return np.column_stack(
                [column.round(extra - digits) + 0 for column, digits in zip(points.T, leading)]
            )

        return form.with_points(values, by_column)

    return map(rounded, range(4))


def cell_nearer_zero(values: Values, name: str, index: tuple[int, ...]) -> Iterator[Values]:
    value = values[name][index]
    whole = float(np.trunc(value))
    for smaller in dict.fromkeys((0, 1, np.trunc(whole / 2), whole)):
        if abs(smaller) < abs(value):
            array = values[name].copy()
            array[index] = smaller + 0.0
            yield values | {name: array}
