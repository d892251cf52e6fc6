"""Which result is which output, and which controls the code heeds."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from unsupcheck._adapt.calls import bind, role_of, unknown_in
from unsupcheck._adapt.reading import (
    DATA,
    FORMS,
    Call,
    Callee,
    Explorer,
    Parameter,
    Probe,
    Reading,
    Suspect,
    Trial,
    Unclear,
    arguments,
    attempt,
    stand_in,
)
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.fields import Choice, Clusters, Numbers, Points, Switch
from unsupcheck.properties.names import FOR_ANY_ROWS, NEW_ROWS, START, Output, fits, plain, words_of

# ---- Which of the code's results is which output, going by their names and their shapes on the probes.

_NOT_THE_RESULT = {START, "initial", "old", "prev", "previous", "history", "hist", "true", "cumulative"}


class Result(NamedTuple):
    """Something that the code returned or kept."""

    expression: str
    name: str
    origin: str  # "returned", "kept", "getter", or "computed" from the rows by a method
    method: str  # that gave it, if one did
    values: list[Any]  # on each probe


def _name(expression: str, callee: Callee | None) -> str:
    """Its attribute or its key, or else what the callee calls it."""
    bare = re.sub(r"^(?:(?:in_order|labels_of)\()+(.*?)\)*$", r"\1", expression)
    if found := re.search(r'(?:\.(\w+)|\["(.*)"\])$', bare):
        return found[1] or found[2]
    index, names = re.search(r"\[(\d+)\]$", bare), callee.returns if callee else []
    if index:
        return names[int(index[1])] if len(names) > max(1, int(index[1])) else ""
    return names[0] if len(names) == 1 else ""


def results_of(trials: Sequence[Trial], sources: Sequence[tuple[str, Callee | None]]) -> list[Result]:
    """`sources` has the origin and the callee of each expression that was tried."""
    found = []
    for position, (origin, callee) in enumerate(sources):
        arrays = [trial.found[position] for trial in trials]
        for expression in (e for e in arrays[0] if all(e in others for others in arrays)):
            name, values = _name(expression, callee), [others[expression] for others in arrays]
            found.append(Result(expression, name, origin, callee.name if callee else "", values))
    return found


def layouts(field: Numbers, output: Output) -> Iterator[tuple[str, str]]:
    """The shapes in which it may come, with the code that converts each."""
    yield field.shape, "{}"
    if len(field.axes) == 2:
        yield " ".join(field.axes[::-1]), "np.transpose({})"
    if len(field.axes) == 1:
        yield from ((shape, "np.ravel({})") for shape in (f"{field.shape} 1", f"1 {field.shape}"))
    yield from output.layouts.items()


def _conversion(
    result: Result, field: Numbers, output: Output, sizes: Sequence[Mapping[str, int]]
) -> str | None:
    for shape, code in layouts(field, output):
        wanted = [tuple(int(size.get(axis, axis)) for axis in shape.split()) for size in sizes]
        if [value.shape for value in result.values] == wanted:
            return code
    return "{}" if result.name == output.usual != "" else None


def _converted(code: str, value: Any) -> Any:
    return eval(code.format("value"), {"np": np, "value": value.real})  # the code is our own


def _named(result: Result, output: Output) -> bool:
    if result.origin == "computed":
        return fits(output.methods, result.method) and (
            result.expression[-1] == ")" or fits(output.names, result.name)
        )
    names = [result.name, *[result.method] * (result.origin == "getter")]
    patterns = [output.names, *[output.getters] * (result.origin == "getter")]
    whole = result.origin != "kept" and result.expression.endswith(("result", ")"))
    by_method = whole and fits(output.methods, result.method)
    return result.name == output.usual != "" or by_method or any(fits(p, n) for p in patterns for n in names)


def _rank(result: Result, output: Output, others: Sequence[Output], looks: bool) -> int | None:
    """How sure it is that the result is this output: the lower the surer."""
    if _NOT_THE_RESULT & set(words_of(result.name)):
        return None
    names = (result.name, result.method * (result.origin == "getter"))
    doubtful = result.origin != "computed" and any(name and fits(output.doubtful, name) for name in names)
    private = result.origin == "kept" and result.name.startswith("_")
    if _named(result, output):
        return 4 if private else 2 if result.origin == "computed" else 0
    if doubtful and looks:
        return 4 if private else 1
    taken = any(fits(other.names, result.name) for other in others if other is not output)
    return 3 if output.by_shape and looks and result.origin == "returned" and not taken else None


def same(one: Sequence[Any], other: Sequence[Any], digits: int = 9) -> bool:
    """On every probe."""
    return all(
        a.shape == b.shape
        and not (np.abs(a * 1.0 - b) > 10.0**-digits * np.abs(b * 1.0).max(initial=0)).any()
        for a, b in zip(one, other)
    )


def _best(
    name: str, reading: Reading, results: list[Result], sizes: Sequence[Values]
) -> tuple[Result, str] | None:
    outputs, ranked = reading.function.names.outputs, []
    output, field = outputs[name], reading.function.outputs[name]
    for result in results:
        if code := _conversion(result, field, output, sizes):
            values = [_converted(code, value) for value in result.values]
            looks = not output.looks or all(not np.isfinite(v).all() or output.looks(v) for v in values)
            if (rank := _rank(result, output, list(outputs.values()), looks)) is not None:
                ranked.append(((rank, -values[0].size), result, code, values))
    if not ranked:
        return None
    (best, result, code, values), *rest = sorted(ranked, key=lambda entry: entry[0])
    for other in (
        other for other_rank, other, _, theirs in rest if other_rank == best and not same(values, theirs)
    ):
        raise Unclear(f"Which holds the {name}: {result.expression} or {other.expression}?", reading)
    # Some releases of NumPy make all eigenvalues complex.
    real = all(np.iscomplexobj(value) and not value.imag.any() for value in result.values)
    return result, f"np.real_if_close({code})" if real else code


def match(reading: Reading, results: list[Result], sizes: Sequence[Values]) -> dict[str, tuple[Result, str]]:
    """For each output that was found, the result and the code that converts it."""
    settings = {parameter.name for call in reading.calls for parameter in call.callee.parameters}
    results = [
        r for r in results if r.values[0].ndim or r.origin != "kept" or r.name.lstrip("_") not in settings
    ]
    names = [name for name, field in reading.function.outputs.items() if field.by_row or not field.answers]
    with np.errstate(all="ignore"):
        return {name: best for name in names if (best := _best(name, reading, results, sizes))}


def misshapen(reading: Reading, results: list[Result], sizes: Sequence[Values]) -> Iterator[str]:
    """A question for each result that is named for a missing output, and has no output's shape."""
    outputs, fields = reading.function.names.outputs, reading.function.outputs
    sizes = [size | {"new": size["m"]} for size in sizes]
    for result in results:
        meant = [n for n, o in outputs.items() if o.firm and n not in reading.outputs and _named(result, o)]
        aside = result.name[:1] == "_" or _NOT_THE_RESULT & set(words_of(result.name))
        if not meant or aside or result.origin == "computed" or result.values[0].size < 2:
            continue
        returned = result.expression == "result" and fits(outputs[meant[0]].methods, result.method)
        if returned or not any(_conversion(result, fields[n], o, sizes) for n, o in outputs.items()):
            wanted = fields[meant[0]].expected_shape(result.values[0], sizes[0])
            question = f"Where does {reading.target.name} leave the {meant[0]}?"
            source = result.method if returned else result.expression
            yield f"{question} {source} has the shape {result.values[0].shape}, not {wanted}."


def unread(
    results: list[Result], read: list[Result], given: Sequence[Values], settings: set[str]
) -> list[str]:
    """The public results that are neither outputs nor what the code was given."""
    known = [result.values for result in read]
    known += [
        [np.asarray(values[name]) for values in given]
        for name, value in given[0].items()
        if not isinstance(value, str)
    ]
    return [
        result.expression
        for result in results
        if not (
            result.name[:1] == "_" or result.name in settings or any(same(result.values, v) for v in known)
        )
    ]


# ---- Each control is tried before it is relied on. No law has a say in that.

# These come from a fault in the code. Any other error may say that the parameter means something else.
_SLIPS = ("NameError", "UnboundLocalError", "IndexError", "ZeroDivisionError")


def outputs_on(explorer: Explorer, reading: Reading, values: Values, seed: int = 0) -> Values | None:
    """Those that the reading gives. None if the call goes wrong."""
    trial = attempt(explorer, reading, list(reading.outputs.values()), values, seed)
    found = zip(reading.outputs.items(), trial.found)
    return {name: arrays[text] for (name, text), arrays in found if text in arrays} if trial.ok else None


def alike(one: Values | None, other: Values | None, digits: int = 9) -> bool:
    if not one or not other or one.keys() != other.keys():
        return False
    return same(list(one.values()), list(other.values()), digits)


def _heeds_a_start(explorer: Explorer, reading: Reading, values: Values, name: str) -> bool:
    """The result follows the start, and not the random generators."""
    first, *again = (outputs_on(explorer, reading, values, seed) for seed in range(3))
    backwards = outputs_on(explorer, reading, values | {name: values[name][::-1]})
    return all(alike(first, other) for other in again) and not alike(first, backwards)


def _with_control(
    explorer: Explorer, reading: Reading, probe: Probe, name: str, parameter: Parameter
) -> Reading:
    field, values = reading.function.form[name], arguments(reading, probe)
    if parameter.default is None or not field.default:
        return reading.noting(f"{parameter.name} is left at its default.")
    default = "False" if isinstance(field, Switch) else parameter.default
    using = replace(reading, controls={**reading.controls, name: default})
    values[name] = stand_in(field, values)
    trial = attempt(explorer, using, [], values)
    if not trial.ok and (isinstance(field, Points) or not trial.reply.message.startswith(_SLIPS)):
        return reading.noting(
            f"{parameter.name} is left at its default: a call with {name} in it went wrong."
        )
    names_a_strategy = isinstance(field, Points) and parameter.default.startswith('"')
    if names_a_strategy and not _heeds_a_start(explorer, using, values, name):
        return reading.noting(f"{parameter.name} is left at its default: it does not take a start.")
    return using


def with_controls(explorer: Explorer, reading: Reading, probe: Probe) -> Reading:
    offered = {name: parameter for call in reading.calls for name, parameter in call.controls.items()}
    for name, field in reading.function.controls.items():
        if name in offered and name not in reading.controls and not isinstance(field, Choice):
            reading = _with_control(explorer, reading, probe, name, offered[name])
    return reading


# ---- A method that is named for an output is tried. If it misbehaves, that is a failure or a question.

_LIKE_ROWS = "x|data|point|row|sample|input|new|test|^[a-z]$"  # somewhere in a parameter's name
_SIZES = {"d": "X.shape[1]", "k": "k"}


class _Use(NamedTuple):
    """A method, the output that it is named for, and what it is given."""

    call: Call
    output: str
    rows: str  # how many of them the answer is for, as code
    given: str

    @property
    def undoes(self) -> bool:
        return self.given not in ("X", NEW_ROWS)


def _tried(
    explorer: Explorer, reading: Reading, values: Values, text: str, seed: int = 0
) -> tuple[Trial, Values]:
    """With the arrays in what the expression gives, each under its own expression."""
    trial = attempt(
        explorer, replace(reading, after=(*reading.after, f"answer = {text}")), ["answer"], values, seed
    )
    found = trial.found[0] if trial.ok else {}
    return trial, {expression.replace("answer", text, 1): array for expression, array in found.items()}


def _ways(reading: Reading, use: _Use) -> Iterator[str]:
    """As the training gets its rows, then in the other forms, then one row at a time."""
    for form in dict.fromkeys([reading.form, *FORMS[:3]]):
        yield use.call.text(reading.controls, form.format(use.given))
    if use.call.arguments.get("X") != DATA and use.given == NEW_ROWS:
        yield f"[{use.call.text(reading.controls, 'row')} for row in {NEW_ROWS}]"


def _answer(explorer: Explorer, reading: Reading, values: Values, use: _Use) -> str | None:
    """The code that gives the output in its shape."""
    field, output = reading.function.outputs[use.output], reading.function.names.outputs[use.output]
    rows = len(values[NEW_ROWS if use.given == NEW_ROWS else "X"])
    sizes = {"m": rows, "new": rows, "d": values["X"].shape[1], "k": values["k"]}
    for text, seed in product(_ways(reading, use), range(2)):  # a random start may empty a cluster
        arrays = _tried(explorer, reading, values, text, seed)[1]
        for shape, code in layouts(field, output):
            wanted = tuple(int(sizes.get(axis, axis)) for axis in shape.split())
            for expression, array in arrays.items():
                if array.shape == wanted and np.isfinite(array).all() and not array.imag.any():
                    real = f"np.real({expression})" if np.iscomplexobj(array) else expression
                    return code.format(real)
    return None


def _trains(explorer: Explorer, reading: Reading, values: Values, call: Call) -> bool:
    """Whether the method alone, without the one that was taken for training, fits the rows that it gets."""
    kept = {
        name: text for name, text in reading.outputs.items() if not re.search(r"\b(X|rows|result)\b", text)
    }
    alone = replace(reading, calls=(reading.calls[0], call), outputs=kept, after=())
    one, other = (
        outputs_on(explorer, alone, values | {"X": X}) for X in (values["X"], values["X"][::-1] / 2)
    )
    return bool(one and other) and len(reading.calls) > 1 and not alike(one, other)


def _use(reading: Reading, call: Call, names: list[str]) -> _Use | None:
    """It gets new rows if its name promises that, and the model has parameters to apply to them."""
    fields, method = reading.function.outputs, call.callee.name
    if fits(reading.function.names.outputs[names[0]].undoing, method):
        scores = [text for name, text in reading.outputs.items() if fields[name].axes == ["m", "k"]]
        return _Use(call, names[0], "X", scores[0]) if scores and reading.form == FORMS[0] else None
    if answering := [name for name in names if fields[name].answers == NEW_ROWS]:
        return _Use(call, answering[0], NEW_ROWS, NEW_ROWS)
    applies = any("d" in field.axes for field in fields.values()) and not plain(method).startswith("fit")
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
    return replace(reading, after=after, controls={**reading.controls, NEW_ROWS: "None"})


def _excuse(explorer: Explorer, reading: Reading, values: Values, use: _Use) -> str:
    """Why a method that did not give its output may still be right. Raises `Suspect`."""
    method, text = use.call.callee.name, next(_ways(reading, use))
    trial, arrays = _tried(explorer, reading, values, text)
    if trial.reply.status == "declined":
        return "it is not implemented"
    parameter = next(p for p in use.call.callee.parameters if use.call.arguments.get(p.name) == DATA)
    named = role_of(reading.function, parameter) == "X" or re.search(_LIKE_ROWS, plain(parameter.name))
    if not (named or use.undoes or _answer(explorer, reading, values, use._replace(given="X"))):
        return f"its {parameter.name} does not seem to be rows"
    ignores_them = use.given == NEW_ROWS and any(a.shape[:1] == (len(values["X"]),) for a in arrays.values())
    if not trial.ok or ignores_them or not all(np.isfinite(array).all() for array in arrays.values()):
        return ""
    output, outputs = reading.function.names.outputs[use.output], outputs_on(explorer, reading, values) or {}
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
        return replace(reading, outputs=outputs, controls={**reading.controls, NEW_ROWS: "None"})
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
    """Raises `Suspect`."""
    reading, outputs, values = first, first.function.names.outputs, arguments(first, probe)
    values[NEW_ROWS] = values["X"][: probe.new] / 2
    trained = {call.callee.name for call in first.calls}
    calls = [
        bind(first.function, m, "model", {}, ["X"]) for m in first.target.methods if m.name not in trained
    ]
    for call in calls:
        method = call.callee.name
        names = [name for name, o in outputs.items() if fits(o.methods, method) or fits(o.undoing, method)]
        if names and _lacks_arguments(first, call):
            reading = reading.noting(f"{method} is not checked: it needs other arguments.")
        elif names and DATA in call.arguments.values() and (use := _use(first, call, names)):
            reading = _with_method(explorer, reading, first, values, use)
    fails = reading.after != first.after  # which says more than a question would
    if not fails and (question := next(_doubts(explorer, first, values, calls), "")):
        raise Suspect(question, reading)
    return reading
