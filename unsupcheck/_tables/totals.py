"""A spreadsheet's closing row of sums or means, which is no observation."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsupcheck._model.errors import UsageError
from unsupcheck._tables.cells import Sheet

_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)
_FEWEST_UNMARKED = 5  # rows above: with fewer, as in 1, 2, 3, a sum is often chance


def refuse_named_total(sheet: Sheet) -> None:
    """The word is enough, since the rows that were summed may have been filtered since."""
    for mark in _marks(sheet, -1):
        if _TOTAL.fullmatch(mark):
            raise _stop(sheet, -1, mark, "is a row of totals")


def check_totals(sheet: Sheet, X: NDArray[Any]) -> list[str]:
    """Stop at a marked row that sums up those above it. A less certain one gets the remark returned."""
    if sheet.lines is None or sheet.options.keep_last_row:
        return []
    i = len(X) - 1
    if i >= 3 and _sums_up(X[i], X[: i - 1]) and _sums_up(X[i - 1], X[: i - 1]):
        i -= 1  # a row of sums and one of means
    elif i < 2 or not _sums_up(X[i], X[:i]):
        return []
    marks = _marks(sheet, i)
    one_digit = X.shape[1] == 1 and X[i, 0] in range(-9, 10)  # which is often a sum or a mean by chance
    if marks and not one_digit:
        raise _stop(sheet, i, max(marks), "holds the sums or means of the rows above it")
    if marks or i >= _FEWEST_UNMARKED:
        return [f"line {sheet.lines[i]} equals the sums or means of those above"]
    return []


def _marks(sheet: Sheet, i: int) -> list[str]:
    """The row's text that stands in no row above it. An empty cell counts, as under a column of names."""
    if sheet.options.keep_last_row:
        return []
    return [cells[i] for cells in sheet.columns if cells.dtype == object and cells[i] not in cells[:i]]


def _sums_up(row: NDArray[Any], above: NDArray[Any]) -> bool:
    slack = np.array([_rounding(value) for value in row.tolist()]) + 1e-9 * np.abs(row)
    with np.errstate(all="ignore"):
        sums = above.sum(axis=0)
        if not (np.minimum(np.abs(row - sums), np.abs(row - sums / len(above))) <= slack).all():
            return False
    return not (above == row).all(axis=1).any()  # a row that recurs, such as a rating of 3, is data


def _rounding(value: float) -> float:
    """Half a unit of its last digit. A small whole number must be exact: many lie that near a mean."""
    decimals = len(np.format_float_positional(value).partition(".")[2])
    return 0.5 * 10.0**-decimals if decimals or abs(value) >= 100 else 0.0


def _stop(sheet: Sheet, i: int, mark: str, finding: str) -> UsageError:
    assert sheet.lines is not None
    shown = f" ({mark[:40]!r})" if mark else ""
    return UsageError(
        f"{sheet.path}: line {sheet.lines[i]}{shown} {finding}. "
        "Remove it, or add --keep-last-row if it is data."
    )
