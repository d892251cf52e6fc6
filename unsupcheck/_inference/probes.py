"""The calls on which a reading is tried. All their sizes differ, so that a shape tells what a result is."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from unsupcheck._inference.explorer import Explorer, Trial
from unsupcheck._inference.reading import Reading
from unsupcheck._inference.wrapper import imports_for
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.fields import Choice, Clusters, Field, Limit
from unsupcheck.properties.function import Function

_FEW_STEPS = 10
_TRIES = 3  # a random start may empty a cluster


class Probe(NamedTuple):
    m: int
    d: int
    k: int
    new: int

    @property
    def sizes(self) -> dict[str, int]:
        return self._asdict() | {"m-1": self.m - 1}

    def values(self, function: Function) -> Values:
        """k clear groups, off the origin."""
        rng, groups = np.random.default_rng(self.m), np.arange(self.m) % self.k
        X = (
            rng.normal(size=(self.m, self.d))
            + 2.5 * rng.permuted(np.indices((self.k, self.d))[0], axis=0)[groups]
        )
        X = (X + 1) * function.names.scale
        labels = {name: groups for name, field in function.arguments.items() if isinstance(field, Clusters)}
        return {"X": X, "k": self.k, **labels}


WIDE = (Probe(61, 5, 3, 7), Probe(47, 4, 2, 6))
NARROW = (Probe(61, 2, 3, 7), Probe(47, 2, 4, 6))  # for code that takes two columns for granted


def stand_in(field: Field, values: Values) -> Any:
    if isinstance(field, Choice):
        return field.values[0]
    if field.trial:
        return field.trial(values)
    value = field.default and field.default(values)
    return min(value or 1, _FEW_STEPS) if isinstance(field, Limit) else value


def arguments(reading: Reading, probe: Probe) -> Values:
    """With a stand-in for each control that the code cannot do without."""
    values = probe.values(reading.function)
    required = [name for name, default in reading.controls.items() if default is None and name not in values]
    values |= {name: stand_in(reading.function.form[name], values) for name in required}
    return reading.function.form.sent(values | dict(reading.fixed))


def code_of(reading: Reading, values: Values, expressions: Sequence[str] = ()) -> str:
    defaults = [f"{name} = {default}" for name, default in reading.controls.items() if name not in values]
    code = "\n".join([*defaults, *reading.lines])
    return "\n".join([*imports_for("\n".join([code, *expressions])), code])


def attempt(
    explorer: Explorer, reading: Reading, expressions: Sequence[str], values: Values, seed: int = 0
) -> Trial:
    code = code_of(reading, values, expressions)
    for again in range(_TRIES):
        trial = explorer.trial(code, list(expressions), values, seed * _TRIES + again)
        if trial.ok or trial.reply.status in ("declined", "crashed"):
            break
    return trial
