"""The handshake of a Python subject: its functions, conventions and versions."""

from __future__ import annotations

import functools
import inspect
import json
from types import ModuleType
from typing import Any

import numpy as np

from .wire import VERSION


def describe(subject: Any) -> dict[str, Any]:
    return {
        "protocol": VERSION,
        "functions": {name: _signature(function) for name, function in _functions(subject).items()},
        "conventions": _as_json(getattr(subject, "CONVENTIONS", {})),
        "versions": _as_json(getattr(subject, "VERSIONS", {})),
        "unread": _unread(subject),
    }


def _functions(subject: Any) -> dict[str, Any]:
    exported = getattr(subject, "__all__", ())
    public = {name: getattr(subject, name, None) for name in [*dir(subject), *exported] if name[:1] != "_"}
    return {
        name: value
        for name, value in public.items()
        if callable(value) and (name in exported or _is_function_of(subject, value))
    }


def _unread(subject: Any) -> dict[str, str]:
    """Its other public names that may have been meant for us: imported functions, and dicts."""
    own = _functions(subject)
    values = {
        name: getattr(subject, name, None) for name in dir(subject) if name[:1] != "_" and name not in own
    }
    imported = {
        name: "imported" for name, value in values.items() if callable(value) and not inspect.isclass(value)
    }
    return {**imported, **{name: "dict" for name, value in values.items() if isinstance(value, dict)}}


def _is_function_of(subject: Any, value: Any) -> bool:
    if inspect.isclass(value):
        return False
    if not isinstance(subject, ModuleType) or isinstance(value, functools.partial):
        return True
    return any(getattr(f, "__module__", None) == subject.__name__ for f in (value, _unwrapped(value)))


def _unwrapped(function: Any) -> Any:
    try:
        return inspect.unwrap(function)
    except Exception:  # a proxy that has every attribute, or that raises on any
        return function


def _signature(function: Any) -> dict[str, list[str]]:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # a compiled function need not have one
        parameters = []
    fixed = function.keywords if isinstance(function, functools.partial) else {}
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name not in fixed]
    return {"arguments": [p.name for p in named], "required": [p.name for p in named if p.default is p.empty]}


def _as_json(value: Any) -> Any:
    return json.loads(json.dumps(value, default=lambda v: v.item() if isinstance(v, np.generic) else str(v)))
