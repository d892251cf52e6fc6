"""Which lines of the subject's own code run, and which sizes are written in it."""

from __future__ import annotations

import dis
import inspect
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FrameType, FunctionType
from typing import Any

from .calling import INFERRED, is_installed, is_ours

_SIZES = range(16, 50_001)
_NAMES_A_SIZE = re.compile("block|chunk|batch|size|tile|limit|thresh|cutoff|rows", re.IGNORECASE)


class OwnCode:
    """Tells the subject's frames from others.

    Its code is all that is not installed, and the folder of what an inferred wrapper calls.
    """

    def __init__(self) -> None:
        self._folder = ""
        self._by_file: dict[str, bool] = {}

    def has_file(self, file: str) -> bool:
        if file not in self._by_file:
            notebook = ".ipynb" in file
            at_home = os.path.dirname(file) == self._folder or notebook or not is_installed(file)
            self._by_file[file] = at_home and not is_ours(file)
        return self._by_file[file]

    def has(self, frame: FrameType) -> bool:
        file, module = frame.f_code.co_filename, str(frame.f_globals.get("__name__"))
        if not self._folder and frame.f_back and frame.f_back.f_code.co_filename == INFERRED:
            self._note_folder(frame.f_back.f_globals.get("theirs"), frame)
        return self.has_file(file) and not module.lstrip("_").startswith("unsupcheck")

    def _note_folder(self, theirs: Any, frame: FrameType) -> None:
        module = str(frame.f_globals.get("__name__"))
        if module.partition(".")[0] == str(getattr(theirs, "__name__", "")).partition(".")[0]:
            self._folder = os.path.dirname(getattr(theirs, "__file__", None) or frame.f_code.co_filename)
            self._by_file.clear()


@contextmanager
def tracing(trace: Any) -> Iterator[None]:
    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(earlier)


def _lines(code: CodeType) -> set[int]:
    """Those of its body. A line that only closes a block may have instructions that never run."""
    lines = {line for _, line in dis.findlinestarts(code) if line}
    return lines - {code.co_firstlineno} or lines


class Watch:
    def __init__(self) -> None:
        self.own = OwnCode()
        self.unseen: dict[CodeType, set[int]] = {}
        self.scopes: dict[CodeType, dict[str, Any]] = {}
        self.classes: set[type] = set()
        self.named_sizes: set[int] = set()

    def trace(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        if code not in self.unseen:
            if not self.own.has(frame) or not code.co_flags & inspect.CO_OPTIMIZED:  # a module or a class
                return None
            self.unseen[code], self.scopes[code] = _lines(code), frame.f_globals
            self._look_at(frame.f_locals)
        return self._line if self.unseen[code] else None

    def _line(self, frame: FrameType, event: str, argument: Any) -> Any:
        self.unseen[frame.f_code].discard(frame.f_lineno)
        return self._line

    def _look_at(self, arguments: dict[str, Any]) -> None:
        kinds = type(arguments["self"]).__mro__ if "self" in arguments else ()
        self.classes.update(kinds)
        for names in (arguments, getattr(arguments.get("self"), "__dict__", {}), *map(vars, kinds)):
            self._note_sizes(dict(names))

    def _note_sizes(self, names: dict[str, Any]) -> None:
        self.named_sizes |= {v for name, v in names.items() if type(v) is int and _NAMES_A_SIZE.search(name)}

    def _reachable(self) -> dict[CodeType, dict[str, Any]]:
        """The code that ran, the other methods of its classes, and the functions that any of these name."""
        found: dict[CodeType, dict[str, Any]] = {}
        members = [member for kind in self.classes for member in vars(kind).values()]
        waiting = [*self.scopes.items(), *_codes(members)]
        while waiting:
            code, scope = waiting.pop()
            ours = str(scope.get("__name__")).startswith("unsupcheck")
            if code not in found and self.own.has_file(code.co_filename) and not ours:
                found[code] = scope
                waiting += [(inner, scope) for inner in code.co_consts if isinstance(inner, CodeType)]
                waiting += _codes([scope.get(name) for name in code.co_names])
        return found

    def seen(self) -> dict[str, Any]:
        """For each file the lines that ran and those that could have, and the sizes, likeliest first."""
        ran: dict[str, set[int]] = {}
        lines: dict[str, set[int]] = {}
        numbers: set[int] = set()
        for code, scope in self._reachable().items():
            own = _lines(code)
            lines.setdefault(code.co_filename, set()).update(own)
            ran.setdefault(code.co_filename, set()).update(own - self.unseen.get(code, own))
            constants = {name: scope.get(name) for name in code.co_names}
            self._note_sizes(constants)
            numbers |= {value for value in (*code.co_consts, *constants.values()) if type(value) is int}
        sizes = [size for size in numbers | self.named_sizes if size in _SIZES]
        return {
            "ran": {file: sorted(own) for file, own in ran.items()},
            "lines": {file: sorted(own) for file, own in lines.items()},
            "sizes": sorted(sizes, key=lambda n: (n not in self.named_sizes, bin(n).count("1") > 1, -n)),
        }


def _codes(values: list[Any]) -> list[tuple[CodeType, dict[str, Any]]]:
    """Of those that are functions, static methods or properties."""
    kinds = (staticmethod, classmethod)
    plain = [v.fget if isinstance(v, property) else v.__func__ if isinstance(v, kinds) else v for v in values]
    functions = (inspect.unwrap(value) for value in plain if isinstance(value, FunctionType))
    return [(one.__code__, one.__globals__) for one in functions if isinstance(one, FunctionType)]
