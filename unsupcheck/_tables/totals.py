"""A spreadsheet's closing row of sums or means, which is no observation."""

import re

import numpy as np

from unsupcheck._model.errors import UsageError
from unsupcheck._tables.cells import Cells, Sheet

_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


def refuse_totals(sheet: Sheet, X: Cells | None = None) -> None:
    """Stop at a last row that is called a total, or that has a word of its own and sums up the others."""
    if sheet.lines is None or sheet.options.keep_last_row:
        return
    marks = [cells[-1] for cells in sheet.columns if cells.dtype == object and cells[-1] not in cells[:-1]]
    # A row of sums may stand between the data and a row of means.
    sums_up = X is not None and marks and (_sums_up(X[-1], X[:-1]) or _sums_up(X[-1], X[:-2]))
    if sums_up or any(map(_TOTAL.fullmatch, marks)):
        raise UsageError(
            f"{sheet.path}: line {sheet.lines[-1]} ({max(marks)[:40]!r}) looks like a row of totals or "
            "means. Remove it, or add --keep-last-row if it is data."
        )


def _sums_up(row: Cells, above: Cells) -> bool:
    """To half a unit of the last digit. A small whole number must be exact: many lie that near a mean."""
    one_digit = len(row) == 1 and row[0] in range(-9, 10)
    if len(above) < 2 or one_digit or (above == row).all(axis=1).any():
        return False  # chance, or a row that recurs
    decimals = np.array([len(np.format_float_positional(value).partition(".")[2]) for value in row])
    slack = 0.5 * 10.0**-decimals * ((decimals > 0) | (np.abs(row) >= 100)) + 1e-9 * np.abs(row)
    with np.errstate(all="ignore"):
        return bool((np.abs(row - [above.sum(axis=0), above.mean(axis=0)]) <= slack).any(axis=0).all())
