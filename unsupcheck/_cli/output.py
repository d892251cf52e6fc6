"""Progress goes to stderr. A finished report goes to the terminal, and to the files that were asked for."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic, perf_counter

from unsupcheck._files import FORMAT, REPORT, write_json, write_text
from unsupcheck._messages import UsageError, printable
from unsupcheck._report import summaries
from unsupcheck._report.text import report_text
from unsupcheck._run.results import Results
from unsupcheck._settings import Reports, Settings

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


_PAUSE = 5.0  # seconds between plain lines of progress


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal, and a plain line now and then elsewhere."""
    due = 0.0

    def line(description: str, done: int, total: int) -> None:
        nonlocal due
        if done and monotonic() >= due:
            due = monotonic() + _PAUSE
            print(f"[{done:,}/{total:,}] {printable(description)}", file=sys.stderr, flush=True)

    if not sys.stderr.isatty():
        yield line
        return
    from rich import progress as bars
    from rich.console import Console

    label = bars.TextColumn("{task.description}", markup=False)
    columns = bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn(), label
    bar = bars.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4)
    task = bar.add_task("starting", total=None)

    def advance(description: str, done: int, total: int) -> None:
        bar.update(task, description=printable(description), completed=done, total=total)
        bar.start()  # no sooner, since its thread would keep the jobs from being forked

    try:
        yield advance
    finally:
        bar.stop()


def show(text: str) -> None:
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR") and sys.platform != "win32":
        text = _WORD.sub(lambda word: f"\x1b[1;{_COLORS[word[0]]}m{word[0]}\x1b[0m", text)
    print(text, flush=True)  # a report may follow on the same stream


def _write(reports: list[Results], wanted: Reports, table: str | None = None) -> None:
    """`table` is the text for many subjects."""
    for path in wanted.json:
        documents = [report.to_json() for report in reports]
        write_json(path, {"format": FORMAT, "reports": documents} if table else documents[0], REPORT)
    for path in wanted.junit:
        write_text(path, summaries.junit_xml(*reports), REPORT)
    for path in wanted.csv:
        write_text(path, summaries.csv_text(reports), REPORT)
    for path in wanted.html:
        from unsupcheck._report.pages import check_page, overview_pages

        for page in overview_pages(reports, path) if table else [(path, check_page(reports[0]))]:
            write_text(*page, REPORT)
    for report in reports if os.environ.get("GITHUB_ACTIONS") else ():
        for command in summaries.annotations(report):
            print(command, file=sys.stderr, flush=True)  # a report may be meant for stdout
    if file := os.environ.get("GITHUB_STEP_SUMMARY"):
        if table:
            summaries.append_summary(file, summaries.table_summary(summaries.tally(reports), table))
        else:
            summaries.append_summary(file, summaries.step_summary(reports[0]))


def deliver(report: Results, wanted: Reports) -> int:
    """The verdicts are shown even if a file cannot be written."""
    try:
        _write([report], wanted)
    finally:
        if any(verdict.status != "error" for verdict in report.laws):
            show(report_text(report, verbose=wanted.verbose))
    if report.error:
        sys.stdout.flush()
        raise UsageError(report.error)
    return report.exit_code


def deliver_many(reports: list[Results], settings: Settings) -> int:
    shown = [report for report in reports if settings.verbose or (settings.listed and not report.ok)]
    table = summaries.table_text(reports, perf_counter() - settings.started)
    show(table := "\n\n".join([*map(summaries.one_of_many, shown), table]))
    _write(reports, settings, table)
    return summaries.exit_code(reports)
