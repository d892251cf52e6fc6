"""Benches at work: one in this process, or one in each of several."""

import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from unsupcheck._options import Options
from unsupcheck._runner.bench import Bench

# Applies the bench's method of that name to each item, and yields the results as they come.
Crew = Callable[[str, Iterable[Any]], Iterator[Any]]
_bench: Bench  # of a process in the pool


def _start(subject: Any, options: Options) -> None:
    global _bench
    _bench = Bench(subject, options)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what an interrupt means
    signal.signal(signal.SIGTERM, _stop)


def _stop(*_: object) -> None:
    _bench.close()
    sys.exit()


def _apply(method: str, item: Any) -> Any:
    return getattr(_bench, method)(item)


@contextmanager
def crew(subject: Any, options: Options) -> Iterator[Crew]:
    if options.jobs == 1:
        bench = Bench(subject, options)
        try:
            yield lambda method, items: map(getattr(bench, method), items)
        finally:
            bench.close()
    else:
        with multiprocessing.get_context("spawn").Pool(options.jobs, _start, (subject, options)) as pool:
            yield lambda method, items: pool.imap_unordered(partial(_apply, method), items)
