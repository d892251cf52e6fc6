"""A finished report goes to the files that were asked for, and to the terminal."""

import os
import re
import sys
from argparse import Namespace
from time import perf_counter

from unsupcheck._files import FORMAT, REPORT, write_json, write_text
from unsupcheck._messages import UsageError, printable
from unsupcheck._report import summaries
from unsupcheck._report.text import report_text
from unsupcheck._run.results import Results

_COLORS = {
    "FAILED": 31,
    "DIFFERENT": 31,
    "NOT OK": 31,
    "INCOMPLETE": 31,
    "FRAGILE": 33,
    "WARNING": 33,
    "OK": 32,
    "FIXED": 32,
}
_WORD = re.compile(rf"^({'|'.join(_COLORS)})\b", re.MULTILINE)


def show(text: str) -> None:
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR") and sys.platform != "win32":
        text = _WORD.sub(lambda word: f"\x1b[1;{_COLORS[word[0]]}m{word[0]}\x1b[0m", text)
    print(text, flush=True)  # a report may follow on the same stream


def _write_files(report: Results, arguments: Namespace) -> None:
    for path in arguments.json or ():
        write_json(path, report.to_json(), REPORT)
    for path in arguments.junit or ():
        from unsupcheck._report.summaries import junit_xml

        write_text(path, junit_xml(report), REPORT)
    for path in getattr(arguments, "csv", None) or ():
        write_text(path, summaries.csv_text([report]), REPORT)
    for path in arguments.html or ():
        from unsupcheck._report.pages import check_page

        write_text(path, check_page(report), REPORT)
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        from unsupcheck._report.summaries import append_summary, step_summary

        append_summary(path, step_summary(report))


def deliver(report: Results, arguments: Namespace) -> int:
    """The verdicts are shown even if a file cannot be written."""
    try:
        _write_files(report, arguments)
    finally:
        if any(verdict.status != "error" for verdict in report.laws):
            show(report_text(report, verbose=bool(arguments.verbose)))
    if report.error:
        sys.stdout.flush()
        raise UsageError(report.error)
    return report.exit_code


def _write_many(reports: list[Results], table: str, arguments: Namespace) -> None:
    from unsupcheck._report import summaries

    for path in arguments.json or ():
        write_json(path, {"format": FORMAT, "reports": [report.to_json() for report in reports]}, REPORT)
    for path in arguments.junit or ():
        write_text(path, summaries.junit_xml(*reports), REPORT)
    for path in arguments.csv or ():
        write_text(path, summaries.csv_text(reports), REPORT)
    for path in arguments.html or ():
        from unsupcheck._report.pages import overview_pages

        for page in overview_pages(reports, path):
            write_text(*page, REPORT)
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        summaries.append_summary(path, summaries.table_summary(summaries.tally(reports), table))


def deliver_many(reports: list[Results], arguments: Namespace) -> int:
    for report in reports if arguments.verbose else ():
        show(f"{report_text(report)}\n" if report.laws else printable(f"error: {report.error}\n"))
    show(table := summaries.table_text(reports, perf_counter() - arguments.started))
    _write_many(reports, table, arguments)
    return summaries.exit_code(reports)
