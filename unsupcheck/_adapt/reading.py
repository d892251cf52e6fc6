"""A reading is one way to call the code and to take its outputs. Written out, it is a wrapper."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from unsupcheck.properties.function import BARE, Function

# How the data may be wanted. `{}` is the array with one row for each observation.
FORMS = ("{}", "pd.DataFrame({})", "{}.tolist()", "{}.T", "np.asmatrix({})")
REUSE = "reuse"  # the parameter through which a sequence of calls gets at the model
DATA = "<data>"  # stands for the rows in a call's arguments, until their form is known


class Parameter(NamedTuple):
    name: str
    required: bool
    default: str | None  # as Python, if it is a plain value
    positional: bool


class Callee(NamedTuple):
    """A function, a class or a method."""

    name: str
    parameters: Sequence[Parameter] = ()
    options: Mapping[str, Sequence[object]] = {}  # the values of each, the default first
    takes_any: bool = False  # it has **kwargs
    returns: Sequence[str] = ()  # what its last `return` calls the values
    estimator: str = ""  # the scikit-learn estimator that it is, or inherits from
    properties: Sequence[str] = ()
    is_class: bool = False
    declares: bool = False  # it has CONVENTIONS of its own
    words: frozenset[str] = frozenset()  # the names and short strings in its source
    methods: tuple["Callee", ...] = ()
    words_for: Mapping[str, Sequence[str]] = {}  # those that each required parameter is compared with


@dataclass(frozen=True)
class Call:
    callee: Callee
    prefix: str  # what it is an attribute of
    arguments: Mapping[str, str]  # an expression for each parameter that always gets one
    controls: Mapping[str, Parameter]  # the parameter that takes each control

    def giving(self, name: str, code: str) -> "Call":
        return replace(self, arguments={**self.arguments, name: code})

    def text(self, controls: Mapping[str, str | None], rows: str, *, reused: bool = False) -> str:
        given = {name: rows if value == DATA else value for name, value in self.arguments.items()}
        given |= {parameter.name: name for name, parameter in self.controls.items() if name in controls}
        order = [parameter.name for parameter in self.callee.parameters]
        words: list[str] = []
        for name in sorted(given, key=lambda name: [*order, name].index(name)):
            leading = not words and order[:1] == [name] and self.callee.parameters[0].positional
            words.append(given[name] if leading else f"{name}={given[name]}")
        callee = f"{self.prefix}.{self.callee.name}"
        return f"{f'{REUSE}({callee})' if reused else callee}({', '.join(words)})"


@dataclass(frozen=True)
class Reading:
    function: Function
    target: Callee
    calls: tuple[Call, ...] = ()
    has_model: bool = False  # the first call builds one
    preparing: int = 0  # so many of the next calls only get the model ready for its training
    guessed: bool = False  # no name says that these calls are the whole algorithm
    blind: bool = False  # a parameter gets something that its name does not ask for
    fits: bool = False  # its results on easy data are near a fit, as far as can be told
    inside: bool = False  # the results are among the function's local variables
    form: str = FORMS[0]
    controls: Mapping[str, str | None] = field(default_factory=dict)  # each one's default, if it has one
    fixed: Mapping[str, str] = field(default_factory=dict)  # the choices that leave only one value
    outputs: Mapping[str, str] = field(default_factory=dict)
    told: Mapping[str, str] = field(default_factory=dict)  # the result that the user named for an output
    before: tuple[str, ...] = ()  # lines of code: before the calls,
    between: tuple[str, ...] = ()  # once the model is built,
    after: tuple[str, ...] = ()  # and once it is trained
    conventions: Mapping[str, object] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # questions on its results, which are asked unless a method fails anyway
    suffix: str = ""  # of a further variant
    options: Mapping[str, Sequence[object]] = field(default_factory=dict)  # for the sweep
    under_options: Mapping[str, Mapping[str, object]] = field(default_factory=dict)  # conventions, by label

    @property
    def name(self) -> str:
        return self.function.name + self.suffix

    @property
    def parameters(self) -> list[Parameter]:
        return [parameter for call in self.calls for parameter in call.callee.parameters]

    def text_of(self, call: Call, rows: str = "X") -> str:
        return call.text(self.controls, self.form.format(rows))

    @property
    def lines(self) -> list[str]:
        """The code, up to where the outputs are taken."""
        texts = list(map(self.text_of, self.calls))
        between = [line.replace(DATA, self.form.format("X")) for line in self.between]
        built = [f"model = {texts.pop(0)}", *between] if self.has_model and texts else []
        built += [texts.pop(0) for _ in texts[: self.preparing]]
        if REUSE in self.controls and built:
            built.append(f"model = {REUSE}(model)")
        elif REUSE in self.controls:
            texts[0] = self.calls[0].text(self.controls, self.form.format("X"), reused=True)
        if self.inside:
            texts[0] = re.sub(r"theirs\.\w+", r"variables_of(\g<0>)", texts[0], count=1)
        wanted = not self.outputs or any(re.search(r"\bresult\b", text) for text in self.outputs.values())
        if texts and wanted:
            texts[-1] = f"result = {texts[-1]}"
        before = [line.replace(DATA, self.form.format("X")) for line in self.before]
        return [*before, *built, *texts, *self.after]

    def noting(self, note: str) -> "Reading":
        return replace(self, notes=(*self.notes, note))

    def declaring(self, conventions: Mapping[str, object]) -> "Reading":
        return replace(self, conventions={**self.conventions, **conventions})

    def giving(self, place: int, name: str, code: str) -> "Reading":
        """With this argument in the call at that place."""
        calls = list(self.calls)
        calls[place] = calls[place].giving(name, code)
        return replace(self, calls=tuple(calls))

    def taking(self, control: str, default: str | None = "None") -> "Reading":
        return replace(self, controls={**self.controls, control: default})


class Unclear(Exception):
    """The code has two readings, or none. The message is the question that would settle it."""

    def __init__(self, question: str, draft: Reading | None = None) -> None:
        super().__init__(question)
        self.draft = draft


class Suspect(Unclear):
    """The code was read, and part of it misbehaved. No other class or function may pass in its place."""


# The wrapper's text, which is what gets checked and what `new --from` writes

# Each goes into a wrapper that uses its name.
_IMPORTS = {
    "sys": "import sys",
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
    "labels_by_rows": """def labels_by_rows(groups, X):
    \"\"\"From the rows in each group.\"\"\"
    places, labels = {}, np.full(len(X), -1)
    for place, row in enumerate(X.tolist()):
        places.setdefault(tuple(row), []).append(place)
    for label, rows in groups.items() if isinstance(groups, dict) else enumerate(groups):
        for row in rows:
            labels[places[tuple(np.ravel(row).tolist())].pop()] = label
    assert labels.min() >= 0, "each row must be in one group"
    return labels""",
    "variables_of": """def variables_of(function):
    \"\"\"The function, changed to return its local variables as they are at its end.\"\"\"

    def call(*arguments, **keywords):
        frames, earlier = [], sys.getprofile()
        sys.setprofile(lambda frame, *_: (frames.append(frame), sys.setprofile(earlier)))
        function(*arguments, **keywords)
        return dict(frames[0].f_locals)

    return call""",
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
    declared |= {f"{r.name}__{label}": dict(own) for r in readings for label, own in r.under_options.items()}
    own = [f"theirs.{r.target.name}.CONVENTIONS" for r in readings if r.target.declares]
    constants = [f"CONVENTIONS = {own[0] if own else declared}"] * bool(own or declared)
    if own and declared:  # its own word wins
        merged = f"{{name: found | {own[0]}.get(name, {{}}) for name, found in {declared}.items()}}"
        constants = [f"CONVENTIONS = {own[0]} | {merged}"]
    options = {reading.name: dict(reading.options) for reading in readings}
    constants += [f"OPTIONS = {options}"] * any(options.values())
    constants += [f"VERSIONS = {json.dumps(versions)}"] * bool(versions)
    head = "\n\n".join(filter(None, ["\n".join(imports), top, "\n".join(constants)]))
    return "\n\n\n".join([head, *helpers, *functions]) + "\n"
