"""A subject through which unsupcheck looks at code that has no wrapper, and tries ways to call it."""

from __future__ import annotations

import ast
import enum
import inspect
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from .calling import INFERRED, is_installed, is_ours
from .definitions import SUPPLIED, names_in, read_by_definitions, statements
from .options import options_of, tree_of, words_for
from .wire import as_array, as_bytes

_MOST_ITEMS = 40  # of a tuple or a dict of results
_MOST_NUMBERS = 100_000  # in one result: the probes are small


class Explorer:
    """Its public methods are the subject's functions. Their texts are Python, written by unsupcheck."""

    def __init__(self, opening: str) -> None:
        """`opening` is the top of the wrapper, which makes the code available as `theirs`."""
        self._names: dict[str, Any] = {"__file__": str(Path.cwd() / INFERRED), "sys": sys}
        exec(compile(opening, INFERRED, "exec"), self._names)

    def survey(self) -> np.ndarray:
        module = self._names["theirs"]
        own = {
            name: value
            for name, value in vars(module).items()
            if callable(value) and name[:1] != "_" and getattr(value, "__module__", "") == module.__name__
        }
        package = sys.modules[module.__name__.partition(".")[0]]
        version = vars(package).get("__version__")
        return as_bytes(
            {
                "callees": [_callee(name, value) for name, value in own.items()],
                "words": _words_of(module),
                "unset": vars(module).get("__unset__", {}),
                "settings": _settings_of(module),
                "undefined": _undefined_in(module),
                "supplied": sorted(SUPPLIED),
                "versions": {package.__name__: str(version)} if version else {},
            }
        )

    def describe(self, expression: str, **values: Any) -> np.ndarray:
        value = eval(compile(expression, INFERRED, "eval"), {**self._names, **values})
        return as_bytes(_callee(expression.rpartition(".")[2], value))

    def trial(self, code: str, expressions: list[str], **values: Any) -> dict[str, Any]:
        """Run the code, and then find the arrays in each expression. Each key starts with its position."""
        names, found = {**self._names, **values}, {}
        exec(compile(code, INFERRED, "exec"), names)
        for position, expression in enumerate(expressions):
            with suppress(Exception):
                value = eval(compile(expression, INFERRED, "eval"), names)
                if expression == "model" or value is not names.get("model"):
                    found.update({f"{position} {e}": a for e, a in _arrays(expression, value, names, 3)})
        return found

    def called(self, code: str, **values: Any) -> np.ndarray:
        """What runs when the code does, up to where it may raise."""
        counts: Counter[CodeType] = Counter()
        earlier, ended = sys.getprofile(), False

        def count(frame: Any, event: str, argument: Any) -> None:
            counts[frame.f_code] += 1

        names, before = {**self._names, **values}, counts.copy()
        with suppress(Exception):
            for statement in ast.parse(code).body:
                before = counts.copy()
                sys.setprofile(count)
                exec(compile(ast.Module([statement], []), INFERRED, "exec"), names)
                sys.setprofile(earlier)
            ended = True
        sys.setprofile(earlier)
        own = [
            one for one in counts - before if not (is_installed(one.co_filename) or is_ours(one.co_filename))
        ]
        repeats = any(_repeats(node) for one in own for node in ast.walk(tree_of(one)))
        return as_bytes([sorted({one.co_name for one in counts}), sum(counts.values()) * ended, repeats])


def _repeats(loop: ast.AST) -> bool:
    """Whether it is a loop that does the same again, and not one over the rows or the clusters."""
    if not isinstance(loop, ast.For):
        return isinstance(loop, ast.While)
    parts = list(ast.walk(loop))
    indices = names_in(p for p in parts if isinstance(p, ast.Subscript) and isinstance(p.ctx, ast.Load))
    only_fills = len(loop.body) == 1 and "append" in _words([loop])
    counts = re.search(r"range|\bcount\b", " ".join(_words([loop.iter])))
    unused = not (names_in([loop.target]) & indices or only_fills)
    return bool(counts) and (unused or any(isinstance(part, (ast.Break, ast.Return)) for part in parts))


def _settings_of(module: Any) -> dict[str, bool]:
    """The globals that a script's definitions read and that may stand for an input: is each one set?"""
    names = vars(module)
    read = read_by_definitions(Path(module.__file__)) if "__unset__" in names else ()
    return {
        name: name in names
        for name in sorted(read)
        if type(names.get(name)) is int or (name not in names and name in names["__unset__"])
    }


def _undefined_in(module: Any) -> list[str]:
    """None are told where a method might come from elsewhere: from a parent, or by a computed name."""
    top = statements(Path(module.__file__)) if "__unset__" in vars(module) else []
    nodes = [part for _, node in top for part in ast.walk(node)]
    parents = names_in(base for node in nodes for base in getattr(node, "bases", ())) - {"object"}
    if parents or {"setattr", "__dict__", "vars"} & {*_words_of(module)}:
        return []
    callees = (node.func for node in nodes if isinstance(node, ast.Call))
    called = {one.attr for one in callees if isinstance(one, ast.Attribute) and names_in([one]) == {"self"}}
    defining = (n for n in nodes if hasattr(n, "name") or isinstance(getattr(n, "ctx", None), ast.Store))
    return sorted(called - {getattr(node, key, None) for node in defining for key in ("name", "attr", "id")})


def _words(nodes: list[ast.AST]) -> list[str]:
    """Its names and its short strings."""
    parts = (part for node in nodes for part in ast.walk(node))
    words = (getattr(part, key, None) for part in parts for key in ("id", "attr", "name", "value"))
    return sorted({word for word in words if isinstance(word, str) and len(word) < 40})


def _words_of(module: Any) -> list[str]:
    if "__unset__" not in vars(module):
        return []
    return _words([node for _, node in statements(Path(module.__file__))])


def _callee(name: str, value: Any) -> dict[str, Any]:
    """A function, a class, or an object that a function has built."""
    is_class, built = inspect.isclass(value), not callable(value)
    members = _public(value) if is_class or built else {}
    methods = {name: member for name, member in members.items() if inspect.isroutine(member)}
    trees = [tree_of(type(value) if built else value), *map(tree_of, methods.values())]
    return {
        **_signature(name, value, skip=0),
        "estimator": _estimator(value),
        "properties": [name for name, member in members.items() if isinstance(member, property)],
        "is_class": is_class,
        "declares": is_class and hasattr(value, "CONVENTIONS"),
        "words": _words(trees),
        "methods": [
            {
                **_signature(name, method, skip=int(is_class and _takes_self(value, name))),
                "words": _words([tree]),
            }
            for (name, method), tree in zip(methods.items(), trees[1:])
        ],
    }


def _estimator(value: Any) -> str:
    """The name that it has in scikit-learn, or that the estimator has which it inherits from."""
    parents = [one for one in inspect.getmro(value) if hasattr(one, "fit")] if inspect.isclass(value) else []
    for one in (value, *parents):
        if (getattr(one, "__module__", None) or "").partition(".")[0] == "sklearn":
            return getattr(one, "__name__", "")
    return ""


def _takes_self(owner: type, name: str) -> bool:
    return not isinstance(inspect.getattr_static(owner, name, None), (staticmethod, classmethod))


def _signature(name: str, value: Any, skip: int) -> dict[str, Any]:
    try:
        parameters = list(inspect.signature(value).parameters.values())[skip:]
    except (TypeError, ValueError):
        parameters = []
    return {
        "name": name,
        "parameters": [
            [p.name, p.default is p.empty, _literal(p.default), p.kind is not p.KEYWORD_ONLY]
            for p in parameters
            if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        ],
        "options": options_of(value),
        "words_for": {p.name: words_for(value, p.name) for p in parameters if p.default is p.empty},
        "takes_any": any(p.kind is p.VAR_KEYWORD for p in parameters),
        "returns": [] if inspect.isclass(value) else _returned_names(tree_of(value)),
    }


def _literal(default: Any) -> str | None:
    if isinstance(default, enum.Enum):
        return f"theirs.{type(default).__qualname__}.{default.name}"
    plain = type(default) in (bool, int, str, type(None)) or (type(default) is float and np.isfinite(default))
    return json.dumps(default) if isinstance(default, str) else repr(default) if plain else None


def _returned_names(tree: ast.AST) -> list[str]:
    """What the last `return` calls each of its values."""
    returns = [node for node in ast.walk(tree) if isinstance(node, ast.Return) and node.value]
    if not returns:
        return []
    value = max(returns, key=lambda node: node.lineno).value
    return [_name_of(item) for item in (value.elts if isinstance(value, ast.Tuple) else [value])]


def _name_of(node: Any) -> str:
    """Looks through `.T`, a slice and `np.array(...)`."""
    if isinstance(node, ast.Subscript) or getattr(node, "attr", "") in ("T", "real"):
        return _name_of(node.value)
    if isinstance(node, ast.Call) and node.args and re.search("array$", getattr(node.func, "attr", "")):
        return _name_of(node.args[0])
    return getattr(node, "id", None) or getattr(node, "attr", "")


def _public(owner: Any, private: bool = False) -> dict[str, Any]:
    members = {}
    for name in dir(owner):
        if name.isidentifier() and not name.startswith("__" if private else "_"):
            with suppress(Exception):
                members[name] = getattr(owner, name)
    return members


def _columns(expression: str, records: list[Any]) -> dict[str, Any]:
    """From a tuple, a dict or an object for each component, to a list for each of their fields."""
    parts = [_parts("part", record) for record in records]
    if len(parts) < 2 or any(one.keys() != parts[0].keys() for one in parts):
        return {}
    return {f"[{key} for part in {expression}]": [one[key] for one in parts] for key in parts[0]}


def _parts(expression: str, value: Any) -> dict[str, Any]:
    if hasattr(value, "named_steps"):  # a pipeline
        return _parts(f"{expression}[-1]", value[-1])
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return {f"{expression}.{name}": item for name, item in zip(value._fields, value)}
    if isinstance(value, tuple) or (isinstance(value, list) and as_array(value).dtype == object):
        items = {f"{expression}[{index}]": item for index, item in enumerate(value[:_MOST_ITEMS])}
        return (_columns(expression, value) if isinstance(value, list) else {}) or items
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {f"{expression}[{json.dumps(key)}]": value[key] for key in list(value)[:_MOST_ITEMS]}
    of_a_script = "__unset__" in getattr(sys.modules.get(type(value).__module__), "__dict__", ())
    if (of_a_script or expression in ("model", "model[-1]", "result")) and not isinstance(value, str):
        members = _public(value, private=True).items()
        return {f"{expression}.{name}": member for name, member in members if not callable(member)}
    return {}


def _arrays(expression: str, value: Any, names: dict[str, Any], depth: int) -> Iterator[tuple[str, Any]]:
    groups = {f"labels_by_rows({expression}, X)": (value, names["X"])}
    if isinstance(value, Mapping) and value and all(isinstance(key, (int, np.integer)) for key in value):
        expression, value = f"in_order({expression})", names["in_order"](value)
    array = as_array(value)
    if array.dtype != object and not isinstance(value, tuple) and expression != "model":
        yield from [(expression, array)] * (array.size <= _MOST_NUMBERS)
        return
    for text, given in {f"labels_of({expression})": (value,), **groups}.items():
        with suppress(Exception):
            yield text, as_array(names[text.partition("(")[0]](*given))
            return
    for part, item in _parts(expression, value).items() if depth and value is not None else ():
        yield from _arrays(part, item, names, depth - 1)
