"""Work that is shared between this process and further ones.

This process is the first job, and can do everything alone. A further job takes work only once it has loaded
the subject, and hands back what it cannot finish. So it never holds up the run, and never decides a verdict
by failing to start or by running short of memory.

Not multiprocessing's pools: they run the user's script again in each process, and Ctrl-C reaches them all.
"""

import gc
import math
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from typing import IO, Any, NamedTuple

import psutil

from unsupcheck._machine import usable_cores, usable_memory
from unsupcheck._subject.process import environment, own_group

_MOST_UNASKED = 16  # beyond these, the longest task sets the time of a run
_MEMORY_SHARE = 0.4  # for the further jobs together. The first job's subject may take half
_LEAST_MEMORY = 2**29  # for each of them
_IMPORTS = 1.0  # seconds, for a job that is not forked
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


def spare_jobs() -> int:
    """How many there may be where the user did not say, this process included."""
    if "PYTEST_XDIST_WORKER" in os.environ or multiprocessing.parent_process():
        return 1  # the cores have been shared out already
    threads = environment()["OMP_NUM_THREADS"].partition(",")[0]
    cores = usable_cores() // max(1, int(threads) if threads.isdecimal() else 1)
    return max(1, min(cores, _MOST_UNASKED, 1 + int(_MEMORY_SHARE * usable_memory() / _LEAST_MEMORY)))


def can_fork() -> bool:
    """A fork copies one thread, and none of the others would ever release its locks."""
    with suppress(OSError):
        return sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1
    return False


def _send(stream: IO[bytes], message: Any) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def serve(build: Callable[[], Any] | None = None) -> None:
    """The life of a further job. Any error ends it, and the first job then meets that error itself."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with suppress(Exception), open(0, "rb") as requests, open(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # the user's laws may print
        with closing((build or pickle.load(requests))()) as worker:
            while True:
                method, arguments = pickle.load(requests)
                _send(replies, getattr(worker, method)(*arguments))


class _Job(NamedTuple):
    process: psutil.Process
    requests: IO[bytes]
    replies: IO[bytes]

    def ask(self, method: str, *arguments: Any) -> Any:
        _send(self.requests, (method, arguments))
        return pickle.load(self.replies)

    def end(self) -> None:
        with suppress(psutil.Error):
            self.process.terminate()

    def memory(self) -> int:
        with suppress(psutil.Error):
            return sum(
                one.memory_info().rss for one in (self.process, *self.process.children(recursive=True))
            )
        return 0


def _forked(build: Callable[[], Any]) -> _Job:
    (its_requests, requests), (replies, its_replies) = os.pipe(), os.pipe()
    if not (pid := os.fork()):
        try:
            gc.freeze()  # a collection would copy every page
            os.setsid()
            os.dup2(its_requests, 0)
            os.dup2(its_replies, 1)
            # A pipe that stayed open here would hide the end of the run from whoever reads it.
            os.closerange(3, 1 + max(map(int, os.listdir("/proc/self/fd"))))
            serve(build)
        finally:
            os._exit(0)
    os.close(its_requests)
    os.close(its_replies)
    return _Job(psutil.Process(pid), os.fdopen(requests, "wb"), os.fdopen(replies, "rb"))


def _spawned() -> _Job:
    command = [sys.executable, "-P", "-c", _START, *map(str, sys.path)]
    pipe = subprocess.PIPE
    process = psutil.Popen(command, stdin=pipe, stdout=pipe, env=environment(), **own_group())
    return _Job(process, process.stdin, process.stdout)


class _Work(NamedTuple):
    method: str
    item: Any
    done: Callable[[Any], None]


class Jobs:
    """`own` does the work here, and what `build` makes does it in each further job."""

    def __init__(self, own: Any, build: Callable[[], Any], count: int, *, fork: bool) -> None:
        """Forks are made at once, while there is no thread. They cost nothing until they are engaged."""
        self._own, self._build, self.count, self._fork = own, build, count, fork
        self._jobs = [_forked(build) for _ in range(count - 1)] if fork else []
        self._threads: list[threading.Thread] = []
        self._waiting, self._unfinished = deque[_Work](), 0
        self._changed, self._over = threading.Condition(), threading.Event()

    def engage(self, most: int, *, unasked: bool, load: float = 0.0, ahead: float = math.inf) -> None:
        """Start up to `most` jobs in all. `load` and `ahead` are the seconds to load the subject and to work.

        A job that the user did not ask for starts at once if its part of the work outlasts its loading.
        Otherwise it waits until the run has proved to be that long.
        """
        self.count = min(most, self.count)
        further, load = self.count - 1, load + _IMPORTS * (not self._fork)
        for number in range(1, further + 1):
            delay = number * load if unasked and ahead < (number + 1) * load else 0
            self._threads.append(threading.Thread(target=self._help, args=(number, delay), daemon=True))
        if unasked and further > 0:
            self._threads.append(threading.Thread(target=self._watch_memory, args=(further,), daemon=True))
        for thread in self._threads:
            thread.start()

    def spread(self, method: str, items: Iterable[Any], done: Callable[[Any], None]) -> None:
        """Apply the method of that name to each item. `done` gets the results as they come, one at a time."""
        with self._changed:
            self._waiting.extend(_Work(method, item, done) for item in items)
            self._unfinished = len(self._waiting)
            self._changed.notify_all()
        while work := self._take(until=lambda: not self._unfinished):
            self._finish(work, getattr(self._own, work.method)(work.item))

    def close(self) -> None:
        with self._changed:
            self._over.set()
            self._waiting.clear()
            self._changed.notify_all()
        for job in self._jobs:
            job.end()  # which frees the thread that waits for it
        self._own.close()
        for thread in self._threads:
            thread.join()
        for job in self._jobs:
            for stream in (job.requests, job.replies):
                with suppress(OSError):  # from flushing to a process that has ended
                    stream.close()
            job.process.wait()

    def _take(self, until: Callable[[], bool]) -> _Work | None:
        with self._changed:
            while not (self._waiting or until()):
                self._changed.wait(0.5)  # on Windows, Ctrl-C does not end a wait
            return self._waiting.popleft() if self._waiting else None

    def _finish(self, work: _Work, result: Any) -> None:
        with self._changed:
            self._unfinished -= 1
            self._changed.notify_all()
            work.done(result)

    def _help(self, number: int, delay: float) -> None:
        self._over.wait(delay)
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            with self._changed:
                if self._over.is_set():
                    return
                if not self._fork:
                    self._jobs.append(_spawned())
                job = self._jobs[number - 1 if self._fork else -1]
            if not self._fork:
                _send(job.requests, self._build)
            job.ask("hello")
            while work := self._take(until=self._over.is_set):
                try:
                    result = job.ask(work.method, work.item)
                except BaseException:
                    with self._changed:
                        self._waiting.appendleft(work)
                        self._changed.notify_all()
                    raise
                self._finish(work, result)

    def _watch_memory(self, further: int) -> None:
        share = _MEMORY_SHARE * usable_memory() / further
        while not self._over.wait(0.25):
            for job in list(self._jobs):
                if job.memory() > share:
                    job.end()
