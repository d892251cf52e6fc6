"""A spreadsheet's opening or closing rows of sums, means and the like, which are no observations."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from unsupcheck._model.errors import UsageError
from unsupcheck._tables.cells import Cells, Sheet

# Not SD, Min or Max, which are also a state and first names.
_SUMMARY = re.compile(
    r"((grand )?totals?|sum|mean|average|avg|median|std|st(d|andard)?\.? ?dev(iation)?)[.:]?", re.IGNORECASE
)
_STATISTICS: list[Callable[..., Any]] = [np.sum, np.mean, np.std, partial(np.std, ddof=1)]
_CLOSING_ROWS = 8  # as many as pandas' describe() gives


def refuse_totals(sheet: Sheet, X: Cells | None = None) -> None:
    """Stop at rows that are called a summary, or that have a word of their own and summarize the others."""
    if sheet.lines is None:
        return
    m = len(sheet.lines)
    if not sheet.options.keep_first_row and m > 1 and (marks := _marks(sheet, 0)):
        adds_up = X is not None and _summarizes(X[0], X[1:], [np.sum])
        if adds_up or any(map(_SUMMARY.fullmatch, marks)):
            raise _stop(sheet, sheet.lines[0], marks, "--keep-first-row")
    if sheet.options.keep_last_row:
        return
    for i in reversed(range(max(1, m - _CLOSING_ROWS), m)):
        marks = _marks(sheet, i)
        if any(map(_SUMMARY.fullmatch, marks)) or (marks and X is not None and _closes(X[i:], X[:i])):
            raise _stop(sheet, sheet.lines[i], marks, "--keep-last-row")


def _marks(sheet: Sheet, i: int) -> list[str]:
    """The texts that row i shares with no other."""
    return [cells[i] for cells in sheet.columns if cells.dtype == object and (cells == cells[i]).sum() == 1]


def _stop(sheet: Sheet, line: int, marks: list[str], flag: str) -> UsageError:
    mark = max(filter(_SUMMARY.fullmatch, marks), default=max(marks))
    return UsageError(
        f"{sheet.path}: line {line} ({mark[:40]!r}) looks like a row of totals or means. Remove the rows "
        f"that summarize the others, or add {flag} if it is data."
    )


def _closes(last: Cells, above: Cells) -> bool:
    """One number alone would match one of four statistics by chance too often."""
    statistics = _STATISTICS if last.size > 1 else _STATISTICS[:2]
    return all(_summarizes(row, above, statistics) for row in last[::-1])


def _summarizes(row: Cells, others: Cells, statistics: list[Callable[..., Any]]) -> bool:
    """To half a unit of the last digit. A small whole number must be exact: many lie that near a mean."""
    one_digit = len(row) == 1 and row[0] in range(-9, 10)
    if len(others) < 2 or one_digit or (others == row).all(axis=1).any():
        return False  # chance, or a row that recurs
    decimals = np.array([len(np.format_float_positional(value).partition(".")[2]) for value in row])
    slack = 0.5 * 10.0**-decimals * ((decimals > 0) | (np.abs(row) >= 100)) + 1e-9 * np.abs(row)
    with np.errstate(all="ignore"):
        values = [statistic(others, axis=0) for statistic in statistics]
        return bool((np.abs(row - values) <= slack).any(axis=0).all())
