"""Ways to make a case smaller or rounder."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values, mapped
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.evidence import first_seen

# The axes of each array that run over rows, columns, clusters or new rows.
_AXES: dict[str, dict[str, tuple[int, ...]]] = {
    "rows": {"X": (0,), "earlier_X": (0,), "labels": (0,), "sample_weight": (0,)},
    "columns": dict.fromkeys(("X", "earlier_X", "X_new", "init", "means"), (1,))
    | {"covariances": (1, 2), "loadings": (0,), "noise": (0,)},
    "clusters": {"init": (0,), "means": (0,), "weights": (0,), "covariances": (0,), "loadings": (1,)},
    "new rows": {"X_new": (0,)},
}
AXES = ("columns", "clusters", "rows", "new rows")
_POINTS = ("X", "earlier_X", "X_new", "init", "means")


def length(values: Values, axis: str) -> int:
    m, d = values["X"].shape
    return {
        "rows": m,
        "columns": d,
        "clusters": values.get("k", 0),
        "new rows": len(values.get("X_new", ())),
    }[axis]


def keeping(values: Values, axis: str, kept: Labels) -> Values:
    def take(name: str, array: Array) -> Array:
        for dimension in _AXES[axis].get(name, ()):
            array = array.take(kept, dimension)
        return array / array.sum() if name == "weights" else array

    return mapped(values, take) | ({"k": len(kept)} if axis == "clusters" else {})


def _on_grid(values: Values, origin: Any, step: Any) -> Values:
    """Points as whole numbers of steps from the origin, and the other arrays in the same units."""
    step = np.broadcast_to(step, values["X"].shape[1])

    def change(name: str, array: Array) -> Array:
        if name in _POINTS:
            return (((array - origin) / step).round() + 0.0).astype(array.dtype)
        units = {"covariances": np.outer(step, step), "loadings": step[:, None], "noise": step**2}
        return array / units[name] if name in units else array

    ridge = {"ridge": float(f"{values['ridge'] / step.mean() ** 2:.1g}")} if "ridge" in values else {}
    return mapped(values, change) | ridge


def small_integers(values: Values) -> Iterator[Values]:
    X = values["X"].astype(float)
    extent, top = np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1), np.abs(X).max() or 1
    if top > 9 or (X % 1).any():
        for levels in (4, 9, 30, 99):
            if levels < top or (X % 1).any():
                yield _on_grid(values, X.min(axis=0), extent / levels)
                yield _on_grid(values, X.min(axis=0), extent.max() / levels)
                yield _on_grid(values, 0, top / levels)


def fewer_digits(values: Values) -> Iterator[Values]:
    """Rounded in place, for a fault that needs the offset or the scale."""
    extent = np.ptp(values["X"], axis=0)
    leading = np.floor(np.log10(np.where(extent > 0, extent, 1))).astype(int)

    def rounded(extra: int) -> Values:
        def change(name: str, array: Array) -> Array:
            columns = (column.round(extra - digits) + 0 for column, digits in zip(array.T, leading))
            return np.column_stack(list(columns)) if name in _POINTS else array

        return mapped(values, change)

    return map(rounded, range(4))


def _replaced(values: Values, name: str, change: Any) -> Values:
    return mapped(values, lambda found, array: change(array).astype(array.dtype) if found == name else array)


def _one_digit(array: Array) -> Array:
    return np.array([float(f"{value:.1g}") for value in array.ravel()]).reshape(array.shape)


def _in_tenths(weights: Array) -> Array:
    tenths = np.maximum((10 * weights).round(), 1)
    return tenths / tenths.sum()


def plainer_controls(values: Values) -> Iterator[Any]:
    """Edits, as functions, so that each applies to what the ones before it left."""
    changes = [
        ("labels", first_seen),
        ("sample_weight", np.ceil),
        ("weights", _in_tenths),
        ("weights", lambda weights: np.full(len(weights), 1 / len(weights))),
        ("covariances", lambda S: _one_digit(S * np.eye(S.shape[1]))),
        ("covariances", lambda S: np.tile(np.eye(S.shape[1]), (len(S), 1, 1))),
        ("loadings", _one_digit),
        ("loadings", lambda loadings: np.sign(loadings) * np.ceil(np.abs(loadings))),
        ("noise", _one_digit),
        ("noise", np.ones_like),
    ]
    for name, change in changes:
        yield lambda values, name=name, change=change: _replaced(values, name, change)
    for name, plainest in (("max_iter", 1), ("n_init", 1), ("ridge", 0.0), ("seed", 0)):
        if name in values:
            yield lambda values, name=name, plainest=plainest: values | {name: plainest}
    yield lambda values: keeping(values, "rows", np.lexsort(values["X"].T[::-1]))


def with_cell(values: Values, name: str, index: tuple[int, ...], value: float) -> Values:
    array = values[name].copy()
    array[index] = value
    return values | {name: array}


def nearer_zero(value: float) -> list[float]:
    whole = float(np.trunc(value))
    return list(dict.fromkeys(v + 0.0 for v in (0, 1, np.trunc(whole / 2), whole) if abs(v) < abs(value)))
