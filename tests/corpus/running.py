"""Ways to put a subject or a planted fault through the laws."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir, closing, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import unsupcheck
from unsupcheck._run.engine import Engine, verdicts
from unsupcheck._run.results import causes
from unsupcheck._run.search import Search
from unsupcheck._run.verdict import Failure
from unsupcheck._settings import Options
from unsupcheck.properties.law import by_experiment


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


def catch(fault, wanted, **options):
    subject = module_from(fault.source())
    return first_catch(subject, wanted, timeout=fault.timeout, generated_only=True, **options)


def wanted_of(law):
    return "failed" if law.endswith(".valid-outputs") else "a wrong value"


class Seen(NamedTuple):
    status: str | None
    laws: list[str]
    hints: set[str]
    rows: int | None  # of the counterexample that the report leads with, unless a statistical law's
    whole_numbers: bool


def seen(fault, **settings):
    report = report_on(fault.source(), timeout=fault.timeout, **settings)
    status = next((status for status in ("failed", "fragile") if status in report.counts), None)
    broken = [verdict for verdict in report.laws if verdict.status == status]
    X = causes(report.laws, status)[0][0].counterexample["X"] if status else None
    small = X is not None and X.ndim == 2
    hints = {verdict.mistake for verdict in broken if verdict.mistake}
    return Seen(
        status, [v.title for v in broken], hints, len(X) if small else None, small and not (X % 1).any()
    )


CUTS = {
    "kmeans": ("X, k", '{"labels": whole["labels"]}'),
    "kmeans_plus_plus": ("X, k", "whole"),
    "silhouette": ("X, labels", "whole.mean()"),
    "calinski_harabasz": ("X, labels", "whole"),
    "davies_bouldin": ("X, labels", "whole"),
    "linkage": ("X, method, k", '{"labels": whole["labels"]}'),
    "gmm": ("X, k", '{"labels": whole["labels"]}'),
    "factor_analysis": ("X, k", '{"scores": whole["scores"]}'),
    "pca": ("X, k", '{"scores": whole["scores"]}'),
    "truncated_svd": ("X, k", '{"scores": whole["scores"]}'),
    "standardized_pca": ("X, k", '{"scores": whole["scores"]}'),
    "ica": ("X, k", '{"sources": whole["sources"]}'),
}


def cut_down(function, source):
    arguments, result = CUTS[function]
    wrapper = f"def {function}({arguments}):\n    whole = _whole({arguments})\n    return {result}\n"
    return module_from(f"{source}\n_whole = {function}\n{wrapper}")
