"""Progress on stderr: a bar on a terminal, and a plain line now and then elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from unsupcheck._messages import printable

Advance = Callable[[str, int, int], None]  # what is being done, how much of it is, and of how much
_PAUSE = 5.0  # seconds between plain lines


def _plain() -> Advance:
    due = 0.0

    def advance(description: str, done: int, total: int) -> None:
        nonlocal due
        if done and monotonic() >= due:
            due = monotonic() + _PAUSE
            print(f"[{done:,}/{total:,}] {printable(description)}", file=sys.stderr, flush=True)

    return advance


@contextmanager
def progress() -> Iterator[Advance]:
    if not sys.stderr.isatty():
        yield _plain()
        return
    from rich import progress as bars
    from rich.console import Console

    label = bars.TextColumn("{task.description}", markup=False)
    columns = bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn(), label
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda text, done, total: bar.update(
            task, description=printable(text), completed=done, total=total
        )
