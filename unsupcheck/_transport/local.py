"""The transport to a module in this process."""

import io
import random
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from unsupcheck._model.errors import UsageError
from unsupcheck._transport.interface import Hello, Reply, Transport, Work, idle
from unsupcheck._transport.parsing import ProtocolError, parse_hello
from unsupcheck._transport.printed import PrintedText, tail
from unsupcheck._transport.worker.calling import invoke
from unsupcheck._transport.worker.describing import describe


class _Overdue(BaseException):
    """Not an Exception, so that the subject's own handlers let it through."""


class InProcess(Transport):
    """A crash or a hang in compiled code takes this process along. With `debug`, calls run under pdb."""

    def __init__(self, module: Any, *, debug: bool = False) -> None:
        self._module = module
        self._debug = debug
        try:
            self._hello = parse_hello(describe(module))
        except ProtocolError as error:
            raise UsageError(f"the subject {error}") from None

    @property
    def hello(self) -> Hello:
        return self._hello

    def call(
        self, function: str, arguments: dict[str, Any], *, seed: int, timeout: float, meanwhile: Work = idle
    ) -> Reply:
        meanwhile()
        target = getattr(self._module, function)
        printed = PrintedText()
        try:
            with _generators_restored():
                if self._debug:
                    from unsupcheck._transport.debugging import Quit, under_debugger

                    fields = invoke(under_debugger(target), arguments, seed, (KeyboardInterrupt, Quit))
                else:
                    with _captured(printed), _time_limit(timeout):
                        fields = invoke(target, arguments, seed, (KeyboardInterrupt, _Overdue))
        except _Overdue:
            fields = {"status": "hung", "message": f"no answer within {timeout:g} s", "seconds": timeout}
        fields["overwritten"] = tuple(fields.get("overwritten", ()))
        return Reply(**fields, stderr="" if fields["status"] == "ok" else tail(printed.getvalue()))

    def restart(self) -> None:
        pass

    def close(self) -> None:
        pass


@contextmanager
def _generators_restored() -> Iterator[None]:
    numpy_state, python_state = np.random.get_state(), random.getstate()
    try:
        yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)


@contextmanager
def _captured(printed: PrintedText) -> Iterator[None]:
    streams = sys.stdin, sys.stdout, sys.stderr
    sys.stdin, sys.stdout, sys.stderr = io.StringIO(), printed, printed
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            yield
    finally:
        sys.stdin, sys.stdout, sys.stderr = streams


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Interrupt Python code that runs too long, where alarm signals are to be had."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        raise _Overdue

    handler = signal.signal(signal.SIGALRM, interrupt)
    timer = signal.setitimer(signal.ITIMER_REAL, min(seconds, 1e8), 0.5)  # repeats, for a bare `except:`
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
