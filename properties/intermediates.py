"""What a correct implementation works out on its way, for a trace of a faulty one to be held against.

A function's folder may have an `intermediates.py`, whose `intermediates(arguments, seen)` yields one
`Intermediates` for each way in which the call may have started. `seen` are the arrays in the trace.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.function import Function


@dataclass(frozen=True)
class Intermediates:
    """Code may hold each in any layout and in pieces, and as its square, root, inverse or logarithm."""

    main: Sequence[Any] = ()  # what most code works out, in that order
    others: Sequence[Any] = ()  # what some code does
    # What is picked from other values, so that only its order shows whether it is right.
    picked: Sequence[Any] = ()
    start: Any = None  # of a loop. However the code comes by it, that is no fault

    @property
    def expected(self) -> list[Any]:
        return [*self.main, *self.picked]


def intermediates_of(function: Function) -> Callable[[Values, list[Array]], Iterable[Intermediates]]:
    """A step has those of its whole."""
    module = f"{__package__}.{function.part_of or function.name}.intermediates"
    return import_module(module).intermediates if find_spec(module) else lambda arguments, seen: ()


def first_of_shape(seen: list[Array], shape: tuple[int, ...], count: int) -> list[Array]:
    """The first few different arrays of that shape, or of its reverse, that are more than placeholders."""
    found = (
        array if array.shape == shape else array.T for array in seen if shape in (array.shape, array.T.shape)
    )
    return list({array.tobytes(): array.astype(float) for array in found if array.any()}.values())[:count]
