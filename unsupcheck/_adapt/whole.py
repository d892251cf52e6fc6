"""Beyond one call with the defaults: the code's options, its state, and the methods that are left unread."""

import re
from ast import literal_eval
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from unsupcheck._adapt.explorer import NARROW, WIDE, Explorer, arguments
from unsupcheck._adapt.reading import REUSE, Call, Reading
from unsupcheck._adapt.starts import with_start_and_seed
from unsupcheck._subject.worker.estimators import ESTIMATORS
from unsupcheck.properties.options import allows_overwriting

_WRAPPERS_OWN = {"model", "result", "rows", "theirs", "np", "pd", "estimators", REUSE}
_PLUMBING = re.compile(r"set_\w+_request|get_metadata_routing|set_output")  # they return no result
_USED_BY_SEQUENCES = {"fit", "fit_predict", "fit_transform", "partial_fit", "get_params", "set_params"}


def _with_options_of(reading: Reading, place: int) -> Reading:
    """The wrapper takes them under their own names, and hands them on in that call."""
    call, function = reading.calls[place], reading.function
    roles = {parameter.name: role for role, parameter in call.controls.items()}
    defaults = {parameter.name: parameter.default for parameter in call.callee.parameters}
    taken = {*function.form.inputs, *_WRAPPERS_OWN, *reading.controls}
    given, options = dict(call.arguments), dict(reading.options)
    for name, values in call.callee.options.items():
        if roles.get(name) in reading.controls:
            options[roles[name]] = values
        elif name not in call.arguments and defaults.get(name):
            own = f"{name}_option" if name in taken else name
            given[name], options[own], reading = own, values, reading.taking(own, defaults[name])
    calls: list[Call] = [*reading.calls]
    calls[place] = replace(call, arguments=given)
    return replace(reading, calls=tuple(calls), options=options)


def _keeping_the_rows(reading: Reading) -> Reading:
    """Where an option lets the training overwrite them, a later method must still get them as they were."""
    outputs = {name: re.sub(r"(?<=[(=])X\b", "rows", text) for name, text in reading.outputs.items()}
    changed = [f"{name} != {reading.controls[name]}" for name in reading.options if allows_overwriting(name)]
    if not changed or outputs == reading.outputs:
        return reading
    return replace(
        reading,
        outputs=outputs,
        before=(*reading.before, f"rows = X.copy() if {' or '.join(changed)} else X"),
    )


def _with_conventions(reading: Reading) -> Reading:
    """Those that the table of estimators knows for a value."""
    if not (estimator := ESTIMATORS.get(reading.target.estimator)):
        return reading
    texts = {p.name: p.default for p in reading.target.parameters} | dict(reading.calls[0].arguments)
    texts |= {name: reading.controls[name] for name in reading.options}
    usual = {name: literal_eval(text) for name in estimator.deciding if (text := texts.get(name))}
    undone = dict.fromkeys(estimator.conventions(usual))
    under = {
        f"{name}={value}": undone | estimator.conventions(usual | {name: value})
        for name in estimator.deciding.keys() & reading.options.keys()
        for value in reading.options[name][1:]
    }
    return replace(reading, under_options={label: own for label, own in under.items() if own})


def _runs(explorer: Explorer, reading: Reading) -> bool:
    return any(explorer.attempt(reading, [], arguments(reading, probes[0])).ok for probes in (WIDE, NARROW))


def with_options_and_state(explorer: Explorer, reading: Reading) -> Reading:
    """A variant that is fed in chunks or as a sparse matrix is left as it is."""
    if reading.suffix.endswith(("__partial_fit", "__sparse")):
        return reading
    wider = reading
    for place in range(len(reading.calls)):
        wider = _with_options_of(wider, place)
    of_an_enum = any(str(default).startswith("theirs.") for default in wider.controls.values())
    if wider.options and (not of_an_enum or _runs(explorer, wider)):  # the module may not export the Enum
        reading = _with_conventions(_keeping_the_rows(wider))
    reading = with_start_and_seed(explorer, reading)
    trained = len(reading.calls) > reading.has_model
    return reading.taking(REUSE, "lambda model: model") if trained else reading


class Methods(NamedTuple):
    """The public methods of a model."""

    read: Sequence[str]
    unread: Sequence[str]


def methods_of(reading: Reading, among: Sequence[Reading]) -> Methods:
    """Those that another public method calls are steps of that one."""
    alike = [other for other in among if other.target.name == reading.target.name]
    text = "\n".join(line for other in alike for line in (*other.lines, *other.outputs.values()))
    names = [method.name for method in reading.target.methods]
    read = [name for name in names if f".{name}(" in text]
    used = {*read, *(_USED_BY_SEQUENCES if any(REUSE in other.controls for other in alike) else ())}
    steps = {word for method in reading.target.methods if method.name in used for word in method.words}
    unread = (name for name in names if name not in used | steps and not _PLUMBING.fullmatch(name))
    return Methods(read, list(unread))
