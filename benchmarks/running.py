"""Ways to put many subjects through the laws."""

import multiprocessing
import resource
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, closing, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from rich.console import Console
from rich.progress import track

import unsupcheck
from unsupcheck._run.driver import Engine, verdicts
from unsupcheck._run.search import Search
from unsupcheck._run.verdict import Failure
from unsupcheck._settings import Options
from unsupcheck.properties.law import by_experiment

ROOT = Path(__file__).parent.parent
_MOST_MEMORY = 6 * 2**30  # a mutant may allocate without end


def module_from(source: str) -> ModuleType:
    module = ModuleType("subject")
    exec(compile(source, "subject.py", "exec"), vars(module))
    return module


@contextmanager
def elsewhere() -> Iterator[None]:
    """In an empty folder, where no earlier run has left its cases."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield


def report_on(source: str, **settings: Any) -> unsupcheck.Report:
    """The whole check of a subject file, through a worker, as a user runs it."""
    with elsewhere():
        Path("subject.py").write_text(source, encoding="utf-8")
        return unsupcheck.check("subject.py", **settings)


# Which failures count as a catch, by the verdict that a fault deserves.
COUNTS: dict[str, Callable[[Failure], bool]] = {
    "failed": lambda failure: not failure.fragile,
    "fragile": lambda failure: True,
    "a wrong value": lambda failure: bool(failure.evidence),  # not a crash, which any law would report
}


def first_catch(
    subject: Any, wanted: str = "failed", *, lead: str | None = None, **options: Any
) -> str | None:
    """The first law with a failure of the wanted sort. `lead` is tried first.

    These are the check's own cases, but nothing is shrunk and the run ends at once.
    """
    with closing(Engine(subject, Options(**options))) as engine:
        search = Search(engine.options, until=COUNTS[wanted])
        for only in [(lead,)] * bool(lead) + [engine.options.only]:
            for variant in engine.variants():
                selected = variant.laws(engine.laws.values(), only)
                probed = selected and engine.subject(variant)
                for laws in by_experiment(selected):
                    for verdict in verdicts(probed, laws, search):
                        if verdict.failure and (probed.probed.fatal or COUNTS[wanted](verdict.failure)):
                            return verdict.title
    return None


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
