"""A report of `check` or `audit` as one self-contained page: the verdicts, then each root cause once."""

from typing import NamedTuple

from unsupcheck._report import Report
from unsupcheck._reports import text
from unsupcheck._reports.causes import Cause, causes
from unsupcheck._reports.counterexample_plot import BY_STEP, counterexample_chart
from unsupcheck._reports.failure import failure_text
from unsupcheck._reports.page import Chart, render
from unsupcheck._runner.verdict import STATUSES, Verdict


class Failure(NamedTuple):
    verdict: Verdict
    chart: Chart
    text: str
    trace: Chart | None  # where the same cause also sends J or the likelihood the wrong way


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
    body = failure_text(first, rest).partition("\n")[2]  # the page has its own title
    traced = next(filter(_is_trace, cause), first)
    return Failure(first, _chart(first), body, None if traced is first else _chart(traced))


def _is_trace(verdict: Verdict) -> bool:
    return bool(verdict.breach and any(e.what.endswith(BY_STEP) for e in verdict.breach.evidence[:1]))


def _chart(verdict: Verdict) -> Chart:
    assert verdict.breach
    values = verdict.counterexample or verdict.breach.case.values
    return counterexample_chart(verdict.id, values, next(iter(verdict.breach.evidence), None))
