"""The arguments that choose what is computed, such as a linkage's method and its metric."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from unsupcheck._inference.arguments import role_of
from unsupcheck._inference.calls import training_methods
from unsupcheck._inference.controls import alike, outputs_on
from unsupcheck._inference.explorer import Explorer, Parameter
from unsupcheck._inference.probes import Probe, arguments, attempt
from unsupcheck._inference.reading import Reading, Unclear
from unsupcheck._model.errors import UsageError
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.fields import Choice, Option
from unsupcheck.properties.metrics import METRIC
from unsupcheck.properties.names import FOREIGN_METRICS, METRIC_NAMES, SPELLINGS, fits, plain

_NO_VALUE = "nosuchthing"


def _meant(given: Any, field: Choice) -> str | None:
    """The contract's word for a value."""
    word = str(given).lower()
    return next((v for v in field.every if word == v or re.fullmatch(SPELLINGS.get(v, v), word)), None)


def in_its_words(reading: Reading, params: Mapping[str, Any]) -> dict[str, Any]:
    """A --param under the contract's name goes to the parameter that the code has for it."""
    function, target = reading.function, reading.target
    parameters = [p for callee in (target, *training_methods(function, target)) for p in callee.parameters]
    free = [p for p in parameters if p.name not in params]
    own = {role_of(function, p): p.name for p in free}
    metrics = [p.name for p in free if fits(METRIC_NAMES, p.name) and not p.required]
    if metrics and function.form.option:
        own.setdefault(function.form.option[0], metrics[0])
    foreign = params.keys() & function.form.inputs.keys() - {p.name for p in parameters}
    return {own.get(name, name) if name in foreign else name: value for name, value in params.items()}


def _offering(reading: Reading, name: str, offered: Sequence[str], field: Choice) -> Reading:
    """The other values are declined."""
    declining = (f"if {name} not in {json.dumps(list(offered))}:", "    raise NotImplementedError")
    before = (*declining * (set(offered) != set(field.values)), *reading.before)
    default = field.values[0] if isinstance(field, Option) else offered[0]  # the usual option is not passed
    return replace(reading, controls={**reading.controls, name: json.dumps(default)}, before=before)


def _fixing(reading: Reading, name: str, value: str, field: Choice) -> Reading:
    listed = {field.declared_as: [value]} if value in field.on_request else {}
    reading = replace(reading, conventions={**reading.conventions, **listed})
    return _offering(replace(reading, fixed={**reading.fixed, name: value}), name, [value], field)


def _with_fixed_metric(reading: Reading, params: Mapping[str, Any]) -> Reading:
    """A word that names no other metric is the code's own for the Euclidean."""
    function, option = reading.function, reading.function.form.option
    for name, given in ((name, given) for name, given in params.items() if fits(METRIC_NAMES, name)):
        metric = _meant(given, METRIC) or METRIC.values[0]
        known = METRIC.values if option else (METRIC.values[0], *function.names.by_metric)
        squared = option and given == "sqeuclidean"
        if metric not in known or squared or re.fullmatch(FOREIGN_METRICS, str(given).lower()):
            raise UsageError(f"{function.name} has no laws for {name}={given}, only for: {', '.join(known)}")
        if option and metric != known[0]:
            return _fixing(reading, option[0], metric, option[1])
        declared = function.names.by_metric.get(metric, {})
        reading = replace(reading, conventions={**reading.conventions, **declared})
    return reading


def _taking(reading: Reading, name: str) -> list[Parameter]:
    parameters = (parameter for call in reading.calls for parameter in call.callee.parameters)
    return [parameter for parameter in parameters if role_of(reading.function, parameter) == name]


def _which(reading: Reading, name: str, field: Choice) -> Unclear:
    values = ", ".join(field.values)
    return Unclear(f"Which {name} is it: {values}? Say so with --param {name}=VALUE.", reading)


def with_first_choices(
    reading: Reading, params: Mapping[str, Any], words: frozenset[str], file: str
) -> Reading:
    """What --param or a name fixes, or else the value that the code is likeliest to know."""
    reading, form = _with_fixed_metric(reading, params), reading.function.form
    if not form.choice:
        return reading
    (name, field), taking = form.choice, _taking(reading, form.choice[0])
    if given := [params[key] for key in (name, *(p.name for p in taking)) if key in params]:
        meant = [value for one in given if (value := _meant(one, field))][:1]
    elif taking:
        default = [value for value in field.values if json.dumps(value) == taking[0].default]
        likely = [
            *default,
            *(v for among in (reading.target.words, words) for v in field.values if v in among),
        ]
        metric = form.option and reading.fixed.get(form.option[0])
        first = next(v for v in (*likely, *field.values) if not metric or METRIC.suits(metric, v))
        return replace(reading, controls={**reading.controls, name: json.dumps(first)})
    elif name in reading.function.arguments:
        meant = [value for value in field.values if value in plain(f"{reading.target.name}_{file}")]
    else:
        return reading
    if len(meant) != 1:
        raise _which(reading, name, field)
    return _fixing(reading, name, meant[0], field)


def _outcome(explorer: Explorer, reading: Reading, values: Values, name: str, word: str) -> Values | str:
    """The outputs, or else the error."""
    if outputs := outputs_on(explorer, reading, values | {name: word}):
        return outputs
    return attempt(explorer, reading, [], values | {name: word}).reply.message


def _known(explorer: Explorer, reading: Reading, probe: Probe, name: str, field: Choice) -> list[str]:
    """The values that the code treats otherwise than a word that means nothing.

    Where any word gives a result, a value that gives the same one counts only if the code itself names it.
    """
    values = arguments(reading, probe)
    unclustered = np.random.default_rng(0).uniform(size=(probe.m, probe.d))  # all methods find clear groups
    values = reading.function.form.sent(values | {"X": unclustered})
    unknown, again = (_outcome(explorer, reading, values, name, _NO_VALUE) for _ in range(2))

    def is_known(value: str) -> bool:
        found = _outcome(explorer, reading, values, name, value)
        if isinstance(found, str) and isinstance(unknown, str):
            return found.lower() != unknown.lower().replace(_NO_VALUE, value)
        if isinstance(found, str) or isinstance(unknown, str) or isinstance(again, str):
            return True
        named = value in reading.target.words or json.dumps(value) == _taking(reading, name)[0].default
        return named or (alike(unknown, again) and not alike(found, unknown))

    return list(filter(is_known, field.values))


def _with_option(reading: Reading, name: str, option: Option, words: frozenset[str]) -> Reading:
    """The values that the code mentions, or hands on to a library."""
    handed_on = words & {"cdist", "pdist", "pairwise_distances"}
    offered = [
        v
        for v in option.values
        if v in words or reading.target.estimator or (handed_on and v != option.values[-1])
    ]
    if len(offered) < 2 or offered[0] != option.values[0]:
        return reading
    return _offering(reading, name, offered, option)


def _open_choice(reading: Reading) -> tuple[str, Choice] | None:
    choice = reading.function.form.choice
    return choice if choice and choice[0] in reading.controls.keys() - reading.fixed.keys() else None


def with_mentioned_choices(reading: Reading, words: frozenset[str]) -> Reading:
    """For code that never returns, so that no value can be tried."""
    if not (choice := _open_choice(reading)):
        return reading
    name, field = choice
    return _offering(
        reading, name, [value for value in field.values if value in words] or field.values, field
    )


def with_choices(explorer: Explorer, reading: Reading, probe: Probe, words: frozenset[str]) -> Reading:
    """Each value is tried, and those that the code lacks are declined."""
    if choice := _open_choice(reading):
        name, field = choice
        known = field.values if reading.target.estimator else _known(explorer, reading, probe, name, field)
        if not known:
            raise _which(reading, name, field)
        reading = _offering(reading, name, known, field)
        if lacking := [value for value in field.values if value not in known]:
            note = f"It takes {' or '.join(lacking)} as it takes any unknown word, so that is not checked."
            reading = reading.noting(
                f"{note} If it is meant to be one of them, say --param {name}={lacking[0]}."
            )
    option = reading.function.form.option
    if (
        option
        and option[0] not in reading.fixed
        and any(option[0] in call.controls for call in reading.calls)
    ):
        return _with_option(reading, *option, words)
    return reading
