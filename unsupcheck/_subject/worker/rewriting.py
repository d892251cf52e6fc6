"""One call with some of the subject's functions rewritten in memory, to try an edit or to note values."""

from __future__ import annotations

import builtins
import gc
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from types import CodeType, FrameType, FunctionType
from typing import Any

import numpy as np

from .wire import as_array

BEGIN, END = "__unsupcheck_begin__", "__unsupcheck_end__"  # what rewritten code calls around an expression
_MOST_ENTRIES, _MOST_NUMBERS, _MOST_IN_ALL = 12_000, 4000, 100_000


def _numbers(value: Any) -> np.ndarray | None:
    if not (isinstance(value, (int, float, list)) or hasattr(type(value), "__array__")):
        return None
    array = as_array(value)
    return array.real if array.dtype != object and 0 < array.size <= _MOST_NUMBERS else None


def _parts(value: Any) -> list[np.ndarray]:
    """The arrays in a value. A tuple or a dict holds several, and most other objects none."""
    try:
        several = list(value.values()) if isinstance(value, Mapping) else value
        items = several if isinstance(value, (tuple, Mapping)) else [value]
        return [array for array in map(_numbers, items) if array is not None]
    except Exception:  # the subject's own types fail in their own ways
        return []


def _scope(frame: FrameType) -> dict[str, Any]:
    """The shape and the kind of each variable that holds numbers, and their sum to recognize them by."""
    names = dict(frame.f_locals)
    attributes = getattr(names.pop("self", None), "__dict__", {})
    names.update({f"self.{name}": value for name, value in attributes.items()})
    parts = {name: _parts(value) for name, value in names.items()}
    return {
        "variables": {
            name: [one[0].shape, one[0].dtype.kind] for name, one in parts.items() if len(one) == 1
        },
        "sums": [sum(sum(part.ravel().tolist()) for part in one) for one in parts.values()],
    }


class _Enough(BaseException):
    """Ends a call early. Not an Exception, so that the subject's own handlers let it through."""


class Notes:
    """Which statement began in which frame, and with what value it ended."""

    def __init__(self) -> None:
        self.entries: list[Any] = []
        self.scopes: dict[int, dict[str, Any]] = {}  # where each statement first began
        self._frames: dict[FrameType, int] = {}
        self._room = _MOST_IN_ALL

    def begin(self, site: int) -> int:
        if len(self.entries) >= _MOST_ENTRIES or self._room < 0:
            raise _Enough
        frame = sys._getframe(1)
        if site not in self.scopes:
            self.scopes[site] = _scope(frame)
        self.entries.append([site, self._frames.setdefault(frame, len(self._frames))])
        return len(self.entries) - 1

    def end(self, begun: int, value: Any) -> Any:
        parts = _parts(value)
        self._room -= sum(part.size for part in parts)
        self.entries.append([begun, [part.tolist() for part in parts]])
        return value


@lru_cache(maxsize=256)
def _compiled(text: str, file: str, name: str) -> CodeType:
    """The code of the function that the text defines, alone or in a class. The text itself is never run."""
    code = compile(text, file, "exec", dont_inherit=True)
    while code.co_name != name:
        code = [inner for inner in code.co_consts if isinstance(inner, CodeType)][-1]
    return code


@contextmanager
def _processor_time(seconds: float) -> Iterator[None]:
    """Many edits make a loop endless, and to stop it here is much cheaper than a new worker."""

    def overdue(*_: object) -> None:
        raise _Enough

    if sys.platform == "win32" or not seconds:
        yield
        return
    handler = signal.signal(signal.SIGPROF, overdue)
    signal.setitimer(signal.ITIMER_PROF, seconds, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)


class Rewriter:
    def __init__(self) -> None:
        self.notes = Notes()  # of the last call
        self._functions: dict[str, list[FunctionType]] = {}  # by file

    def _defined(self, file: str, line: int, name: str) -> list[FunctionType]:
        if not self._functions.get(file):
            every = (one for one in gc.get_objects() if type(one) is FunctionType)
            self._functions[file] = [one for one in every if one.__code__.co_filename == file]
        return [
            f
            for f in self._functions[file]
            if (f.__code__.co_firstlineno, f.__code__.co_name) == (line, name)
        ]

    @contextmanager
    def rewritten(self, functions: list[Any], seconds: float) -> Iterator[None]:
        """`functions` gives the file, the first line, the name and the new text of each."""
        self.notes = Notes()
        changes = [
            (function, _compiled(text, file, name))
            for file, line, name, text in functions
            for function in self._defined(file, line, name)
        ]
        with ExitStack() as afterwards:
            for name, note in ((BEGIN, self.notes.begin), (END, self.notes.end)):
                setattr(builtins, name, note)
                afterwards.callback(delattr, builtins, name)
            for function, code in changes:
                afterwards.callback(setattr, function, "__code__", function.__code__)
                function.__code__ = code
            with _processor_time(seconds):
                yield
