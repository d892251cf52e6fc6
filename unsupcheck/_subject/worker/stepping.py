"""Trying many calls of someone's functions at once, to find out which of them are steps of an algorithm."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from functools import lru_cache
from types import ModuleType
from typing import Any

import numpy as np

from .calling import INFERRED
from .exploring import Explorer
from .wire import as_array, as_bytes

_MOST_PARTS = 8


class StepExplorer(Explorer):
    def ways(self, trials: list[list[str]], roots: list[str], wanted: Any, probes: Any) -> np.ndarray:
        """Each trial is its code and the name of its probe. `wanted` has a role, a shape and its layouts.

        For each trial, return what can be read out of the `roots`: a role, a part, a layout and the values.
        """
        modules = [value for name, value in self._names.items() if name.startswith("theirs")]
        found = []
        for code, probe in trials:
            names, before = {**self._names, **deepcopy(probes[probe])}, [dict(vars(m)) for m in modules]
            try:
                exec(_compiled(code, "exec"), names)
                found.append(list(_read(roots, wanted, names)))
            except (Exception, SystemExit):
                found.append([])
            for module, variables in zip(modules, before):  # the next trial must not lean on this one
                vars(module).clear()
                vars(module).update(variables)
        return as_bytes(found)


@lru_cache(maxsize=1000)
def _compiled(text: str, mode: str) -> Any:
    return compile(text, INFERRED, mode)


def _read(roots: list[str], wanted: Any, names: dict[str, Any]) -> Iterator[list[Any]]:
    parts: dict[str, Any] = {}
    for root in roots:
        with suppress(Exception):
            parts.update(_parts(root, eval(_compiled(root, "eval"), names), 2))
    for role, shape, layouts in wanted:
        for place, layout in enumerate(layouts):
            for text, part in parts.items() if layout else ():
                with suppress(Exception):
                    array = as_array(eval(_compiled(layout.format("part"), "eval"), {**names, "part": part}))
                    if list(array.shape) == shape and array.dtype.kind in "iuf" and np.isfinite(array).all():
                        yield [role, text, place, array]


def _parts(text: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping) and all(isinstance(key, (int, np.integer)) for key in value):
        text, value = f"[{text}[j] for j in sorted({text})]", [value[j] for j in sorted(value)]
    if isinstance(value, Mapping):
        inner = {f"{text}[{key!r}]": item for key, item in value.items() if type(key) is str}
    elif isinstance(value, (tuple, list)):
        inner = {f"{text}[{place}]": item for place, item in enumerate(value)}
    elif hasattr(value, "__dict__") and not hasattr(value, "shape") and not isinstance(value, ModuleType):
        inner = {f"{text}.{name}": item for name, item in vars(value).items() if name.isidentifier()}
    else:
        inner = {}
    if value is not None and not isinstance(value, (tuple, Mapping)):
        yield text, value
    for part, item in inner.items() if depth and len(inner) <= _MOST_PARTS else ():
        yield from _parts(part, item, depth - 1)
