"""What saving did to a result's numbers: float32 written as text, or rounding to a few digits."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array

_COUNTS = ("labels", "predicted", "n_iter", "converged")
_FULL = 15  # significant digits
_FEWEST = 3  # a shorter number is more likely exact than rounded
_LOOKED_AT = 1000


class Written(NamedTuple):
    """Some values of one output, as the shortest decimals that read back the same."""

    values: Array
    digits: int  # the most significant digits of any
    places: Array  # the size of each one's last digit

    @property
    def from_float32(self) -> bool:
        """Each is a float32 to all its digits, and they have enough for that to mean something."""
        gaps = np.abs(self.values.astype(np.float32) - self.values)
        return 7 <= self.digits < _FULL and bool((gaps <= 0.501 * self.places).all())


def _measured(name: str, output: Any) -> Any:
    """A view of the part that is no count."""
    return output.reshape(-1, 4)[:, 2] if name == "merges" else output


def written(outputs: Values) -> dict[str, Written]:
    found = {}
    for name, output in outputs.items():
        flat = _measured(name, output).ravel()
        values = flat[:: 1 + flat.size // _LOOKED_AT]
        if name not in _COUNTS and output.dtype != np.float32 and np.isfinite(values).all():
            parts = [Decimal(repr(value)).normalize().as_tuple() for value in values.tolist()]
            places = 10.0 ** np.array([part.exponent for part in parts])
            found[name] = Written(values.astype(float), max(len(part.digits) for part in parts), places)
    return found


def rounded(outputs: Values) -> dict[str, Written]:
    return {name: found for name, found in written(outputs).items() if found.digits < _FULL}


def shaken(outputs: Values, short: dict[str, Written]) -> Iterator[Values]:
    """Copies with each rounded number moved by half its last digit, be that a decimal or a significant one."""
    rng = np.random.default_rng(0)
    for _ in range(4):
        copies = {name: outputs[name].astype(float, order="C") for name in short}
        for name, found in short.items():
            values = _measured(name, copies[name])
            significant = 10.0 ** (np.floor(np.log10(np.abs(values))) + 1 - max(found.digits, _FEWEST))
            last = np.maximum(significant, min(found.places.min(), 0.01))
            moved = values + last * rng.choice([-0.5, 0.5], values.shape)
            values[...] = np.abs(moved) if values.min() >= 0 else moved
        yield outputs | copies
