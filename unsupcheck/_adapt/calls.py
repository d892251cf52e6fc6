"""The calls that train the code or read its results, with each parameter's role taken from its name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from unsupcheck._adapt.reading import DATA, Call, Callee, Parameter, Reading, Unclear
from unsupcheck._messages import UsageError, suggestion
from unsupcheck.properties.fields import Choice, Points
from unsupcheck.properties.function import Function
from unsupcheck.properties.names import (
    CLUSTER_COUNT,
    DATA_NAMES,
    FOR_ANY_ROWS,
    METRIC_NAMES,
    STOPPING,
    fits,
    words_of,
)

UNKNOWN = "..."  # what a required parameter gets while its role is open
# Roles besides the contract's fields, with what a parameter in each role is given.
DERIVED = {
    "X": DATA,
    "pairwise": "cdist(X, X)",
    "clusters": CLUSTER_COUNT,
    "columns": "X.shape[1]",
    "rows": "len(X)",
    "quiet": "False",
    "unused": "None",
}
_LIKE_ROWS = r"\bx|data|point|row|sample|input$|new|test|^[a-z]$"
_COMMON = {
    "X": DATA_NAMES,
    "columns": "(n|num)(features|feats|cols|columns|dims?)|dims?|dimensions?|inputdim|d",
    "rows": "(n|num)(samples|rows|points|data)",
    "quiet": "verbose|debug|(show|do)?(plot|draw|show|display|visuali[sz]e|animate)(s|ting|steps)?",
    "unused": "y",
}


def reduces(function: Function) -> bool:
    """Whether its k is a number of columns."""
    return function.most_k(2, 1) == 1


def role_of(function: Function, parameter: Parameter) -> str | None:
    patterns = {**function.names.arguments, **_COMMON}
    if str(parameter.default).isdigit():  # `centers=3` is a count, and no start
        patterns = {role: p for role, p in patterns.items() if not isinstance(function.form[role], Points)}
    if parameter.name == "D" or (parameter.name == "d" and reduces(function)):  # the data, or k
        return None
    role = next((role for role, pattern in patterns.items() if fits(pattern, parameter.name)), None)
    helpful = parameter.required or (role == "quiet" and parameter.default in ("True", "1"))
    return role if helpful or role == "X" or role in function.form.inputs else None


def roles_in(function: Function, callee: Callee) -> set[str]:
    return {role for parameter in callee.parameters if (role := role_of(function, parameter))}


def check_metric(callee: Callee, params: Mapping[str, Any]) -> None:
    for name, _, default, _ in callee.parameters:
        other = str(default).startswith('"') and not any(
            word in str(default).lower() for word in ("eucl", "l2")
        )
        if other and name not in params and fits(METRIC_NAMES, name):
            raise Unclear(f"Which value of {name} means Euclidean? Give it with --param {name}=VALUE.")


def bind(
    function: Function, callee: Callee, prefix: str, params: Mapping[str, Any], lacking: list[str]
) -> Call:
    """A call in which each parameter gets what its name asks for.

    Required parameters whose names say nothing take the `lacking` roles, in order.
    """
    free = [parameter for parameter in callee.parameters if parameter.name not in params]
    roles: dict[str, Parameter] = {}
    for parameter in sorted(free, key=lambda parameter: not parameter.required):
        role = role_of(function, parameter)
        if role and not (parameter.required and role in function.names.given):  # its form must be tried
            roles.setdefault(role, parameter)
    if "X" not in roles:  # then y is the data
        roles.pop("unused", None)
    unknown = [parameter for parameter in free if parameter.required and parameter not in roles.values()]
    open_roles = [role for role in lacking if role not in roles and not (role == "X" and "pairwise" in roles)]
    if len(unknown) <= len(open_roles):
        roles, unknown = roles | dict(zip(open_roles, unknown)), []
    derived = {name: name for name in function.arguments} | DERIVED
    arguments = {parameter.name: derived[role] for role, parameter in roles.items() if role in derived}
    arguments |= {p.name: repr(params[p.name]) for p in callee.parameters if p.name in params}
    arguments |= {parameter.name: UNKNOWN for parameter in unknown}
    for given in (p for p in callee.parameters if p.name in params):
        if (role := role_of(function, given)) in STOPPING and type(params[given.name]) in (int, float):
            roles.setdefault(role, given._replace(required=False, default=arguments[given.name]))
    return Call(callee, prefix, arguments, {role: p for role, p in roles.items() if role not in derived})


def unknown_in(call: Call) -> list[str]:
    return [name for name, value in call.arguments.items() if value == UNKNOWN]


def supplied_by(call: Call) -> set[str]:
    """The contract's inputs that this call is given."""
    values = set(call.arguments.values())
    return {*values, *call.controls, *["X"] * bool(values & {DATA, DERIVED["pairwise"]})}


def training_methods(function: Function, target: Callee) -> list[Callee]:
    patterns = function.names.training.split()
    found = {m.name: m for pattern in patterns for m in target.methods if fits(pattern, m.name)}
    return list(found.values())


def _may_train(function: Function, target: Callee) -> Sequence[Callee]:
    return training_methods(function, target) or target.methods


def first_call(function: Function, target: Callee, params: Mapping[str, Any]) -> Call:
    """The call of the target itself. It gets each `--param` that no training method takes."""
    check_metric(target, params)
    call = bind(function, target, "theirs", params, [])
    named = {p.name for callee in (target, *_may_train(function, target)) for p in callee.parameters}
    for name in sorted(params.keys() - named) if not target.takes_any else ():
        if name not in function.form.inputs or not isinstance(function.form[name], Choice):
            raise UsageError(f"it has no parameter {name!r}. {suggestion(name, named, '')}".strip())
    for parameter in target.parameters:
        if parameter.name in params and role_of(function, parameter) == "k":
            raise UsageError(f"--param cannot fix {parameter.name}, because the checks choose k")
    extra = {name: repr(params[name]) for name in params.keys() - named if target.takes_any}
    return replace(call, arguments={**call.arguments, **dict(sorted(extra.items()))})


def wants_rows(call: Call) -> bool:
    """Whether the parameter that is given the rows has a name that may mean them."""
    names = [name for name, code in call.arguments.items() if code == DATA]
    return all(fits(DATA_NAMES, name) or re.search(_LIKE_ROWS, " ".join(words_of(name))) for name in names)


def readers(reading: Reading) -> list[Call]:
    """The model's methods that are named for an output: first those that take the rows, then the getters."""
    function, found = reading.function, []
    outputs, trained = function.names.outputs.values(), {call.callee.name for call in reading.calls}
    for method in reading.target.methods:
        call = bind(function, method, "model", {}, ["X"])
        takes_data = "X" in supplied_by(call)
        patterns = [p for o in outputs for p in (o.methods, o.may_compute)]
        patterns += [] if takes_data else [p for o in outputs for p in (o.names, o.doubtful, o.getters)]
        refits = method.name.lower().startswith("fit") or method.name in trained
        if not (wants_rows(call) or fits(FOR_ANY_ROWS, method.name)):
            continue
        if any(p != ".*" and fits(p, method.name) for p in patterns) and not (refits or unknown_in(call)):
            found.append(call)
    return sorted(found, key=lambda call: "X" not in supplied_by(call))
