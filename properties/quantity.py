"""The numbers that a law talks about: quantities that carry their rounding error, and named allowances."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, NamedTuple, ParamSpec

import numpy as np

P = ParamSpec("P")


@dataclass(frozen=True, slots=True)
class Quantity:
    """A value with a bound on its rounding error. Arithmetic carries the bound along, to first order."""

    value: Any
    error: Any = 0.0
    size: Any = None  # the scale of each entry, where its value does not tell, as for a point near the origin

    __array_ufunc__ = None  # so that `array + quantity` comes here

    def __add__(self, other: Any) -> "Quantity":
        other = quantity(other)
        return Quantity(self.value + other.value, self.error + other.error, self.size)

    def __neg__(self) -> "Quantity":
        return replace(self, value=-self.value)

    def __sub__(self, other: Any) -> "Quantity":
        return self + -quantity(other)

    def __rsub__(self, other: Any) -> "Quantity":
        return -self + other

    def __mul__(self, other: Any) -> "Quantity":
        other = quantity(other)
        error = self.error * np.abs(other.value) + other.error * np.abs(self.value)
        size = None if self.size is None else self.size * np.abs(other.value)
        return Quantity(self.value * other.value, error, size)

    def __truediv__(self, other: Any) -> "Quantity":
        other = quantity(other)
        return self * Quantity(1 / other.value, other.error / other.value**2)

    __radd__, __rmul__ = __add__, __mul__

    def __getitem__(self, index: Any) -> "Quantity":
        def part(array: Any) -> Any:
            return np.broadcast_to(array, np.shape(self.value))[index] if np.ndim(array) else array

        return Quantity(self.value[index], part(self.error), part(self.size))

    def sum(self, axis: int | None = None) -> "Quantity":
        errors = np.broadcast_to(self.error, np.shape(self.value))
        return Quantity(self.value.sum(axis), errors.sum(axis))

    def sqrt(self) -> "Quantity":
        """Near 0 the error is the root of the square's."""
        root = np.sqrt(np.maximum(self.value, 0))
        error = self.error / (np.maximum(root, np.sqrt(self.error)) + 1e-300)
        return Quantity(root, error, None if self.size is None else np.sqrt(self.size))


def quantity(value: Any) -> Quantity:
    """A plain number or array is exact."""
    return value if isinstance(value, Quantity) else Quantity(value)


class Range(NamedTuple):
    """An amount that differs by side. An infinite side leaves only a bound."""

    under: Any
    over: Any


@dataclass(frozen=True, slots=True)
class Allowance:
    """What correct code may differ by besides rounding."""

    name: str
    under: Any
    over: Any

    def __add__(self, other: "Allowance") -> "Allowance":
        return Allowance(f"{self.name} and {other.name}", self.under + other.under, self.over + other.over)

    def __rmul__(self, factor: float) -> "Allowance":
        """As the value is multiplied by the factor. A negative one swaps the sides."""
        sides = (self.under, self.over) if factor >= 0 else (self.over, self.under)
        return Allowance(self.name, *(abs(factor) * side for side in sides))


def allowance(amount: Callable[P, Any]) -> Callable[P, Allowance]:
    """Make an allowance of a function that returns an amount or a `Range`. Its docstring gives the reason."""
    name = amount.__name__.strip("_").replace("_", " ")

    @wraps(amount)
    def named(*arguments: P.args, **options: P.kwargs) -> Allowance:
        found = amount(*arguments, **options)
        return Allowance(name, *found) if isinstance(found, Range) else Allowance(name, found, found)

    return named
