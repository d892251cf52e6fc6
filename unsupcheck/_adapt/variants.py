"""What the code can be told: its controls, its choices, and the variants that these make."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise, product
from typing import Any

from unsupcheck._adapt.calls import reduces, role_of, training_methods
from unsupcheck._adapt.explorer import WIDE, Explorer, Probe, alike, arguments, stand_in
from unsupcheck._adapt.reading import FORMS, Parameter, Reading, Unclear
from unsupcheck._messages import UsageError
from unsupcheck._settings import Source
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.fields import Choice, Option, Points, Switch
from unsupcheck.properties.names import (
    FOREIGN_METRICS,
    METRIC_NAMES,
    PIECES,
    SPELLINGS,
    START,
    STOPPING,
    fits,
    plain,
)
from unsupcheck.properties.scores import METRIC

# Controls, such as a start. Each is tried before it is relied on

# These errors come from a fault in the code. Any other may say that the parameter means something else.
_SLIPS = ("NameError", "UnboundLocalError", "IndexError", "ZeroDivisionError")


def _heeds_a_start(explorer: Explorer, reading: Reading, values: Values, name: str) -> bool:
    """The result follows the start, and not the random generators."""
    first, *again = (explorer.outputs(reading, values, seed) for seed in range(3))
    backwards = explorer.outputs(reading, values | {name: reading.function.form.reversed(values, "k")[name]})
    return all(alike(first, other) for other in again) and not alike(first, backwards)


def _with_control(
    explorer: Explorer, reading: Reading, probe: Probe, name: str, parameter: Parameter
) -> Reading:
    field, values = reading.function.form[name], arguments(reading, probe)
    left = f"{parameter.name} is left at its default"
    if parameter.default is None or not field.default:
        return reading.noting(f"{left}.")
    default = "False" if isinstance(field, Switch) else parameter.default
    using = reading.taking(name, default)
    values[name] = stand_in(field, values)
    trial = explorer.attempt(using, [], values)
    if not trial.ok and (isinstance(field, Points) or not trial.reply.message.startswith(_SLIPS)):
        return reading.noting(f"{left}: a call with {name} in it went wrong.")
    names_a_strategy = isinstance(field, Points) and parameter.default.startswith('"')
    if names_a_strategy and not _heeds_a_start(explorer, using, values, name):
        return reading.noting(f"{left}: it does not take a start.")
    return using


def with_controls(explorer: Explorer, reading: Reading, probe: Probe) -> Reading:
    offered = {name: parameter for call in reading.calls for name, parameter in call.controls.items()}
    for name, field in reading.function.controls.items():
        if name in offered and name not in reading.controls and not isinstance(field, Choice):
            reading = _with_control(explorer, reading, probe, name, offered[name])
    return _with_unnamed_cap(explorer, _with_start_in_parts(explorer, reading, probe), probe)


def _with_start_in_parts(explorer: Explorer, reading: Reading, probe: Probe) -> Reading:
    """Where optional parameters take all the parts of a start. A fixed choice may change their form."""
    parts = {role: given for role, given in reading.function.names.given.items() if role != START}
    if reading.fixed or START not in reading.function.controls.keys() - reading.controls.keys():
        return reading
    using, found = reading.taking(START), set()
    for place, call in enumerate(reading.calls):
        for parameter, (role, given) in product(call.callee.parameters, parts.items()):
            if parameter.default == "None" and fits(given.names, parameter.name):
                using = using.giving(place, parameter.name, f"{START} and {given.codes[0]}")
                found.add(role)
    values = arguments(reading, probe)
    values[START] = stand_in(reading.function.form[START], values)
    return (
        using
        if parts and found == parts.keys() and _heeds_a_start(explorer, using, values, START)
        else reading
    )


def _is_a_cap(explorer: Explorer, reading: Reading, probe: Probe) -> bool:
    """Each further step takes work and moves the result. A further restart seldom does both."""
    values = arguments(reading, probe) | {"X": probe._replace(m=150).unclustered()}
    calls = [values | {STOPPING[0]: steps} for steps in (1, 1, 2, 3, 4)]
    first, *found = (explorer.outputs(reading, one) for one in calls)
    if not (all(found) and alike(first, found[0])) or any(alike(*pair) for pair in pairwise(found)):
        return False
    return all(a < b for a, b in pairwise(explorer.run(reading, one).work for one in calls[1:]))


def _with_unnamed_cap(explorer: Explorer, reading: Reading, probe: Probe) -> Reading:
    cap, function = STOPPING[0], reading.function
    if cap not in function.controls or any(cap in call.controls for call in reading.calls):
        return reading
    for place, call in enumerate(reading.calls):
        for parameter in call.callee.parameters:
            default = call.arguments.get(parameter.name, str(parameter.default))
            if default.isdigit() and int(default) > 4 and not role_of(function, parameter):
                using = reading.giving(place, parameter.name, cap).taking(cap, default)
                if _is_a_cap(explorer, using, probe):
                    return using
    return reading


# Choices of what is computed, such as a linkage's method and its metric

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
    """The wrapper takes the choice, and declines the values that are not offered."""
    declining = (f"if {name} not in {json.dumps(list(offered))}:", "    raise NotImplementedError")
    before = (*declining * (set(offered) != set(field.values)), *reading.before)
    default = field.values[0] if isinstance(field, Option) else offered[0]  # the usual option is not passed
    return replace(reading, before=before).taking(name, json.dumps(default))


def _fixing(reading: Reading, name: str, value: str, field: Choice) -> Reading:
    listed = {field.declared_as: [value]} if value in field.on_request else {}
    reading = reading.declaring(listed)
    return _offering(replace(reading, fixed={**reading.fixed, name: value}), name, [value], field)


def _with_fixed_metric(reading: Reading, params: Mapping[str, Any]) -> Reading:
    """The metric that --param fixes. An unknown word is taken for the code's name of the Euclidean one."""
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
        reading = reading.declaring(declared)
    return reading


def _parameters_for(reading: Reading, name: str) -> list[Parameter]:
    return [parameter for parameter in reading.parameters if role_of(reading.function, parameter) == name]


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
    (name, field), taking = form.choice, _parameters_for(reading, form.choice[0])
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
        return reading.taking(name, json.dumps(first))
    elif name in reading.function.arguments:
        meant = [value for value in field.values if value in plain(f"{reading.target.name}_{file}")]
    else:
        return reading
    if given and not meant:
        raise _which(reading, name, field)
    return _fixing(reading, name, meant[0], field) if len(meant) == 1 else reading


def with_its_kind(explorer: Explorer, reading: Reading, probe: Probe) -> Reading:
    """Where nothing says which value of the choice it computes, its results may."""
    function = reading.function
    if not function.form.choice or function.form.choice[0] in reading.controls:
        return reading
    (name, field), values = function.form.choice, arguments(reading, probe)
    if name in function.arguments:  # all values give the same on clear groups
        values["X"] = probe.unclustered()
    outputs = explorer.outputs(reading, values)
    if kind := outputs.keys() == reading.outputs.keys() and function.names.kind(values, outputs):
        return _fixing(reading, name, kind, field).noting(f"By its results, its {name} is {kind}.")
    if name in function.arguments:
        raise _which(reading, name, field)
    return reading


def _outcome(explorer: Explorer, reading: Reading, values: Values, name: str, word: str) -> Values | str:
    """The outputs, or else the error."""
    if outputs := explorer.outputs(reading, values | {name: word}):
        return outputs
    return explorer.attempt(reading, [], values | {name: word}).reply.message


def _known(explorer: Explorer, reading: Reading, probe: Probe, name: str, field: Choice) -> list[str]:
    """The values that the code treats otherwise than a word that means nothing.

    Where any word gives a result, a value that gives the same one counts only if the code itself names it.
    """
    values = arguments(reading, probe)
    values = reading.function.form.sent(values | {"X": probe.unclustered()})
    unknown, again = (_outcome(explorer, reading, values, name, _NO_VALUE) for _ in range(2))

    def is_known(value: str) -> bool:
        found = _outcome(explorer, reading, values, name, value)
        if isinstance(found, str) and isinstance(unknown, str):
            return found.lower() != unknown.lower().replace(_NO_VALUE, value)
        if isinstance(found, str) or isinstance(unknown, str) or isinstance(again, str):
            return True
        named = (
            value in reading.target.words or json.dumps(value) == _parameters_for(reading, name)[0].default
        )
        return named or (alike(unknown, again) and not alike(found, unknown))

    return list(filter(is_known, field.values))


def _with_option(reading: Reading, name: str, option: Option, words: frozenset[str]) -> Reading:
    """Offer the values that the code mentions, or hands on to a library."""
    if name in reading.fixed or not any(name in call.controls for call in reading.calls):
        return reading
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
    mentioned = [value for value in field.values if value in words]
    return _offering(reading, name, mentioned or field.values, field)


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
    return _with_option(reading, *option, words) if option else reading


# Variants: one for each value of a repeated --param, one fed in chunks, and one given a sparse matrix

_FEEDING = ("for rows in np.split(X, np.cumsum(chunks)[:-1]):", "    model.partial_fit(rows)")


def settings(source: Source) -> dict[str, dict[str, Any]]:
    """Each combination of the values of --param, by its variant's suffix."""
    given, found = source.values, dict[str, dict[str, Any]]()
    for values in product(*given.values()):
        params = dict(zip(given, values))
        words = [v if isinstance(v, str) else f"{n}_{v}" for n, v in params.items() if len(given[n]) > 1]
        suffix = "".join("__" + re.sub(r"[^A-Za-z0-9]+", "_", word).strip("_") for word in words)
        while suffix in found or suffix.endswith("_"):  # as for -1 and 1
            suffix += str(len(found) + 1)
        found[suffix] = params
    return found


def _in_chunks(reading: Reading) -> Reading | None:
    function, target = reading.function, reading.target
    feeding = [method for method in target.methods if method.name == "partial_fit"]
    if PIECES not in function.controls or not feeding or sum(p.required for p in feeding[0].parameters) != 1:
        return None
    # What an estimator keeps of its rows, or of its steps, is of the last chunk alone.
    outputs = {
        name: text
        for name, text in reading.outputs.items()
        if "k" in function.outputs[name].axes and "m" not in function.outputs[name].axes
    }
    training = reading.calls[-1]
    controls = {name: default for name, default in reading.controls.items() if name not in training.controls}
    if training.controls.keys() & function.arguments.keys() or "k" in training.arguments.values():
        return None  # it is told k only by the method that partial_fit stands in for
    still = ["model.reassignment_ratio = 0  # or centers are moved at random"] * any(
        p.name == "reassignment_ratio" for p in target.parameters
    )
    return replace(
        reading,
        calls=reading.calls[:1],
        between=(*still, *_FEEDING),
        after=(),
        controls={**controls, PIECES: None},
        outputs=outputs,
        conventions={**reading.conventions, "approximate": True},
        notes=("The rows go to partial_fit in chunks.",),
        suffix=f"{reading.suffix}__partial_fit",
    )


def _sparse(reading: Reading) -> Reading | None:
    """Only where the estimator says that it takes such input."""
    if "csr" not in reading.target.words and "accept_sparse" not in reading.target.words:
        return None
    before = (
        "if k == min(X.shape):",
        '    raise NotImplementedError("sparse solvers need k below min(m, d)")',
    )
    choosing = reading.function.names.choosing_k  # sparse solvers cannot choose k
    kept = (line for line in reading.before if line not in [f"k = {code}" for *_, code in choosing.values()])
    return replace(
        reading,
        form="csr_matrix({})",
        controls={name: default for name, default in reading.controls.items() if name not in choosing},
        before=(*before * reduces(reading.function), *kept),
        notes=(),
        suffix=f"{reading.suffix}__sparse",
    )


def _answered(explorer: Explorer, variant: Reading) -> Reading | None:
    """The variant with only the outputs that it gives on a probe, since only `fit` keeps some."""
    found = explorer.outputs(variant, arguments(variant, WIDE[0]))
    fields = variant.function.outputs
    outputs = {name: text for name, text in variant.outputs.items() if name in found or fields[name].answers}
    return replace(variant, outputs=outputs) if found else None


def with_variants(explorer: Explorer, reading: Reading) -> list[Reading]:
    """A `partial_fit` that goes wrong is kept, and fails. Sparse input was only a guess from the source."""
    if not (reading.has_model and reading.form == FORMS[0] and len(reading.calls) == 2):
        return [reading]
    chunked, sparse = _in_chunks(reading), _sparse(reading)
    found = [reading]
    if chunked and chunked.outputs:
        raises = not explorer.attempt(chunked, [], arguments(chunked, WIDE[0])).ok
        unread = reading.noting("partial_fit is not checked: it leaves none of these results.")
        answered = chunked if raises else _answered(explorer, chunked)
        found = [reading, answered] if answered else [unread]
    return [*found, *filter(None, [sparse and _answered(explorer, sparse)])]
