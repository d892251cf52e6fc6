"""A report of `check` or `audit` as one self-contained page: the verdicts, then each root cause once."""

from typing import NamedTuple

from unsupcheck._report import Report
from unsupcheck._reports import text
from unsupcheck._reports.causes import Cause, causes
from unsupcheck._reports.counterexample_plot import counterexample_chart
from unsupcheck._reports.failure import failure_text
from unsupcheck._reports.page import Chart, render
from unsupcheck._runner.verdict import STATUSES, Verdict


class Failure(NamedTuple):
    verdict: Verdict
    chart: Chart
    text: str


def check_page(report: Report) -> str:
    found = [cause for status in ("failed", "fragile", "known") for cause in causes(report.laws, status)]
    return render(
        "check.html",
        report=report,
        text=text,
        statuses=STATUSES,
        failures=[_failure(cause) for cause in found],
        cause_of={verdict.title: number for number, cause in enumerate(found, 1) for verdict in cause},
    )


def _failure(cause: Cause) -> Failure:
    first, *rest = cause
    assert first.breach
    values = first.counterexample or first.breach.case.values
    chart = counterexample_chart(first.id, values, next(iter(first.breach.evidence), None))
    return Failure(first, chart, failure_text(first, rest).partition("\n")[2])  # the page has its own title
