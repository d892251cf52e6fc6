"""Many reports as one table: subject, grade and first cause."""

import csv
import io
import textwrap
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from unsupcheck._model.grades import GRADES
from unsupcheck._model.results import Results
from unsupcheck._model.text import printable
from unsupcheck._reports.failure import replay_command, summary

_CAUSE_WIDTH = 110


class Row(NamedTuple):
    subject: str
    grade: str
    cause: str
    functions: str
    law: str
    replay: str


def row_of(report: Results) -> Row:
    known = [verdict for verdict in report.laws if verdict.status == "known"]
    gaps = [f"gap: {gap}" for several in report.failing_gaps.values() for gap in several]
    law = replay = ""
    if report.causes:
        first = report.causes[0][0]
        cause, law, replay = summary(first), first.title, replay_command(first)
    else:
        causes = [report.error, *report.regressions, *(f"known: {v.reason}" for v in known), *gaps]
        cause = next(filter(None, causes), "").partition("\n")[0]
        for opening in (f"cannot tell how to check {report.subject}. ", f"cannot load {report.subject}: "):
            cause = cause.removeprefix(opening)
    functions = " ".join(dict.fromkeys(verdict.function for verdict in report.laws))
    cells = report.subject, report.grade, cause, functions, law, replay
    return Row(*(printable(cell).replace("\n", r"\n") for cell in cells))


def exit_code(reports: Sequence[Results]) -> int:
    codes = {report.exit_code for report in reports}
    return 1 if 1 in codes else max(codes)


def conclusion(reports: Sequence[Results]) -> str:
    counts = Counter(report.grade for report in reports)
    grades = ", ".join(f"{counts[grade]} {grade}" for grade in GRADES if counts[grade])
    return f"{('OK', 'NOT OK', 'INCOMPLETE')[exit_code(reports)]}: {grades}"


def table_text(reports: Sequence[Results], seconds: float) -> str:
    rows = [("subject", "grade", "first cause"), *(row_of(report)[:3] for report in reports)]
    width = max(len(subject) for subject, _, _ in rows)
    shortened = partial(textwrap.shorten, width=_CAUSE_WIDTH, placeholder=" ...")
    lines = (f"{subject:<{width}}  {grade:<7}  {shortened(cause)}".rstrip() for subject, grade, cause in rows)
    advice = "For a whole report, check that subject alone, or add -v or --html FILE."
    return "\n".join([*lines, "", advice, f"{conclusion(reports)} in {seconds:.1f} s"])


def csv_text(reports: Sequence[Results]) -> str:
    """A spreadsheet takes a cell for a formula by its first character, so such a cell gets an apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(Row._fields)
    for report in reports:
        writer.writerow("'" * cell.lstrip().startswith(tuple("=+-@")) + cell for cell in row_of(report))
    return text.getvalue()
