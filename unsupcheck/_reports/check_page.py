"""A report of `check` or `audit` as one self-contained page: the verdicts, then each root cause once."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from unsupcheck._model.causes import Cause, causes
from unsupcheck._model.files import is_stream, page_beside
from unsupcheck._model.results import Results
from unsupcheck._model.verdict import STATUSES, Verdict
from unsupcheck._reports import text
from unsupcheck._reports.counterexample_plot import counterexample_chart
from unsupcheck._reports.failure import failure_text
from unsupcheck._reports.overview import conclusion, row_of
from unsupcheck._reports.page import Chart, render
from unsupcheck.properties.catalogue import FUNCTIONS
from unsupcheck.properties.fields import Trace


class Section(NamedTuple):
    verdict: Verdict
    chart: Chart
    text: str
    trace: Chart | None  # where the same cause also sends J or the likelihood the wrong way


def check_page(report: Results) -> str:
    found = [cause for status in ("failed", "fragile", "known") for cause in causes(report.laws, status)]
    return render(
        "check.html",
        report=report,
        text=text,
        statuses=STATUSES,
        failures=[_section(cause) for cause in found],
        cause_of={verdict.title: number for number, cause in enumerate(found, 1) for verdict in cause},
    )


def notebook_view(report: Results) -> str:
    found = [cause for status in ("failed", "fragile", "known") for cause in causes(report.laws, status)]
    failures = [failure_text(first, rest) for first, *rest in found]
    return render("notebook.html", report=report, text=text, failures=failures)


def overview_pages(reports: Sequence[Results], path: Path) -> Iterator[tuple[Path, str]]:
    """The table, and in a folder beside it the page of each report."""
    pages = [page_beside(path, report.subject) for report in reports]
    links = [page.relative_to(path.parent).as_posix() for page in pages]
    if not is_stream(path):  # which has no place beside it
        yield from zip(pages, map(check_page, reports))
    yield (
        path,
        render("overview.html", conclusion=conclusion(reports), rows=list(zip(map(row_of, reports), links))),
    )


def _section(cause: Cause) -> Section:
    first, *rest = cause
    body = failure_text(first, rest).partition("\n")[2]  # the page has its own title
    traced = next(filter(_is_trace, cause), first)
    return Section(first, _chart(first), body, None if traced is first else _chart(traced))


def _is_trace(verdict: Verdict) -> bool:
    shown = verdict.failure.evidence[:1] if verdict.failure else ()
    return any(isinstance(FUNCTIONS[verdict.function].field_of(evidence), Trace) for evidence in shown)


def _chart(verdict: Verdict) -> Chart:
    assert verdict.failure
    values = verdict.counterexample or verdict.failure.case.values
    return counterexample_chart(verdict.id, values, next(iter(verdict.failure.evidence), None))
