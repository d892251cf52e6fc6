"""A child process that answers in lines, under limits on its time and memory."""

import contextlib
import math
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unsupcheck._model.machine import usable_memory
from unsupcheck._transport.clock import TICK, Clock
from unsupcheck._transport.interface import Status, Work, idle
from unsupcheck._transport.printed import PrintedFile
from unsupcheck._transport.worker.notebooks import OUR_PYTHON
from unsupcheck._transport.worker.wire import MAX_LINE

if TYPE_CHECKING:
    import psutil

MEMORY_SHARE = 0.5
_SLOW = 0.2
_GRACE = 0.5
_WINDOWS_FAULTS = 0xC0000000  # from here up, exit codes stand for faults, and are looked up in hexadecimal
THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
)


class Process:
    """Reads block, which is fastest. A watchdog thread ends them by killing the child."""

    def __init__(self, command: list[str], cwd: Path) -> None:
        self.printed, self.clock = PrintedFile(), Clock()
        self.overrun: tuple[Status, str] | None = None
        try:
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.printed.file,
                bufsize=2**16,
                cwd=cwd,
                env=environment(),
                **own_group(),
            )
        except OSError:
            self.printed.file.close()
            raise
        assert self._child.stdin and self._child.stdout
        self._stdin, self._stdout = self._child.stdin, self._child.stdout
        self._owner = os.getpid()
        self._guard = _guard(self._child.pid)
        self._waiting: tuple[float, float] | None = None  # since when, and for how long at most
        self._killed = False
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._watchdog = threading.Thread(target=self._watch, name="unsupcheck watchdog", daemon=True)
        self._watchdog.start()

    @property
    def alive(self) -> bool:
        return not self._killed and self._child.poll() is None

    def exchange(self, request: bytes, timeout: float, meanwhile: Work = idle) -> bytes:
        """Send the request and return the next line, which is empty or partial if the child has ended."""
        self._waiting = (self.clock.now(), timeout)
        with contextlib.suppress(OSError):  # the read below finds out that it has ended
            self._stdin.write(request)
            self._stdin.flush()
        self._waiting = (self.clock.now(), math.inf)  # our own work is not on the subject's time
        meanwhile()
        self._waiting = (self.clock.now(), timeout)
        while (line := self._stdout.readline(MAX_LINE + 1)).isspace():
            pass
        with self._lock:
            self._waiting = None
        return line

    def ending(self) -> tuple[Status, str]:
        """Why the child gave no answer."""
        if self.overrun:
            return self.overrun
        try:
            code = self._child.wait(_GRACE)
        except subprocess.TimeoutExpired:
            return "crashed", "closed its stdout"
        return "crashed", death(code)

    def stop(self) -> None:
        if self._stopped.is_set() or os.getpid() != self._owner:
            return
        self._stopped.set()
        try:
            if self._waiting is None:  # an idle child gets a moment to remove its temporary files
                with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                    self._stdin.close()
                    self._child.wait(_GRACE)
        finally:
            self._kill()
            self._child.wait()
            if self._guard:
                self._guard.kill()
                self._guard.wait()
            if self._watchdog is not threading.current_thread():  # garbage collection can run there
                self._watchdog.join()
            for stream in (self._stdin, self._stdout, self.printed.file, self._guard and self._guard.stdin):
                with contextlib.suppress(OSError):
                    if stream:
                        stream.close()

    def _watch(self) -> None:
        while not self._stopped.wait(TICK):
            now = self.clock.now()
            self.printed.trim()
            waiting = self._waiting
            if waiting is None:
                continue
            overrun = self._limit_passed(now - waiting[0], waiting[1])
            with self._lock:
                # A dead child's own children may still hold its pipe open.
                if self._waiting is waiting and (overrun or self._child.poll() is not None):
                    self.overrun = self.overrun or overrun
                    self._kill()

    def _limit_passed(self, elapsed: float, timeout: float) -> tuple[Status, str] | None:
        if elapsed > timeout:
            return "hung", f"no answer within {timeout:g} s"
        if elapsed > _SLOW and _use_more(self._family(), MEMORY_SHARE * (memory := usable_memory())):
            return "exhausted", f"used more than {MEMORY_SHARE:.0%} of the {memory / 2**30:.3g} GiB here"
        return None

    def _family(self) -> "list[psutil.Process]":
        if self._child.poll() is not None:
            return []
        import psutil

        try:
            child = psutil.Process(self._child.pid)
            return [child, *child.children(recursive=True)]
        except psutil.Error:
            return []

    def _kill(self) -> None:
        self._killed = True
        family = self._family()  # some may have left the process group, and Windows has none
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(self._child.pid, signal.SIGKILL)
        for member in family:
            with contextlib.suppress(Exception):
                member.kill()


def _use_more(family: "list[psutil.Process]", limit: float) -> bool:
    """Memory that forks share counts once. That is slow to measure, so a cheap upper bound comes first."""
    import psutil

    resident, own = [], []
    for member in family:
        with contextlib.suppress(psutil.Error):
            resident.append(member.memory_info().rss)
    if sum(resident) <= limit:
        return False
    for member in family:
        with contextlib.suppress(psutil.Error):
            memory = member.memory_full_info()
            own.append(
                getattr(memory, "pss", memory.uss)
            )  # only Linux divides shared pages among their users
    return max(*resident, sum(own)) > limit


def environment() -> dict[str, str]:
    # Threads only get in each other's way on small arrays, and a window would wait for a click.
    threads = os.environ.get("OMP_NUM_THREADS", "1").split(",")[0] or "1"
    defaults = dict.fromkeys(THREAD_VARIABLES, threads) | {"PYTHONHASHSEED": "0", "MPLBACKEND": "Agg"}
    return defaults | os.environ | {OUR_PYTHON: sys.executable}


def own_group() -> dict[str, Any]:
    """Popen's options for a child that Ctrl-C does not reach. It is ours to end, once the report is safe."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


def death(code: int) -> str:
    """An exit code in words."""
    if code < 0:
        return f"killed by {next((s.name for s in signal.Signals if s == -code), -code)}"
    if code >= _WINDOWS_FAULTS:
        return f"ended with Windows status 0x{code:X}"
    return f"exited with code {code}"


def _guard(group: int) -> subprocess.Popen[bytes] | None:
    """A shell that kills the group when our end of its stdin closes, even if we are killed outright."""
    if sys.platform == "win32" or not os.path.exists("/bin/sh"):
        return None
    return subprocess.Popen(
        ["/bin/sh", "-c", f"read line; kill -s KILL -- -{group}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
