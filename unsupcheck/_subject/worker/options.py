"""The values of a class's or a function's options, from what the code says of itself."""

from __future__ import annotations

import ast
import enum
import inspect
import re
import textwrap
import typing
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_CONTAINERS = (list, tuple, set, frozenset, dict)


def options_of(target: Any) -> dict[str, list[Any]]:
    """For each parameter with several values, its default and then the others. An Enum's are its names."""
    try:
        parameters = inspect.signature(target).parameters.values()
    except (TypeError, ValueError):  # compiled code need not have a signature
        return {}
    found, trees = {}, None
    for parameter in parameters:
        name, default = parameter.name, parameter.default
        if isinstance(default, enum.Enum):
            values: list[Any] = [default.name, *(member.name for member in type(default))]
        elif default is None or isinstance(default, (bool, str)):
            values = [default, *_declared(target, parameter)]
            if len(values) == 1:
                trees = _trees(target) if trees is None else trees
                values += [*_documented(target, name), *_compared(target, name, trees)]
        else:
            continue
        distinct = list({repr(value): value for value in values}.values())
        if len(distinct) > 1:
            found[name] = distinct
    return found


def words_for(target: Any, name: str) -> list[str]:
    """Those that the parameter is compared with. The data and k, as most often, are spared the search."""
    return [] if name in ("self", "X", "k") else list(_compared(target, name, _trees(target)))


def with_members(function: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments, with an Enum's member in place of its name."""
    names = [name for name, value in arguments.items() if isinstance(value, str)]
    with suppress(TypeError, ValueError, KeyError):
        parameters = inspect.signature(function).parameters if names else {}
        kinds = {name: type(parameters[name].default) for name in names if name in parameters}
        enums = {name: kind for name, kind in kinds.items() if issubclass(kind, enum.Enum)}
        return {**arguments, **{name: kind[arguments[name]] for name, kind in enums.items()}}
    return arguments


def _declared(target: Any, parameter: inspect.Parameter) -> Iterator[Any]:
    """By scikit-learn's constraints, by an annotation, or by being a boolean."""
    table = getattr(target, "_parameter_constraints", getattr(target, "_skl_parameter_constraints", {}))
    constraints = table.get(parameter.name) if isinstance(table, dict) else None
    for constraint in constraints if isinstance(constraints, list) else ():
        current = set(getattr(constraint, "options", ())) - set(getattr(constraint, "deprecated", ()))
        yield from sorted((value for value in current if isinstance(value, (bool, str))), key=str)
        yield from (True, False) * (isinstance(constraint, str) and constraint == "boolean")
    with suppress(Exception):  # an annotation may name what is imported only for type checkers
        hint = parameter.annotation
        yield from _annotated(eval(hint, dict(_globals(target))) if isinstance(hint, str) else hint)
    if isinstance(parameter.default, bool):
        yield not parameter.default


def _annotated(hint: Any) -> Iterator[Any]:
    if typing.get_origin(hint) is typing.Literal:
        yield from (value for value in typing.get_args(hint) if isinstance(value, (int, str)))
    elif hint is bool:
        yield from (True, False)
    elif "Union" in str(typing.get_origin(hint)):
        for part in typing.get_args(hint):
            yield from _annotated(part)


def _documented(target: Any, name: str) -> list[str]:
    """As in numpydoc's `name : {"a", "b"}`."""
    texts = [inspect.getdoc(part) or "" for part in _parts(target)[:2]]
    found = re.search(rf"^\s*{name}\s*:[^\n{{]*\{{([^}}:]*)\}}", "\n".join(texts), re.MULTILINE)
    return re.findall(r"""["']([^"'\n]+)["']""", found[1]) if found else []


def _parts(target: Any) -> list[Any]:
    """The target, then a class's constructor and its bases, or else a method's class."""
    if inspect.isclass(target):
        return [target, target.__init__, *inspect.getmro(target)[1:-1]]
    return [getattr(target, "func", target)]


def _globals(target: Any) -> dict[str, Any]:
    functions = (inspect.unwrap(part) for part in _parts(target))
    return next((one.__globals__ for one in functions if hasattr(one, "__globals__")), {})


def tree_of(value: Any) -> ast.AST:
    with suppress(Exception):  # compiled code has no source
        return ast.parse(textwrap.dedent(inspect.getsource(value)))
    return ast.Pass()


def _trees(target: Any) -> list[ast.AST]:
    """Its source, and that of the functions of its module which it names."""
    scope, trees = _globals(target), list(map(tree_of, _parts(target)))
    named = {node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)}
    helpers = (scope.get(name) for name in sorted(named))
    return trees + [tree_of(one) for one in helpers if inspect.isfunction(one) and one.__globals__ is scope]


def _compared(target: Any, name: str, trees: list[ast.AST]) -> Iterator[str]:
    """The words that the parameter is compared with, matched against or looked up among."""
    nodes = [node for tree in trees for node in ast.walk(tree)]

    def is_it(node: Any) -> bool:
        node = node.func.value if _name_of(getattr(node, "func", None)) in ("lower", "strip") else node
        return _name_of(getattr(node, "value", None) if type(node).__name__ == "Index" else node) == name

    def words(node: Any) -> list[Any]:
        if isinstance(node, ast.Constant):
            return [node.value]
        if isinstance(node, (ast.List, ast.Tuple, ast.Set, ast.Dict)):
            items = node.keys if isinstance(node, ast.Dict) else node.elts
            return [item.value for item in items if isinstance(item, ast.Constant)]
        own = getattr(node, "id", None) or getattr(node, "attr", "")
        table = _globals(target).get(own, getattr(target, own, None))
        if isinstance(table, _CONTAINERS):
            return sorted(table, key=str)
        assigned = (n.value for n in nodes if isinstance(n, ast.Assign) and _name_of(n.targets[0]) == own)
        return next((words(value) for value in assigned if isinstance(value, ast.Dict)), [])

    for node in nodes:
        others: list[Any] = []
        if isinstance(node, ast.Compare) and any(map(is_it, (node.left, *node.comparators))):
            others = [node.left, *node.comparators]
        elif isinstance(node, ast.Subscript) and is_it(node.slice):
            others = [node.value]
        elif isinstance(node, ast.Call) and _name_of(node.func) == "get" and any(map(is_it, node.args[:1])):
            others = [getattr(node.func, "value", None)]
        elif type(node).__name__ == "Match" and is_it(vars(node)["subject"]):
            others = [part for case in vars(node)["cases"] for part in ast.walk(case.pattern)]
        yield from (word for other in others for word in words(other) if isinstance(word, str))


def _name_of(node: Any) -> str:
    """Of a variable or an attribute, as in `self._solver`."""
    return str(getattr(node, "id", None) or getattr(node, "attr", "")).strip("_")
