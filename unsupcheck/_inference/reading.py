"""A reading: one way to call the code and to take the outputs from it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from unsupcheck._inference.explorer import Callee, Parameter
from unsupcheck.properties.function import Function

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
        built = [f"model = {texts.pop(0)}", *self.between] if self.has_model and texts else []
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
