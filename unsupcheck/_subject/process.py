"""A subject in a process of its own."""

import contextlib
import io
import math
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unsupcheck._messages import UsageError
from unsupcheck._settings import START_TIMEOUT, Source, usable_memory
from unsupcheck._subject import protocol, sources
from unsupcheck._subject.protocol import Hello, ProtocolError, Reply, Status, Transport, Work, idle
from unsupcheck._subject.worker import calling, wire
from unsupcheck._subject.worker.definitions import OUR_PYTHON
from unsupcheck._subject.worker.wire import MAX_LINE

# ---- The clock for time limits.

TICK = 0.05  # how often it should be read
_LONGEST_GAP = 0.5


class Clock:
    """It stands still while this process is suspended, as by Ctrl-Z.

    A suspension shows as a long gap between two readings, in which we used no processor time.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()  # a signal handler may interrupt a reading
        self._wall, self._busy, self._seconds = time.perf_counter(), time.process_time(), 0.0

    def now(self) -> float:
        with self._lock:
            wall, busy = time.perf_counter(), time.process_time()
            self._seconds += min(wall - self._wall, _LONGEST_GAP + busy - self._busy)
            self._wall, self._busy = wall, busy
            return self._seconds


# ---- What a subject prints, kept only as far as a report can use it.

_KEPT_CHARACTERS = 2000
_KEPT_LINES = 20
_FILE_LIMIT = 2**20


def tail(text: str) -> str:
    return "\n".join(text.rstrip()[-_KEPT_CHARACTERS:].splitlines()[-_KEPT_LINES:])


class PrintedFile:
    """A worker's stderr. Unlike a pipe, a file never blocks its writer and needs no reading thread."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._lock = threading.Lock()
        self._trimmed = b""

    def clear(self) -> None:
        self._trimmed = b""
        if self._size():
            with self._lock:
                self._empty()

    def trim(self) -> None:
        if self._size() > _FILE_LIMIT:
            with self._lock:
                self._trimmed = self._end()
                self._empty()

    def read(self) -> str:
        with self._lock:
            return (self._trimmed + self._end()).decode(errors="replace")

    def _size(self) -> int:
        return self.file.seek(0, os.SEEK_END)

    def _end(self) -> bytes:
        length = 16 * _KEPT_CHARACTERS  # a crash adds a long dump after the subject's last words
        self.file.seek(max(0, self._size() - length))
        return self.file.read(length)

    def _empty(self) -> None:
        self.file.seek(0)
        self.file.truncate()


class PrintedText(io.StringIO):
    """Stands in for stdout and stderr in this process."""

    def write(self, text: str) -> int:
        if self.tell() > _FILE_LIMIT:
            end = self.getvalue()[-_KEPT_CHARACTERS:]
            self.seek(0)
            self.truncate()
            super().write(end)
        return super().write(text)


# ---- A child process that answers in lines, under limits on its time and memory.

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


# ---- The transport to a living worker process.

_DUMP = re.compile("Fatal Python error: |Windows fatal exception: ")
_IF_SILENT = ". A worker speaks first, and must flush each line. If it is only slow, raise --start-timeout"


def connect(source: Source, start_timeout: float = START_TIMEOUT) -> Transport:
    """Start a worker for the source. It loads the subject while the caller goes on."""
    return Remote(source, start_timeout)


class Remote(Transport):
    _hello: Hello | None  # read when it is first needed

    def __init__(self, source: Source, start_timeout: float) -> None:
        self._source, self._start_timeout = source, start_timeout
        self._command = sources.command_for(source)
        self._cwd = Path.cwd()
        self._start()

    @property
    def hello(self) -> Hello:
        if self._hello is None:
            try:
                self._hello = self._shake_hands()
            except BaseException as error:
                raise self._abandon(error, "The worker") from None
        return self._hello

    def call(
        self, function: str, arguments: dict[str, Any], *, seed: int, timeout: float, meanwhile: Work = idle
    ) -> Reply:
        if not self._process.alive:
            self.close()
            self._start()
        _ = self.hello  # a new worker speaks first
        self._calls += 1
        request = {"id": self._calls, "function": function, "arguments": arguments, "seed": seed % 2**31}
        try:
            return self._exchange(wire.to_line(request, binary=self._binary), timeout, meanwhile)
        except BaseException as error:
            raise self._abandon(error, f"In a call of {function}, the worker") from None

    def restart(self) -> None:
        self.close()

    def close(self) -> None:
        self._stop()

    def _start(self) -> None:
        try:
            self._process = Process(self._command, self._cwd)
        except OSError as error:
            raise UsageError(f"cannot start {self._command[0]}: {error.strerror}") from None
        self._stop = weakref.finalize(self, self._process.stop)  # also runs at exit
        self._calls = 0
        self._hello = None

    def _shake_hands(self) -> Hello:
        line = self._process.exchange(b"", self._start_timeout)
        if not line:
            status, reason = self._process.ending()
            advice = _IF_SILENT if status == "hung" else ""
            raise ProtocolError(f"gave no handshake: {reason}{advice}")
        message = protocol.parse_line(line)
        protocol.check_version(message)
        if "error" in message:
            raise sources.cannot_load(self._source, message)
        self._binary = message.get("base64") is True
        return protocol.parse_hello(message)

    def _exchange(self, request: bytes, timeout: float, meanwhile: Work) -> Reply:
        process = self._process
        process.printed.clear()
        start = process.clock.now()
        line = process.exchange(request, timeout, meanwhile)
        seconds = process.clock.now() - start
        if line and not process.overrun:
            reply = protocol.parse_reply(protocol.parse_line(line), self._calls, seconds)
            return reply if reply.status == "ok" else replace(reply, stderr=tail(process.printed.read()))
        status, message = process.ending()
        stderr, where = _split_crash_dump(process.printed.read())
        self.close()
        return Reply(status, message=message, where=where, stderr=stderr, seconds=seconds)

    def _abandon(self, error: BaseException, who: str) -> BaseException:
        """Stop the worker, whose next line can no longer be trusted, and return the error to raise."""
        if isinstance(error, ProtocolError):
            stderr = "\n".join(filter(None, _split_crash_dump(self._process.printed.read())))
            ending = f"\nThe end of its stderr:\n{stderr}" if stderr else ""
            error = UsageError(f"cannot use {sources.name_of(self._source)}. {who} {error}{ending}")
        self.close()
        return error


def _split_crash_dump(stderr: str) -> tuple[str, str]:
    """What the subject printed, and its last frames if Python's fault handler dumped them."""
    printed, *dumps = _DUMP.split(stderr)
    dump = dumps[-1] if dumps else ""  # Windows also dumps the faults that a library goes on to handle
    frames = [line.strip() for line in dump.splitlines() if line.startswith('  File "')]
    theirs = [frame for frame in frames if not calling.is_ours(frame.removeprefix('File "'))]
    return tail(printed), "\n".join(reversed(theirs[: calling.FRAMES_SHOWN]))
