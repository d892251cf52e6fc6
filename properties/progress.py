"""Rows in blocks, so that memory stays flat and whoever waits on a large table can see progress."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar

watcher: ContextVar[Callable[[int, int], None] | None] = ContextVar("watcher", default=None)


def blocks(rows: int, size: int) -> Iterator[slice]:
    report = watcher.get()
    for start in range(0, rows, size):
        yield slice(start, min(start + size, rows))
        if report:
            report(min(start + size, rows), rows)
