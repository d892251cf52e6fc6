"""A report as the summary of a GitHub Actions step. What a subject wrote appears only in a code block."""

import re
from itertools import groupby
from pathlib import Path

from unsupcheck._model.errors import UsageError
from unsupcheck._model.results import Results, counted
from unsupcheck._model.text import printable
from unsupcheck._reports.text import conclusion, report_text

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


def summary(report: Results) -> str:
    blocks = [f"### unsupcheck {conclusion(report)}"]
    if report.error:
        blocks.append(_fenced(printable(f"error: {report.error}")))
    if report.laws:
        details = f"<details{'' if report.ok else ' open'}><summary>Report</summary>"
        blocks += [_table(report), details, _fenced(report_text(report)), "</details>"]
    return "\n\n".join(blocks)


def table_summary(conclusion: str, table: str) -> str:
    return f"### unsupcheck {conclusion}\n\n{_fenced(table)}"


def append_summary(path: str | Path, text: str) -> None:
    try:
        with open(path, "a", encoding="utf-8") as file:
            file.write(f"\n{text}\n\n")
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
