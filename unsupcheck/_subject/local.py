"""A subject in this process."""

import inspect
import io
import pdb
import random
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any

import numpy as np

from unsupcheck._messages import UsageError
from unsupcheck._settings import START_TIMEOUT
from unsupcheck._subject.process import TICK, Clock, PrintedText, tail
from unsupcheck._subject.protocol import Hello, ProtocolError, Reply, Transport, parse_hello
from unsupcheck._subject.worker.answering import Answering
from unsupcheck._subject.worker.calling import Unusable, invoke
from unsupcheck._subject.worker.serving import describe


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


class _Overdue(BaseException):
    """Not an Exception, so that the subject's own handlers let it through."""


class InProcess(Transport):
    """A crash or a hang in compiled code takes this process along. With `debug`, calls run under pdb."""

    def __init__(self, module: Any, *, debug: bool = False) -> None:
        self._answer = Answering(module, under_debugger) if debug else Answering(module)
        self._debug = debug
        # Code may rely on np.seterr, and the engine has settings of its own by the time of a call.
        self._float_errors: dict[str, Any] = dict(np.geterr())
        try:
            self._hello = parse_hello(describe(module))
        except Unusable as error:
            raise UsageError(str(error)) from None
        except ProtocolError as error:
            raise UsageError(f"the subject {error}") from None

    @property
    def hello(self) -> Hello:
        return self._hello

    def call(self, function: str, arguments: dict[str, Any], *, seed: int, timeout: float) -> Reply:
        printed = PrintedText()
        try:
            with _generators_restored(), np.errstate(**self._float_errors):
                if self._debug:
                    fields = self._answer(function, arguments, seed, (KeyboardInterrupt, Quit))
                else:
                    with _captured(printed), _time_limit(timeout):
                        fields = self._answer(function, arguments, seed, (KeyboardInterrupt, _Overdue))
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
    with ExitStack() as afterwards:  # last in, first out
        afterwards.callback(np.random.set_state, np.random.get_state())
        afterwards.callback(random.setstate, random.getstate())
        if torch := sys.modules.get("torch"):
            afterwards.callback(torch.set_rng_state, torch.get_rng_state())
            if torch.cuda.is_initialized():  # asking for its state would start it
                afterwards.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
            afterwards.callback(torch.manual_seed, torch.initial_seed())  # for a device that starts later
        yield


@contextmanager
def _captured(printed: PrintedText) -> Iterator[None]:
    streams = sys.stdin, sys.stdout, sys.stderr
    sys.stdin, sys.stdout, sys.stderr = io.StringIO(), printed, printed
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        sys.stdin, sys.stdout, sys.stderr = streams


def _subjects_frames(frame: FrameType | None) -> list[FrameType]:
    """From the innermost up to `invoke`, or none outside it."""
    frames = []
    while frame:
        frames.append(frame)
        if frame.f_code is invoke.__code__:
            return frames
        frame = frame.f_back
    return []


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Interrupt Python code that runs too long, where alarm signals are to be had."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return

    clock, last, importing = Clock(), 0.0, 0.0

    def tick(_: int, frame: FrameType | None) -> None:
        nonlocal last, importing
        before, last = last, clock.now()
        if not (frames := _subjects_frames(frame)):
            return
        # An interrupted import breaks its module for the caller too, so it gets a worker's time to start.
        if importing < START_TIMEOUT and any("importlib._bootstrap" in f.f_code.co_filename for f in frames):
            importing += last - before
        elif last - importing > seconds:
            raise _Overdue  # and again at the next tick, after a bare `except:`

    handler = signal.signal(signal.SIGALRM, tick)
    timer = signal.setitimer(signal.ITIMER_REAL, TICK, TICK)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
