"""Looking at the code and trying readings of it, in a worker of its own."""

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from unsupcheck._adapt.reading import Callee, Parameter, Reading, imports_for
from unsupcheck._messages import UsageError
from unsupcheck._settings import Options, Source
from unsupcheck._subject import Reply, connect
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.fields import Choice, Clusters, Field, Limit
from unsupcheck.properties.function import Function
from unsupcheck.properties.names import STOPPING

_MOST_HANGS = 3
_FEW_STEPS = 15
_TRIES = 3  # a random start may empty a cluster
_NOT_BY_CHANCE = ("TypeError", "AttributeError", "NameError")


class Probe(NamedTuple):
    """The sizes of a trial call. They all differ, so that a shape tells what a result is."""

    m: int
    d: int
    k: int
    new: int  # rows to predict

    @property
    def sizes(self) -> dict[str, int]:
        return self._asdict() | {"m-1": self.m - 1, "d+1": self.d + 1}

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

    def unclustered(self) -> Any:
        """Rows on which a fit takes many steps, and on which methods differ."""
        return 4 * np.random.default_rng(0).uniform(size=(self.m, self.d))


WIDE = (Probe(61, 5, 3, 7), Probe(47, 4, 2, 6))
NARROW = (Probe(61, 2, 3, 7), Probe(47, 2, 4, 6))  # for code that takes two columns for granted
SQUARE = (Probe(61, 3, 3, 7), Probe(47, 2, 2, 6))
SIZES = (
    WIDE,
    NARROW,
    (Probe(61, 3, 2, 7), Probe(47, 3, 4, 6)),  # or three colors
    *((Probe(61, 2, k, 7), Probe(47, 2, k, 6)) for k in (3, 2)),  # or even its k
    (Probe(61, 4, 3, 7), Probe(47, 4, 2, 6)),  # or the four columns of the iris data
)


def stand_in(field: Field, values: Values, *, converging: bool = False) -> Any:
    if isinstance(field, Choice):
        return field.values[0]
    if field.trial and not (converging and isinstance(field, Limit)):
        return field.trial(values)
    value = field.default and field.default(values)
    return min(value or 1, _FEW_STEPS) if isinstance(field, Limit) else value


def _in_few_steps(reading: Reading) -> Reading:
    """With a low cap in place of the code's own. Hand-written code often takes all of a thousand steps."""
    cap = STOPPING[0]
    defaults = [str(call.controls[cap].default) for call in reading.calls if cap in call.controls]
    high = any(default.isdigit() and int(default) > _FEW_STEPS for default in defaults)
    return (
        reading.taking(cap, str(_FEW_STEPS))
        if high and reading.controls.get(cap, "") is not None
        else reading
    )


def arguments(reading: Reading, probe: Probe) -> Values:
    """The probe's values, and a stand-in for each control that the code cannot do without."""
    values = probe.values(reading.function)
    required = [name for name, default in reading.controls.items() if default is None and name not in values]
    values |= {name: stand_in(reading.function.form[name], values, converging=True) for name in required}
    return reading.function.form.sent(values | dict(reading.fixed))


class Survey(NamedTuple):
    callees: list[Callee]  # that the module defines itself
    words: frozenset[str]  # in the whole script
    unset: dict[str, str]  # why each name of the script's top level may be missing
    versions: dict[str, str]
    settings: dict[str, bool]  # the globals that may stand for an input, and whether each is set
    supplied: list[str]  # the names that it uses and NumPy has dropped
    undefined: list[str]  # the methods that it calls on `self`, and defines nowhere


class Run(NamedTuple):
    names: list[str]  # of the functions that ran
    work: int  # a count of calls, which is 0 if the code raised
    repeats: bool  # in the last call, one of its own loops does the same again


class Trial(NamedTuple):
    reply: Reply
    found: list[Values]  # for each expression, the arrays in it under their own expressions

    @property
    def ok(self) -> bool:
        return self.reply.status == "ok"


def _callee(fields: dict[str, Any]) -> Callee:
    parts: dict[str, Any] = {
        "parameters": [Parameter(*parameter) for parameter in fields["parameters"]],
        "words": frozenset(fields.get("words", ())),
        "methods": tuple(map(_callee, fields.get("methods", ()))),
    }
    return Callee(**fields | parts)


def _code(reading: Reading, values: Values, expressions: Sequence[str] = ()) -> str:
    reading = _in_few_steps(reading)
    defaults = [f"{name} = {default}" for name, default in reading.controls.items() if name not in values]
    code = "\n".join([*defaults, *reading.lines])
    return "\n".join([*imports_for("\n".join([code, *expressions])), code])


class Explorer(closing[Any]):
    def __init__(self, source: Source, opening: str, options: Options) -> None:
        self.options, self._hangs = options, 0
        self._transport = connect(replace(source, wrapper=opening, exploring=True), options.start_timeout)
        super().__init__(self._transport)

    def __enter__(self) -> "Explorer":
        return self

    def _ask(self, function: str, **arguments: Any) -> Any:
        reply = self._transport.call(function, arguments, seed=0, timeout=self.options.start_timeout)
        if reply.status != "ok":
            raise UsageError(reply.message)
        return json.loads(reply.outputs["values"].tobytes())

    def survey(self) -> Survey:
        found = self._ask("survey")
        return Survey(
            **found | {"callees": list(map(_callee, found["callees"])), "words": frozenset(found["words"])}
        )

    def describe(self, expression: str, **values: Any) -> Callee:
        return _callee(self._ask("describe", expression=expression, **values))

    def called(self, reading: Reading, values: Values) -> list[str]:
        """The names of the code's functions that run."""
        return self.run(reading, values).names

    def run(self, reading: Reading, values: Values) -> Run:
        request = {"code": _code(reading, values), **values}
        reply = self._call("called", request, seed=0, patience=3)  # it is slower when it is watched
        return (
            Run(*json.loads(reply.outputs["values"].tobytes())) if reply.status == "ok" else Run([], 0, False)
        )

    def _call(self, function: str, request: Values, seed: int, patience: float = 1) -> Reply:
        timeout = patience * self.options.timeout
        if self._hangs >= _MOST_HANGS:
            return Reply("hung", message=f"no answer within {timeout:g} s")
        reply = self._transport.call(function, request, seed=seed, timeout=timeout)
        self._hangs += reply.status == "hung"
        return reply

    def attempt(self, reading: Reading, expressions: Sequence[str], values: Values, seed: int = 0) -> Trial:
        """Run the reading, and then evaluate each expression."""
        request = {"code": _code(reading, values, expressions), "expressions": list(expressions), **values}
        for again in range(_TRIES):
            reply = self._call("trial", request, seed * _TRIES + again)
            if reply.status != "raised" or reply.message.startswith(_NOT_BY_CHANCE):
                break
        found: list[Values] = [{} for _ in expressions]
        for key, array in reply.outputs.items():
            position, _, expression = key.partition(" ")
            found[int(position)][expression] = array
        return Trial(reply, found)

    def outputs(self, reading: Reading, values: Values, seed: int = 0) -> Values:
        """The outputs that the reading gives. There are none if the call goes wrong."""
        trial = self.attempt(reading, list(reading.outputs.values()), values, seed)
        found = zip(reading.outputs.items(), trial.found)
        return {name: arrays[text] for (name, text), arrays in found if trial.ok and text in arrays}


def same(one: Sequence[Any], other: Sequence[Any], digits: int = 9) -> bool:
    """Whether each array agrees with its counterpart to that many digits."""
    return all(
        a.shape == b.shape
        and not (np.abs(a * 1.0 - b) > 10.0**-digits * np.abs(b * 1.0).max(initial=0)).any()
        for a, b in zip(one, other)
    )


def alike(one: Values, other: Values, digits: int = 9) -> bool:
    """Whether both calls gave outputs, and the same ones."""
    return bool(one) and one.keys() == other.keys() and same([*one.values()], [*other.values()], digits)
