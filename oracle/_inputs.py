"""Array types, and the checks that turn invalid input into an error naming its cause."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.floating[Any]]
Labels = NDArray[np.integer[Any]]
Seed = int | np.random.Generator | None


class InvalidInput(ValueError):
    """The formula is undefined on this input."""


def finite(values: ArrayLike, name: str, *shape: int | None) -> Array:
    """The values in float64, provided that they are finite and have the shape (None: any length)."""
    array = np.asarray(values, dtype=np.float64)
    if not _has_shape(array, shape):
        wanted = ", ".join("any" if length is None else str(length) for length in shape)
        raise InvalidInput(f"{name} must have shape ({wanted}), not {array.shape}")
    if not array.size:
        raise InvalidInput(f"{name} is empty: its shape is {array.shape}")
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(array))[0].tolist()
        raise InvalidInput(f"{name} holds NaN or infinity at index {index}")
    return array


def _has_shape(array: Array, shape: tuple[int | None, ...]) -> bool:
    for wanted, got in zip(shape, array.shape):
        if wanted is not None and wanted != got:
            return False
    return array.ndim == len(shape)


def data(X: ArrayLike) -> Array:
    return finite(X, "X", None, None)


def row_weights(weights: ArrayLike | None, m: int) -> Array:
    if weights is None:
        return np.ones(m)
    checked = finite(weights, "sample_weight", m)
    if checked.min() < 0 or not checked.any():
        raise InvalidInput("sample_weight must not be negative or all zero")
    return checked


def indices(labels: ArrayLike, m: int, k: int) -> Labels:
    """One label a row, each an integer in 0..k-1."""
    array = np.asarray(labels)
    if array.shape != (m,) or array.dtype.kind not in "iu" or array.min() < 0 or array.max() >= k:
        raise InvalidInput(f"labels must be {m} integers from 0 to {k - 1}")
    return array


def groups(labels: ArrayLike, m: int) -> tuple[Labels, int]:
    """Any labels renumbered 0..k-1, and k."""
    array = np.asarray(labels)
    if array.shape != (m,):
        raise InvalidInput(f"labels must have shape ({m},), not {array.shape}")
    if (array != array).any():
        raise InvalidInput("labels hold NaN")
    names, renumbered = np.unique(array, return_inverse=True)
    return renumbered, len(names)


def within(name: str, value: int, low: int, high: float = np.inf) -> None:
    if not isinstance(value, int | np.integer) or not low <= value <= high:
        bounds = f"from {low} to {high}" if high < np.inf else f"of at least {low}"
        raise InvalidInput(f"{name} must be an integer {bounds}, not {value!r}")


def among(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InvalidInput(f"{name} must be one of {', '.join(choices)}, not {value!r}")
