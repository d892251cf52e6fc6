"""Reports in brief: as JUnit XML, for GitHub Actions, and as a table of many subjects."""

import csv
import io
import os
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree as ET

from unsupcheck._messages import CONCLUSIONS, UsageError, printable, relative
from unsupcheck._report.failure import failure_text, fragility, place_lines, replay_command, summary
from unsupcheck._report.text import conclusion, report_text
from unsupcheck._run.results import GRADES, Results, counted
from unsupcheck._run.verdict import Place, Verdict

# JUnit XML, with only the elements that GitHub, GitLab and Jenkins all read

_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def _case(group: str, name: str, outcome: str | None = None, message: str = "", text: str = "") -> ET.Element:
    case = ET.Element("testcase", classname=printable(group), name=printable(name), time="0")
    if outcome:
        ET.SubElement(case, outcome, message=printable(message)).text = printable(text or message)
    return case


def _law(report: Results, verdict: Verdict) -> ET.Element:
    """JUnit has no word for fragile, known or undecided. They are skips, so that none reads as a pass."""
    outcome = {"passed": None, "error": "error"}.get(verdict.status, "skipped")
    if verdict.fails(report.options):
        outcome = "failure"
    reason = fragility(verdict) if verdict.status == "fragile" else verdict.reason
    message = f"{verdict.status}: {reason or verdict.hint or verdict.statement}"
    text = failure_text(verdict) if verdict.failure else ""
    return _case(f"unsupcheck.{verdict.function}", verdict.title, outcome, message, text)


def _cases(report: Results) -> Iterator[ET.Element]:
    yield from (_law(report, verdict) for verdict in report.laws)
    for key, gaps in report.gaps.items():
        outcome = "failure" if key in report.failing_gaps else "skipped"
        yield _case("unsupcheck", f"gaps[{key}]", outcome, f"gap: {gaps[0]}", "\n".join(gaps))
    if report.regressions:
        yield _case("unsupcheck", "baseline", "failure", report.regressions[0], "\n".join(report.regressions))
    if report.exit_code == 2:
        yield _case("unsupcheck", "run", "error", report.error or "the run did not finish")


def junit_xml(*reports: Results) -> str:
    root = ET.Element("testsuites", name="unsupcheck")
    for report in reports:
        suite = ET.SubElement(root, "testsuite", name=printable(report.subject or "unsupcheck"))
        suite.extend(list(_cases(report)))
        for case in suite if report.options.among_many else ():  # some readers merge cases of the same name
            case.set("classname", f"{suite.get('name')}.{case.get('classname')}")
        totals = {name: str(len(suite.findall(f"testcase/{tag}"))) for name, tag in _COUNTS.items()}
        suite.attrib |= {"tests": str(len(suite)), **totals, "time": f"{report.total_seconds:.3f}"}
    ET.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ET.tostring(root, encoding="unicode")}\n'


# The summary of a GitHub Actions step. What a subject wrote appears only in a code block

_MOST_CHARACTERS = 60_000  # GitHub drops a step's whole summary above 1 MiB


def _fenced(text: str) -> str:
    if len(text) > _MOST_CHARACTERS:
        text = f"{text[:_MOST_CHARACTERS]}\n... The step's log has the rest."
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}"


def _table(report: Results) -> str:
    statuses = list(report.counts)
    rows = [["Function", *statuses], ["---", *("--:" for _ in statuses)]]
    for function, verdicts in groupby(report.laws, lambda verdict: verdict.function):
        counts = counted(list(verdicts))
        rows.append([f"`{function}`", *(str(counts.get(status, "")) for status in statuses)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def step_summary(report: Results) -> str:
    blocks = [f"### unsupcheck {conclusion(report)}"]
    if report.error:
        blocks.append(_fenced(printable(f"error: {report.error}")))
    if report.laws:
        details = f"<details{'' if report.ok else ' open'}><summary>Report</summary>"
        blocks += [_table(report), details, _fenced(report_text(report)), "</details>"]
    return "\n\n".join(blocks)


def _escaped(text: str, special: str) -> str:
    return re.sub(f"[%\n{special}]", lambda found: f"%{ord(found[0]):02X}", printable(text))


def annotations(report: Results) -> Iterator[str]:
    """The commands that make GitHub show each cause at its line. It knows no lines in a notebook."""
    for first, *_ in report.causes:
        if place := first.explanation.source:
            file = relative(Path(place.file), Path(os.environ.get("GITHUB_WORKSPACE", ".")))
            where = {"file": file, "line": 0 if place.cell else place.line, "title": first.title}
            fields = ",".join(
                f"{name}={_escaped(str(value), ':,')}" for name, value in where.items() if value
            )
            message = "\n".join([summary(first), *(line.strip() for line in place_lines(place))])
            level = "error" if first.fails(report.options) else "warning"
            yield f"::{level} {fields}::{_escaped(message, '')}"


def table_summary(conclusion: str, table: str) -> str:
    return f"### unsupcheck {conclusion}\n\n{_fenced(table)}"


def append_summary(path: str | Path, text: str) -> None:
    try:
        with open(path, "a", encoding="utf-8") as file:
            file.write(f"\n{text}\n\n")
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


# Many reports as one table: subject, grade and first cause

_CAUSE_WIDTH = 110


class Row(NamedTuple):
    subject: str
    grade: str
    cause: str
    functions: str
    law: str
    replay: str
    file: str
    line: str
    text: str
    edit: str


def row_of(report: Results) -> Row:
    known = [verdict for verdict in report.laws if verdict.status == "known"]
    gaps = [f"gap: {gap}" for several in report.failing_gaps.values() for gap in several]
    law, replay, place = "", "", Place("", 0, "")
    if report.causes:
        first = report.causes[0][0]
        cause, law, replay = summary(first), first.title, replay_command(first)
        place = first.explanation.source or place
    else:
        causes = [report.error, *report.regressions, *(f"known: {v.reason}" for v in known), *gaps]
        cause = next(filter(None, causes), "").partition("\n")[0]
        for opening in (f"cannot tell how to check {report.subject}. ", f"cannot load {report.subject}: "):
            cause = cause.removeprefix(opening)
    functions = " ".join(dict.fromkeys(verdict.function for verdict in report.laws))
    line = f"code cell {place.cell}, line " * bool(place.cell) + str(place.line) if place.line else ""
    cells = (
        report.subject,
        report.grade,
        cause,
        functions,
        law,
        replay,
        place.file,
        line,
        place.text,
        place.edit,
    )
    return Row(*(printable(cell).replace("\n", r"\n") for cell in cells))


def exit_code(reports: Sequence[Results]) -> int:
    codes = {report.exit_code for report in reports}
    return 1 if 1 in codes else max(codes)


def tally(reports: Sequence[Results]) -> str:
    counts = Counter(report.grade for report in reports)
    grades = ", ".join(f"{counts[grade]} {grade}" for grade in GRADES if counts[grade])
    return f"{CONCLUSIONS[exit_code(reports)]}: {grades}"


def one_of_many(report: Results) -> str:
    error = [printable(f"error: {report.error}")] * bool(report.error)
    return "\n".join([*[report_text(report)] * bool(report.laws or report.regressions), *error])


def table_text(reports: Sequence[Results], seconds: float) -> str:
    rows = [("subject", "grade", "first cause"), *(row_of(report)[:3] for report in reports)]
    width = max(len(subject) for subject, _, _ in rows)
    shortened = partial(textwrap.shorten, width=_CAUSE_WIDTH, placeholder=" ...")
    lines = (f"{subject:<{width}}  {grade:<7}  {shortened(cause)}".rstrip() for subject, grade, cause in rows)
    advice = "For a whole report, check that subject alone, or add -v or --html FILE."
    return "\n".join([*lines, "", advice, f"{tally(reports)} in {seconds:.1f} s"])


def csv_text(reports: Sequence[Results]) -> str:
    """A spreadsheet takes a cell for a formula by its first character, so such a cell gets an apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(Row._fields)
    for report in reports:
        writer.writerow("'" * cell.lstrip().startswith(tuple("=+-@")) + cell for cell in row_of(report))
    return text.getvalue()
