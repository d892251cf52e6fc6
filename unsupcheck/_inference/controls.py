"""Each control is tried before it is relied on. No law has a say in that."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from unsupcheck._inference.arguments import role_of
from unsupcheck._inference.calls import readers
from unsupcheck._inference.explorer import Explorer, Parameter
from unsupcheck._inference.outputs import same
from unsupcheck._inference.probes import Probe, arguments, attempt, stand_in
from unsupcheck._inference.reading import DATA, FORMS, Call, Reading, Unclear
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.fields import Choice, Option, Points, Switch
from unsupcheck.properties.names import NEW_ROWS, fits, plain


def with_choice(reading: Reading, params: Mapping[str, Any], words: frozenset[str], file: str) -> Reading:
    """The argument that chooses what is computed. Values that the code never mentions are declined."""
    if not (choice := reading.function.form.choice):
        return reading
    name, every = choice[0], choice[1].values
    taking = [
        p for call in reading.calls for p in call.callee.parameters if role_of(reading.function, p) == name
    ]
    fixed = [params[key] for key in (*(parameter.name for parameter in taking), name) if key in params]
    if taking and not fixed:
        offered = [value for value in every if value in words or reading.target.package == "sklearn"]
    elif name not in reading.function.arguments and not fixed:
        return reading
    else:
        offered = fixed[:1] or [value for value in every if value in plain(f"{reading.target.name}_{file}")]
    if not set(offered) & set(every) or (len(offered) > 1 and not taking):
        raise Unclear(f"Which {name} is it: {', '.join(every)}? Say so with --param {name}=VALUE.", reading)
    return _offering(reading, name, offered, every)


def _offering(reading: Reading, name: str, offered: list[str], every: tuple[str, ...]) -> Reading:
    declining = (f"if {name} not in {json.dumps(offered)}:", "    raise NotImplementedError")
    before = (*declining * (len(offered) < len(every)), *reading.before)
    return replace(reading, controls={**reading.controls, name: json.dumps(offered[0])}, before=before)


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
    if outputs_on(explorer, using, values) is None:
        return reading.noting(
            f"{parameter.name} is left at its default: a call with {name} in it went wrong."
        )
    names_a_strategy = isinstance(field, Points) and parameter.default.startswith('"')
    if names_a_strategy and not _heeds_a_start(explorer, using, values, name):
        return reading.noting(f"{parameter.name} is left at its default: it does not take a start.")
    return using


def _with_new_rows(explorer: Explorer, reading: Reading, probe: Probe, name: str, call: Call) -> Reading:
    values, text = arguments(reading, probe), reading.text_of(call, NEW_ROWS)
    values[NEW_ROWS] = values["X"][: probe.new] / 2
    shape = reading.function.outputs[name].expected_shape(values["X"], probe.sizes)
    for code in (text, f"np.transpose({text})" if len(shape) == 2 else f"np.ravel({text})"):
        found = outputs_on(explorer, replace(reading, outputs={**reading.outputs, name: code}), values) or {}
        if name in found and found[name].shape == shape and found[name].dtype.kind != "c":
            outputs = {**reading.outputs, name: f"None if {NEW_ROWS} is None else {code}"}
            return replace(reading, outputs=outputs, controls={**reading.controls, NEW_ROWS: "None"})
    return reading.noting(f"{call.callee.name} gets no new rows: it did not answer for each of them.")


def _with_option(reading: Reading, name: str, option: Option, words: frozenset[str]) -> Reading:
    """The values that the code mentions, or hands on to a library."""
    handed_on = words & {"cdist", "pdist", "pairwise_distances"}
    offered = [
        v
        for v in option.values
        if v in words or reading.target.package == "sklearn" or (handed_on and v != option.values[-1])
    ]
    if len(offered) < 2 or offered[0] != option.values[0]:
        return reading
    return _offering(reading, name, offered, option.values)


def _undone(explorer: Explorer, reading: Reading, probe: Probe, name: str, method: str) -> Reading:
    """An output that a method computes from the scores, as the inverse of a projection does."""
    values, by_row = (
        arguments(reading, probe),
        [t for n, t in reading.outputs.items() if reading.function.outputs[n].by_row],
    )
    outputs = {**reading.outputs, name: f"model.{method}({by_row[0]})"} if by_row else {}
    found = (outputs_on(explorer, replace(reading, outputs=outputs), values) if outputs else None) or {}
    return (
        replace(reading, outputs=outputs)
        if name in found and found[name].shape == values["X"].shape
        else reading
    )


def with_controls(explorer: Explorer, reading: Reading, probe: Probe, words: frozenset[str]) -> Reading:
    offered = {name: parameter for call in reading.calls for name, parameter in call.controls.items()}
    for name, field in reading.function.controls.items():
        if name in offered and isinstance(field, Option):
            reading = _with_option(reading, name, field, words)
        elif name in offered and name not in reading.controls and not isinstance(field, Choice):
            reading = _with_control(explorer, reading, probe, name, offered[name])
    on_rows = [call for call in readers(reading) if DATA in call.arguments.values()]
    for name, output in reading.function.names.outputs.items():
        for method in (
            m.name
            for m in reading.target.methods
            if fits(output.undoing, m.name) and reading.form == FORMS[0]
        ):
            reading = _undone(explorer, reading, probe, name, method)
        fitting = [call for call in on_rows if fits(output.methods, call.callee.name)]
        if fitting and reading.function.outputs[name].answers == NEW_ROWS:
            reading = _with_new_rows(explorer, reading, probe, name, fitting[0])
    return reading
