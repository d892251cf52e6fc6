"""Which of a callee's parameters are the data, k and the controls, going by their names."""

from collections.abc import Mapping
from typing import Any

from unsupcheck._inference.explorer import Callee, Parameter
from unsupcheck._inference.reading import DATA, Call, Unclear
from unsupcheck.properties.fields import Points
from unsupcheck.properties.function import Function
from unsupcheck.properties.names import CLUSTER_COUNT, DATA_NAMES, METRIC_NAMES, STOPPING, fits

# Roles besides the contract's fields, with what a parameter in each role is given.
_DERIVED = {
    "X": DATA,
    "pairwise": "cdist(X, X)",
    "clusters": CLUSTER_COUNT,
    "columns": "X.shape[1]",
    "rows": "len(X)",
    "quiet": "False",
    "unused": "None",
}
_COMMON = {
    "X": DATA_NAMES,
    "columns": "(n|num)(features|feats|cols|columns|dims?)|dim|inputdim",
    "rows": "(n|num)(samples|rows|points)",
    "quiet": "verbose|debug|(show|do)?(plot|draw|show|display|visuali[sz]e|animate)(s|ting|steps)?",
    "unused": "y",
}


def role_of(function: Function, parameter: Parameter) -> str | None:
    patterns = {**function.names.arguments, **_COMMON}
    if str(parameter.default).isdigit():  # `centers=3` is a count, and no start
        patterns = {role: p for role, p in patterns.items() if not isinstance(function.form[role], Points)}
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
    """Required parameters whose names say nothing take the `lacking` roles, in order.

    Failing that, k is the one whose default is a small number. The probes must then bear it out.
    """
    free = [parameter for parameter in callee.parameters if parameter.name not in params]
    roles: dict[str, Parameter] = {}
    for parameter in sorted(free, key=lambda parameter: not parameter.required):
        if role := role_of(function, parameter):
            roles.setdefault(role, parameter)
    unknown = [parameter for parameter in free if parameter.required and parameter not in roles.values()]
    open_roles = [role for role in lacking if role not in roles and not (role == "X" and "pairwise" in roles)]
    if len(unknown) <= len(open_roles):
        roles, unknown = roles | dict(zip(open_roles, unknown)), []
    counts = [
        p
        for p in free
        if p not in roles.values() and str(p.default).isdigit() and 2 <= int(str(p.default)) <= 10
    ]
    if "k" in lacking and "k" not in roles and len(counts) == 1:
        roles["k"] = counts[0]
    derived = {name: name for name in function.arguments} | _DERIVED
    arguments = {parameter.name: derived[role] for role, parameter in roles.items() if role in derived}
    arguments |= {p.name: repr(params[p.name]) for p in callee.parameters if p.name in params}
    arguments |= {parameter.name: "..." for parameter in unknown}
    for given in (p for p in callee.parameters if p.name in params):
        if (role := role_of(function, given)) in STOPPING and type(params[given.name]) in (int, float):
            roles.setdefault(role, given._replace(required=False, default=arguments[given.name]))
    return Call(callee, prefix, arguments, {role: p for role, p in roles.items() if role not in derived})


def unknown_in(call: Call) -> list[str]:
    return [name for name, value in call.arguments.items() if value == "..."]


def supplied_by(call: Call) -> set[str]:
    """The contract's inputs that reach it."""
    values = set(call.arguments.values())
    return {*values, *call.controls, *["X"] * bool(values & {DATA, _DERIVED["pairwise"]})}
