"""A reading: one way to call the code and take its outputs, as text and as a trial."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from unsupcheck._messages import UsageError
from unsupcheck._settings import Options, Source
from unsupcheck._subject import Reply, connect
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.fields import Choice, Clusters, Field, Limit
from unsupcheck.properties.function import BARE, Function

# ---- The worker that looks at the code for us, and what it reports.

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


# ---- A reading: one way to call the code and to take the outputs from it.

# How the data may be wanted. `{}` is the array with one row for each observation.
FORMS = ("{}", "pd.DataFrame({})", "{}.tolist()", "{}.T")
DATA = "<data>"  # stands for the rows in a call's arguments, until their form is known


@dataclass(frozen=True)
class Call:
    callee: Callee
    prefix: str  # what it is an attribute of
    arguments: Mapping[str, str]  # an expression for each parameter that always gets one
    controls: Mapping[str, Parameter]  # the parameter that takes each control

    def text(self, controls: Mapping[str, str | None], rows: str) -> str:
        given = {name: rows if value == DATA else value for name, value in self.arguments.items()}
        given |= {parameter.name: name for name, parameter in self.controls.items() if name in controls}
        order = [parameter.name for parameter in self.callee.parameters]
        words: list[str] = []
        for name in sorted(given, key=lambda name: [*order, name].index(name)):
            leading = not words and order[:1] == [name] and self.callee.parameters[0].positional
            words.append(given[name] if leading else f"{name}={given[name]}")
        return f"{self.prefix}.{self.callee.name}({', '.join(words)})"


@dataclass(frozen=True)
class Reading:
    function: Function
    target: Callee
    calls: tuple[Call, ...] = ()
    has_model: bool = False  # the first call builds one
    form: str = FORMS[0]
    controls: Mapping[str, str | None] = field(default_factory=dict)  # each one's default, if it has one
    fixed: Mapping[str, str] = field(default_factory=dict)  # the choices that leave only one value
    outputs: Mapping[str, str] = field(default_factory=dict)
    before: tuple[str, ...] = ()  # lines of code: before the calls,
    between: tuple[str, ...] = ()  # once the model is built,
    after: tuple[str, ...] = ()  # and once it is trained
    conventions: Mapping[str, object] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # questions on its results, which are asked unless a method fails anyway
    suffix: str = ""  # of a further variant

    @property
    def name(self) -> str:
        return self.function.name + self.suffix

    def text_of(self, call: Call, rows: str = "X") -> str:
        return call.text(self.controls, self.form.format(rows))

    @property
    def lines(self) -> list[str]:
        """Up to where the outputs are taken."""
        texts = list(map(self.text_of, self.calls))
        between = [line.replace(DATA, self.form.format("X")) for line in self.between]
        built = [f"model = {texts.pop(0)}", *between] if self.has_model and texts else []
        if "X_before" in self.controls:  # as in a loop over datasets
            earlier = f"        {self.text_of(self.calls[1], 'X_before')}"
            built += ["if X_before is not None:", "    with suppress(Exception):", earlier]
        wanted = not self.outputs or any(re.search(r"\bresult\b", text) for text in self.outputs.values())
        if texts and wanted:
            texts[-1] = f"result = {texts[-1]}"
        return [*self.before, *built, *texts, *self.after]

    def noting(self, note: str) -> "Reading":
        return replace(self, notes=(*self.notes, note))


class Unclear(Exception):
    """The code has two readings, or none. The message is the question that would settle it."""

    def __init__(self, question: str, draft: Reading | None = None) -> None:
        super().__init__(question)
        self.draft = draft


class Suspect(Unclear):
    """The code was read, and part of it misbehaved. No other class or function may pass in its place."""


# ---- Readings as the text of a subject, which is what gets checked and what `new --from` writes.

# Each goes into a wrapper that uses its name.
_IMPORTS = {
    "suppress": "from contextlib import suppress",
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "csr_matrix": "from scipy.sparse import csr_matrix",
    "cdist": "from scipy.spatial.distance import cdist",
    "estimators": "from unsupcheck import estimators",
}
HELPERS = {
    "in_order": """def in_order(numbered):
    return [numbered[number] for number in sorted(numbered)]""",
    "labels_of": """def labels_of(groups):
    \"\"\"From the row numbers in each group.\"\"\"
    rows = [row for group in groups for row in group]
    assert sorted(rows) == list(range(len(rows))), "each row must be in one group"
    return np.repeat(np.arange(len(groups)), list(map(len, groups)))[np.argsort(rows)]""",
    "require": """def require(method, value, shape):
    \"\"\"What the method gave must be finite numbers in this shape.\"\"\"
    if value is None or np.shape(value) != shape:
        got = "None" if value is None else f"the shape {np.shape(value)}"
        raise RuntimeError(f"{method} returned {got}, where the shape {shape} is due")
    if not np.isfinite(np.asarray(value, dtype=float)).all():
        raise RuntimeError(f"{method} returned NaN or infinity")""",
}
_WIDTH = 110


def imports_for(text: str) -> list[str]:
    return [line for name, line in _IMPORTS.items() if re.search(rf"(?<![\w.]){name}[.(]", text)]


def opening(location: str, *, is_file: bool) -> str:
    """The lines that make the code available as `theirs`."""
    if not is_file:
        return f"import {location} as theirs"
    loading = f"theirs = load_definitions({json.dumps(location)}, beside=__file__)"
    return f"from unsupcheck import load_definitions\n\n{loading}"


def _returning(reading: Reading) -> list[str]:
    if reading.function.bare:
        return [f"return {reading.outputs.get(BARE, '...')}"]
    outputs = reading.outputs or dict.fromkeys(list(reading.function.outputs)[:2], "...")
    entries = [f'"{name}": {expression}' for name, expression in outputs.items()]
    if len(line := f"return {{{', '.join(entries)}}}") < _WIDTH - 4:
        return [line]
    return ["return {", *(f"    {entry}," for entry in entries), "}"]


def _function(reading: Reading, question: str) -> str:
    controls = reading.controls.items()
    required = dict.fromkeys(
        [*reading.function.arguments, *(n for n, default in controls if default is None)]
    )
    optional = [f"{name}={default}" for name, default in controls if name not in required]
    asking = [f"raise NotImplementedError({json.dumps(question)})  # answer this below, and delete this line"]
    body = [*asking * bool(question), *reading.lines, *_returning(reading)]
    return "\n    ".join([f"def {reading.name}({', '.join([*required, *optional])}):", *body])


def wrapper_text(
    readings: Sequence[Reading], top: str, versions: Mapping[str, str] | None = None, question: str = ""
) -> str:
    """With a `question` it is a draft, which declines every call until that is answered."""
    functions = [_function(reading, question) for reading in readings]
    helpers = [code for name, code in HELPERS.items() if any(f"{name}(" in text for text in functions)]
    imports = imports_for("\n".join([*helpers, *functions]))
    declared = {reading.name: dict(reading.conventions) for reading in readings if reading.conventions}
    own = [f"theirs.{r.target.name}.CONVENTIONS" for r in readings if r.target.declares]
    constants = [f"CONVENTIONS = {own[0] if own else declared}"] * bool(own or declared)
    if own and declared:  # its own word wins
        merged = f"{{name: found | {own[0]}.get(name, {{}}) for name, found in {declared}.items()}}"
        constants = [f"CONVENTIONS = {own[0]} | {merged}"]
    constants += [f"VERSIONS = {json.dumps(versions)}"] * bool(versions)
    head = "\n\n".join(filter(None, ["\n".join(imports), top, "\n".join(constants)]))
    return "\n\n\n".join([head, *helpers, *functions]) + "\n"


# ---- The calls on which a reading is tried. All their sizes differ, so that a shape tells what a result is.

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
