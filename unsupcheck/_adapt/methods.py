"""A model's further methods, such as `predict`. One that misbehaves becomes a failure or a question."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from unsupcheck._adapt.calls import bind, unknown_in, wants_rows
from unsupcheck._adapt.derived import with_derived
from unsupcheck._adapt.explorer import Explorer, Probe, Trial, alike, arguments
from unsupcheck._adapt.outputs import layouts, sized
from unsupcheck._adapt.reading import DATA, FORMS, Call, Reading, Suspect
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.fields import Clusters
from unsupcheck.properties.names import FOR_ANY_ROWS, NEW_ROWS, fits

_SIZES = {"d": "X.shape[1]", "k": "k"}


class _Use(NamedTuple):
    """A method, the output that it is named for, and what it is given."""

    call: Call
    output: str
    rows: str  # the code for the rows that the answer is about
    given: str  # the code for its argument

    @property
    def undoes(self) -> bool:
        return self.given not in ("X", NEW_ROWS)


def _tried(
    explorer: Explorer, reading: Reading, values: Values, text: str, seed: int = 0
) -> tuple[Trial, Values]:
    """The trial of an expression, and the arrays in its value, each under the code that reaches it."""
    asking = replace(reading, after=(*reading.after, f"answer = {text}"))
    trial = explorer.attempt(asking, ["answer"], values, seed)
    found = trial.found[0] if trial.ok else {}
    return trial, {expression.replace("answer", text, 1): array for expression, array in found.items()}


def _ways(reading: Reading, use: _Use) -> Iterator[str]:
    """As the training gets its rows, then in the other forms, then one row at a time."""
    fields = reading.function.form
    # What belongs to each row of the data, such as its weight, does not fit other rows.
    controls = {
        n: v
        for n, v in reading.controls.items()
        if use.given == "X" or not getattr(fields[n], "by_row", False)
    }
    for form in dict.fromkeys([reading.form, *FORMS[:3]]):
        yield use.call.text(controls, form.format(use.given))
    if use.call.arguments.get("X") != DATA and use.given == NEW_ROWS:
        yield f"[{use.call.text(controls, 'row')} for row in {NEW_ROWS}]"


def _answer(explorer: Explorer, reading: Reading, values: Values, use: _Use) -> str | None:
    """The code that gives the output in its shape."""
    field, output = reading.function.outputs[use.output], reading.function.names.outputs[use.output]
    rows = len(values[NEW_ROWS if use.given == NEW_ROWS else "X"])
    sizes = {"m": rows, "new": rows, "d": values["X"].shape[1], "k": values["k"]}
    for text, seed in product(_ways(reading, use), range(2)):  # a random start may empty a cluster
        arrays = _tried(explorer, reading, values, text, seed)[1]
        for shape, code in layouts(field, output):
            for expression, array in arrays.items():
                if array.shape == sized(shape, sizes) and np.isfinite(array).all() and not array.imag.any():
                    real = f"np.real({expression})" if np.iscomplexobj(array) else expression
                    return code.format(real)
    return None


def _trains(explorer: Explorer, reading: Reading, values: Values, call: Call) -> bool:
    """Whether the method alone, without the one that was taken for training, fits the rows that it gets."""
    kept = {
        name: text for name, text in reading.outputs.items() if not re.search(r"\b(X|rows|result)\b", text)
    }
    alone = replace(reading, calls=(reading.calls[0], call), outputs=kept, after=())
    one, other = (explorer.outputs(alone, values | {"X": X}) for X in (values["X"], values["X"][::-1] / 2))
    return bool(one and other) and len(reading.calls) > 1 and not alike(one, other)


def _use(reading: Reading, call: Call, names: list[str]) -> _Use | None:
    """It gets new rows if its name promises that, and the model has parameters to apply to them."""
    fields, method = reading.function.outputs, call.callee.name
    if fits(reading.function.names.outputs[names[0]].undoing, method):
        scores = [text for name, text in reading.outputs.items() if fields[name].axes == ["m", "k"]]
        return _Use(call, names[0], "X", scores[0]) if scores and reading.form == FORMS[0] else None
    if answering := [name for name in names if fields[name].answers == NEW_ROWS]:
        return _Use(call, answering[0], NEW_ROWS, NEW_ROWS)
    applies = any("d" in field.axes for field in fields.values())
    rows = NEW_ROWS if applies and fits(FOR_ANY_ROWS, method) else "X"
    return _Use(call, names[0], rows, rows)


def _requiring(reading: Reading, use: _Use) -> Reading:
    """The wrapper makes the call and holds it to its shape, so that the failure names the method."""
    axes = reading.function.outputs[use.output].axes
    sizes = [_SIZES.get(axis, f"len({use.rows})") for axis in axes]
    shape = f"({', '.join(sizes)}{',' * (len(sizes) == 1)})"
    line = f'require("{use.call.callee.name}", {next(_ways(reading, use))}, {shape})'
    reading = reading.noting(f"{use.call.callee.name} went wrong on a probe.")
    if use.rows != NEW_ROWS:
        return replace(reading, after=(*reading.after, line))
    if NEW_ROWS not in reading.function.controls:
        return replace(reading, after=(*reading.after, f"{NEW_ROWS} = X[1:]", line))
    after = (*reading.after, f"if {NEW_ROWS} is not None:", f"    {line}")
    return replace(reading, after=after).taking(NEW_ROWS)


def _excuse(explorer: Explorer, reading: Reading, values: Values, use: _Use) -> str:
    """Why a method that did not give its output may still be right. Raises `Suspect`."""
    method, text = use.call.callee.name, next(_ways(reading, use))
    trial, arrays = _tried(explorer, reading, values, text)
    if trial.reply.status == "declined":
        return "it is not implemented"
    if not (
        wants_rows(use.call) or use.undoes or _answer(explorer, reading, values, use._replace(given="X"))
    ):
        return "its argument does not seem to be rows"
    ignores_them = use.given == NEW_ROWS and any(a.shape[:1] == (len(values["X"]),) for a in arrays.values())
    if not trial.ok or ignores_them or not all(np.isfinite(array).all() for array in arrays.values()):
        return ""
    output, outputs = reading.function.names.outputs[use.output], explorer.outputs(reading, values)
    if text in arrays and output.other_sense(method, arrays[text].real, outputs):
        return f"it gives something else than the {use.output}"
    if fits(FOR_ANY_ROWS, method):
        return ""
    if text not in arrays:
        return "it returns no array"
    raise Suspect(
        f"What does {text} give? Its shape, {arrays[text].shape}, is not that of {use.output}.", reading
    )


def _with_method(explorer: Explorer, reading: Reading, first: Reading, values: Values, use: _Use) -> Reading:
    """`first` is the reading without any of the methods, so that one's fault is not taken for another's."""
    method, field = use.call.callee.name, reading.function.outputs[use.output]
    if isinstance(field, Clusters) and use.given == NEW_ROWS and _trains(explorer, first, values, use.call):
        return reading.noting(f"{method} trains the model, so it gets no new rows.")
    if not (code := _answer(explorer, first, values, use)):
        excuse = _excuse(explorer, first, values, use)
        return reading.noting(f"{method} is not checked: {excuse}.") if excuse else _requiring(reading, use)
    if field.answers == NEW_ROWS and use.output not in reading.outputs:
        outputs = {**reading.outputs, use.output: f"None if {NEW_ROWS} is None else {code}"}
        return replace(reading, outputs=outputs).taking(NEW_ROWS)
    return replace(reading, outputs={**reading.outputs, use.output: code}) if use.undoes else reading


def _is_named(reading: Reading, name: str) -> bool:
    outputs = reading.function.names.outputs.values()
    return any(name == o.usual or fits(p, name) for o in outputs for p in (o.names, o.getters, o.methods))


def _lacks_arguments(reading: Reading, call: Call) -> bool:
    required = {name for name, parameter in call.controls.items() if parameter.required}
    return bool(unknown_in(call) or required - reading.controls.keys())


def _doubts(explorer: Explorer, reading: Reading, values: Values, calls: list[Call]) -> Iterator[str]:
    """A getter that raises may need a call that we do not know of, so it is no failure."""
    yield from reading.doubts
    getters = {
        c.callee.name: reading.text_of(c)
        for c in calls
        if not c.arguments and not _lacks_arguments(reading, c)
    }
    getters |= {name: f"model.{name}" for name in reading.target.properties}
    for text in (text for name, text in getters.items() if _is_named(reading, name)):
        reply = _tried(explorer, reading, values, text)[0].reply
        if reply.status not in ("ok", "declined"):
            yield f"What must come before {text}? After the training it ends in {reply.message}"


def with_methods(explorer: Explorer, first: Reading, probe: Probe) -> Reading:
    """The reading with each method that is named for an output. Raises `Suspect`."""
    reading, outputs, values = first, first.function.names.outputs, arguments(first, probe)
    values[NEW_ROWS] = values["X"][: probe.new] / 2
    trained = {call.callee.name for call in first.calls}
    # The laws on sequences try a method such as `fit_predict` on a new object.
    others = [m for m in first.target.methods if m.name not in trained and not m.name.startswith("fit_")]
    calls = [bind(first.function, m, "model", {}, ["X"]) for m in others]
    for call in calls:
        method = call.callee.name
        names = [name for name, o in outputs.items() if fits(o.methods, method) or fits(o.undoing, method)]
        if names and _lacks_arguments(first, call):
            reading = reading.noting(f"{method} is not checked: it needs other arguments.")
        elif names and DATA in call.arguments.values() and (use := _use(first, call, names)):
            reading = _with_method(explorer, reading, first, values, use)
    fails = reading.after != first.after  # a failure says more than a question would
    if not fails and (question := next(_doubts(explorer, first, values, calls), "")):
        raise Suspect(question, reading)
    return with_derived(explorer, reading, values)
