"""Engines at work: one in this process, or one in each of several.

Not multiprocessing's pools: they run the user's script again in each process, and Ctrl-C reaches them all.
"""

import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from queue import SimpleQueue
from typing import IO, Any

from unsupcheck._engine.engine import Engine
from unsupcheck._model.errors import UsageError
from unsupcheck._transport.process import environment, own_group

# Applies the method of that name to each item, and yields the results as they come.
Spread = Callable[[str, Iterable[Any]], Iterator[Any]]
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


def _send(stream: IO[bytes], message: Any) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def serve() -> None:
    """The life of one parallel job. Both ends of its pipes are ours: the subject has its own process."""
    requests, replies, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with suppress(EOFError, BrokenPipeError), closing(pickle.load(requests)()) as worker:
        while True:
            method, item = pickle.load(requests)
            try:
                reply = getattr(worker, method)(item)
            except UsageError as error:
                reply = error
            except Exception:
                reply = RuntimeError(traceback.format_exc())
            _send(replies, reply)


class _Job:
    def __init__(self, build: Callable[[], Any]) -> None:
        self._unsent = [build]  # a large table would block until the process is up
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment(),
            **own_group(),
        )

    def ask(self, method: str, item: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        messages, self._unsent = [*self._unsent, (method, item)], []
        try:
            for message in messages:
                _send(self.process.stdin, message)
            reply = pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise UsageError(f"one of the parallel jobs ended with code {self.process.wait()}") from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self) -> None:
        with suppress(OSError):  # from flushing to a process that has ended
            self.process.__exit__(None, None, None)


@contextmanager
def processes(build: Callable[[], Any], count: int) -> Iterator[Spread]:
    """Each process works with what `build` makes there."""
    idle: SimpleQueue[_Job] = SimpleQueue()

    def apply(method: str, item: Any) -> Any:
        job = idle.get()
        try:
            return job.ask(method, item)
        finally:
            idle.put(job)

    def spread(method: str, items: Iterable[Any]) -> Iterator[Any]:
        return (done.result() for done in as_completed([threads.submit(apply, method, i) for i in items]))

    # In reverse: ending the processes frees the threads that wait for them, and then their pipes can close.
    with ExitStack() as pipes, ThreadPoolExecutor(count) as threads, ExitStack() as running:
        for _ in range(count):
            job = pipes.enter_context(closing(_Job(build)))
            running.callback(job.process.terminate)
            idle.put(job)
        yield spread


@contextmanager
def engines(engine: Engine, subject: Any) -> Iterator[Spread]:
    """This engine for one job, or else a process with an engine of its own for each."""
    if engine.options.jobs == 1:
        with closing(engine):
            yield lambda method, items: map(getattr(engine, method), items)
    else:
        with processes(partial(Engine, subject, engine.options, engine.end), engine.options.jobs) as spread:
            yield spread
