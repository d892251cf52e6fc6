"""Ways to put many subjects through the laws."""

import multiprocessing
import resource
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from rich.console import Console
from rich.progress import track

_MOST_MEMORY = 6 * 2**30  # a mutant may allocate without end


def _limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))


def each(what: str, work: Callable[[Any], Any], items: Iterable[Any], jobs: int) -> list[Any]:
    items = list(items)
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _limit_memory) as pool:
        return list(
            track(pool.map(work, items), what, len(items), console=Console(stderr=True), transient=True)
        )


def table(*rows: Iterable[Any]) -> str:
    """Markdown, with the first row as the heading."""
    head, *body = (list(map(str, row)) for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body))


def share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / whole:.1%})" if whole else "none to count"
