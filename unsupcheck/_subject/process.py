"""A subject in a process of its own, under limits on its time and memory."""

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
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from unsupcheck._machine import usable_memory
from unsupcheck._messages import UsageError
from unsupcheck._settings import START_TIMEOUT, Source
from unsupcheck._subject import protocol, sources
from unsupcheck._subject.protocol import Call, Hello, ProtocolError, Reply, Status, Transport
from unsupcheck._subject.worker import calling, wire
from unsupcheck._subject.worker.definitions import OUR_PYTHON
from unsupcheck._subject.worker.wire import MAX_LINE, NEXT_CALL

if TYPE_CHECKING:
    import psutil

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
        """What the latest call printed."""
        with self._lock:
            return (self._trimmed + self._end()).rpartition(NEXT_CALL)[2].decode(errors="replace")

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


MEMORY_SHARE = 0.5
_SLOW = 0.2
_GRACE = 0.5
_CENSUS = 0.5  # seconds between searches for a child's own children, which read every process's entry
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
        self._census: tuple[float, list[psutil.Process]] = (-math.inf, [])  # when, and who was found
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._watchdog = threading.Thread(target=self._watch, name="unsupcheck watchdog", daemon=True)

    @property
    def alive(self) -> bool:
        return not self._killed and self._child.poll() is None

    def send(self, request: bytes, timeout: float) -> None:
        """From now until `rest`, the child's memory is watched. Its time runs only while we wait for it."""
        self._waiting = (self.clock.now(), timeout)
        with contextlib.suppress(OSError):  # the next read finds out that it has ended
            self._stdin.write(request)
            self._stdin.flush()
        self._waiting = (self.clock.now(), math.inf)

    def receive(self, timeout: float) -> tuple[bytes, float]:
        """The next line, which is empty or partial if the child has ended, and the seconds it took."""
        if not self._watchdog.ident:  # at the handshake and no sooner, since a thread rules out forking
            self._watchdog.start()
        self._waiting = (start := self.clock.now(), timeout)
        while (line := self._stdout.readline(MAX_LINE + 1)).isspace():
            pass
        with self._lock:
            self._waiting = (end := self.clock.now(), math.inf)
        return line, end - start

    def rest(self) -> None:
        """The child owes no more lines."""
        with self._lock:
            self._waiting = None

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
            # Garbage collection can run this in the watchdog.
            if self._watchdog.ident and self._watchdog is not threading.current_thread():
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
        if elapsed > _SLOW and _use_more(self._recent_family(), MEMORY_SHARE * (memory := usable_memory())):
            return "exhausted", f"used more than {MEMORY_SHARE:.0%} of the {memory / 2**30:.3g} GiB here"
        return None

    def _recent_family(self) -> "list[psutil.Process]":
        if (now := self.clock.now()) > self._census[0] + _CENSUS:
            self._census = now, self._family()
        return self._census[1]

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
            # Only Linux divides shared pages among their users.
            own.append(getattr(memory, "pss", memory.uss))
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


_BATCH_SECONDS = 0.1  # of the subject's work, which is the most that an unwanted batch should waste
_BATCH_CALLS = 32
_BATCH_BYTES = 2**20
_DUMP = re.compile("Fatal Python error: |Windows fatal exception: ")
_IF_SILENT = ". A worker speaks first, and must flush each line. If it is only slow, raise --start-timeout"


def connect(source: Source, start_timeout: float = START_TIMEOUT) -> Transport:
    """Start a worker for the source. It loads the subject while the caller goes on."""
    return Remote(source, start_timeout)


class Remote(Transport):
    """Expected calls go out in batches, one batch at a time, so that neither side blocks the other's pipe.

    A batch ends with its first call that does not return. The rest go out again, to a new worker if need be.
    """

    _hello: Hello | None  # read when it is first needed

    def __init__(self, source: Source, start_timeout: float) -> None:
        self._source, self._start_timeout = source, start_timeout
        self._command = sources.command_for(source)
        self._cwd = Path.cwd()
        self._expected: deque[Call] = deque()
        self._owed: deque[int] = deque()  # the ids of the first of them, which the worker has been sent
        self._pace = _BATCH_SECONDS  # of a recent call
        self._start()

    @property
    def hello(self) -> Hello:
        if self._hello is None:
            try:
                self._hello = self._shake_hands()
            except BaseException as error:
                raise self._abandon(error, "The worker") from None
        return self._hello

    @property
    def batch_size(self) -> int:
        fitting = int(_BATCH_SECONDS / max(self._pace, _BATCH_SECONDS / _BATCH_CALLS))
        return max(fitting, 1) if self._batches else 1

    def call(self, function: str, arguments: dict[str, Any], *, seed: int, timeout: float) -> Reply:
        call = Call(function, arguments, seed)
        if not (self._expected and _same(self._expected[0], call)):
            self.forget()
            self._expected.append(call)
        if not self._owed and not self._process.alive:
            self._stop()
            self._start()
        _ = self.hello  # a new worker speaks first
        try:
            if not self._owed:
                self._send(timeout)
            reply = self._receive(timeout)
            if reply.status == "ok":
                self._send_ahead(timeout)
        except BaseException as error:
            raise self._abandon(error, f"In a call of {function}, the worker") from None
        return reply

    def expect(self, calls: Iterable[Call], *, timeout: float) -> None:
        if not self._expected:
            self._expected.extend(calls)
            self._send_ahead(timeout)

    def forget(self) -> None:
        try:
            while self._owed:
                self._receive(_GRACE)  # a worker that takes longer is replaced
        except BaseException as error:
            raise self._abandon(error, "The worker") from None
        self._expected.clear()

    def restart(self) -> None:
        self.close()

    def close(self) -> None:
        self._expected.clear()
        self._owed.clear()
        self._stop()

    def _start(self) -> None:
        try:
            self._process = Process(self._command, self._cwd)
        except OSError as error:
            raise UsageError(f"cannot start {self._command[0]}: {error.strerror}") from None
        self._stop = weakref.finalize(self, self._process.stop)  # also runs at exit
        self._calls = 0
        self._hello = None
        self._binary = self._batches = False

    def _shake_hands(self) -> Hello:
        line, _ = self._process.receive(self._start_timeout)
        self._process.rest()
        if not line:
            status, reason = self._process.ending()
            advice = _IF_SILENT if status == "hung" else ""
            raise ProtocolError(f"gave no handshake: {reason}{advice}")
        message = protocol.parse_line(line)
        protocol.check_version(message)
        if "error" in message:
            raise sources.cannot_load(self._source, message)
        self._binary, self._batches = message.get("base64") is True, message.get("batches") is True
        return protocol.parse_hello(message)

    def _send_ahead(self, timeout: float) -> None:
        if self._expected and not self._owed and self._hello and self._process.alive:
            self._send(timeout)

    def _send(self, timeout: float) -> None:
        lines, size = [], 0
        for function, arguments, seed in islice(self._expected, self.batch_size):
            self._calls += 1
            request = {"id": self._calls, "function": function, "arguments": arguments, "seed": seed % 2**31}
            lines.append(wire.to_line(request, binary=self._binary))
            if (size := size + len(lines[-1])) > _BATCH_BYTES:
                break
        self._owed.extend(range(self._calls - len(lines) + 1, self._calls + 1))
        self._process.printed.clear()
        self._process.send(wire.as_batch(lines), timeout)

    def _receive(self, timeout: float) -> Reply:
        process = self._process
        line, seconds = process.receive(timeout)
        self._expected.popleft()
        request_id = self._owed.popleft()
        if not self._owed:
            process.rest()
        # The worker is ahead of us, so it may have run out of memory in a later call than this one.
        later = self._owed and line.endswith(b"\n") and process.overrun and process.overrun[0] == "exhausted"
        if line and (later or not process.overrun):
            reply = protocol.parse_reply(protocol.parse_line(line), request_id, seconds)
            self._pace = max(reply.seconds, self._pace / 2)
            if reply.status == "ok":
                return reply
            self._pace = max(self._pace, _BATCH_SECONDS / 2)  # the rest was sent in vain, so send fewer
            self._owed.clear()
            process.rest()
            return replace(reply, stderr=tail(process.printed.read()))
        process.rest()
        status, message = process.ending()
        stderr, where = _split_crash_dump(process.printed.read())
        self._owed.clear()
        self._stop()
        return Reply(status, message=message, where=where, stderr=stderr, seconds=seconds)

    def _abandon(self, error: BaseException, who: str) -> BaseException:
        """Stop the worker, whose next line can no longer be trusted, and return the error to raise."""
        if isinstance(error, ProtocolError):
            stderr = "\n".join(filter(None, _split_crash_dump(self._process.printed.read())))
            ending = f"\nThe end of its stderr:\n{stderr}" if stderr else ""
            error = UsageError(f"cannot use {sources.name_of(self._source)}. {who} {error}{ending}")
        self.close()
        return error


def _same(one: Any, other: Any) -> bool:
    """Whether two calls, or two of their parts, would be sent alike."""
    if one is other:
        return True
    if type(one) is not type(other):
        return False
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(_same(one[name], other[name]) for name in one)
    if isinstance(one, tuple | list):
        return len(one) == len(other) and all(map(_same, one, other))
    if isinstance(one, np.ndarray):
        alike = (one.dtype, one.shape, one.flags.fnc) == (other.dtype, other.shape, other.flags.fnc)
        return alike and one.tobytes() == other.tobytes()
    return bool(one == other)


def _split_crash_dump(stderr: str) -> tuple[str, str]:
    """What the subject printed, and its last frames if Python's fault handler dumped them."""
    printed, *dumps = _DUMP.split(stderr)
    dump = dumps[-1] if dumps else ""  # Windows also dumps the faults that a library goes on to handle
    frames = [line.strip() for line in dump.splitlines() if line.startswith('  File "')]
    theirs = [frame for frame in frames if not calling.is_ours(frame.removeprefix('File "'))]
    return tail(printed), "\n".join(reversed(theirs[: calling.FRAMES_SHOWN]))
