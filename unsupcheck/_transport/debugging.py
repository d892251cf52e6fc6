"""A subject's function under pdb."""

import inspect
import pdb
from collections.abc import Callable
from types import FrameType
from typing import Any

from unsupcheck._model.errors import UsageError


class Quit(UsageError):
    """The user left the debugger, so there is no result to judge."""


def under_debugger(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, stopping at its first line, and again where it raises."""

    def run(**arguments: Any) -> Any:
        debugger = _Debugger(function)
        try:
            result = debugger.runcall(function, **arguments)
        except Exception as error:
            print(f"{type(error).__name__}: {error}\nEntering post-mortem debugging.")
            pdb.post_mortem(error.__traceback__)
            raise
        if debugger.left:
            raise Quit("left the debugger before the call returned")
        return result

    return run


class _Debugger(pdb.Pdb):
    """Passes through decorators without stopping."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(nosigint=True)
        self.left = False
        self._awaited = getattr(inspect.unwrap(getattr(function, "func", function)), "__code__", None)

    def stop_here(self, frame: FrameType) -> bool:
        return self._awaited in (None, frame.f_code) and super().stop_here(frame)

    def user_call(self, frame: FrameType, argument_list: None) -> None:
        if self._awaited is None:
            super().user_call(frame, argument_list)

    def user_line(self, frame: FrameType) -> None:
        self._awaited = None
        super().user_line(frame)

    def set_quit(self) -> None:
        self.left = True
        super().set_quit()
