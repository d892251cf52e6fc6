"""The worker that looks at the code for us, and what it reports."""

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

from unsupcheck._model.errors import UsageError
from unsupcheck._model.options import Options
from unsupcheck._model.source import Source
from unsupcheck._transport import Reply, connect
from unsupcheck.fixtures.case import Values

_MOST_HANGS = 2


class Parameter(NamedTuple):
    name: str
    required: bool
    default: str | None  # as Python, if it is a plain value
    positional: bool


class Callee(NamedTuple):
    """A function, a class or a method."""

    name: str
    parameters: list[Parameter]
    takes_any: bool  # keyword
    returns: list[str]  # what its last `return` calls the values
    estimator: str = ""  # of scikit-learn, that it is or inherits from
    properties: Sequence[str] = ()
    is_class: bool = False
    declares: bool = False  # its own CONVENTIONS
    words: frozenset[str] = frozenset()  # the names and short strings in its source
    methods: tuple["Callee", ...] = ()


class Survey(NamedTuple):
    callees: list[Callee]  # that the module defines itself
    words: frozenset[str]  # in the whole script
    unset: dict[str, str]  # why each name of the script's top level may be missing
    versions: dict[str, str]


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
        callees = list(map(_callee, found["callees"]))
        return Survey(callees, frozenset(found["words"]), found["unset"], found["versions"])

    def describe(self, expression: str, **values: Any) -> Callee:
        return _callee(self._ask("describe", expression=expression, **values))

    def called(self, code: str, values: Values) -> list[str]:
        return self._ask("called", code=code, **values)

    def trial(self, code: str, expressions: list[str], values: Values, seed: int = 0) -> Trial:
        if self._hangs >= _MOST_HANGS:
            return Trial(Reply("hung", message=f"no answer within {self.options.timeout:g} s"), [])
        arguments = {"code": code, "expressions": expressions, **values}
        reply = self._transport.call("trial", arguments, seed=seed, timeout=self.options.timeout)
        self._hangs += reply.status == "hung"
        found: list[Values] = [{} for _ in expressions]
        for key, array in reply.outputs.items():
            position, _, expression = key.partition(" ")
            found[int(position)][expression] = array
        return Trial(reply, found)
