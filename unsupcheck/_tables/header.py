"""Whether the first row of a text table names its columns. Where it could go either way, the user says."""

from pathlib import Path
from statistics import median_high
from typing import NamedTuple

import numpy as np

from unsupcheck._model.errors import UsageError
from unsupcheck._tables.cells import MISSING, holds_numbers, looks_numeric

LABEL_NAMES = frozenset({"label", "labels", "cluster", "clusters", "class", "prediction", "target", "x", "0"})


class Row(NamedTuple):
    line: int  # from 1
    last_line: int  # a later one if a cell holds a line break
    cells: list[str]

    @property
    def width(self) -> int:
        return max(j + 1 for j, cell in enumerate(self.cells) if cell)

    def cell(self, j: int) -> str:
        return self.cells[j] if j < len(self.cells) else ""


def has_header(path: Path, rows: list[Row]) -> bool:
    """Judge by the numeric columns: names above all of them make a header, and numbers make data."""
    first, below = rows[0], rows[1:]
    columns = (np.array([row.cell(j) for row in below], object) for j in range(len(first.cells)))
    numeric = [j for j, cells in enumerate(columns) if holds_numbers(cells)]
    if not numeric:
        return _heads_text(path, first, below)
    if numeric[0] == 0 and _heads_index(first, below):
        return True
    tops = [first.cell(j) for j in numeric if first.cell(j)]
    values = [text for text in tops if looks_numeric(text) or text in MISSING]
    if tops and not values:
        return True
    if len(values) < len(tops) or _counts_off(tops, [below[0].cell(j) for j in numeric]):
        raise _ambiguous(path, first)
    return False


def refuse_title(path: Path, rows: list[Row]) -> None:
    """Stop at lines above the table, which would otherwise pass for its header or its data."""
    widths = {i: len(row.cells) for i, row in enumerate(rows) if any(map(looks_numeric, row.cells))}
    usual = median_high(widths.values()) if widths else 0
    start = next((i for i, width in widths.items() if width >= usual), 0)
    if start > 1 and not any(cell in MISSING for cell in rows[start - 1].cells):
        names = rows[start - 1].line
        raise UsageError(
            f"{path}: the numbers start on line {rows[start].line}, below more than one row of text. "
            f"To skip a title or a sep= line and take the names from line {names}, add --skip-rows "
            f"{names - 1}. Remove a row of units. If the first row is the only header, add --header."
        )


def refuse_short_first_row(path: Path, rows: list[Row]) -> None:
    first = rows[0]
    if wider := next((row for row in rows if row.width > len(first.cells)), None):
        raise UsageError(
            f"{path}: line {wider.line} has {wider.width} cells, but line {first.line} has "
            f"{len(first.cells)}. Skip a title with --skip-rows {wider.line - 1}, give the right "
            "--separator or --decimal, or correct the line."
        )


def _heads_index(first: Row, below: list[Row]) -> bool:
    """pandas and R leave the cell above their row numbers blank, and pandas' default names are 0, 1, 2."""
    if first.cell(0) or not all(row.cell(0).isdecimal() for row in below):
        return False
    names = first.cells[1:]
    return names == [str(j) for j in range(len(names))] or not any(map(looks_numeric, names))


def _counts_off(first: list[str], second: list[str]) -> bool:
    """Whether numbers may well be names: pandas' 0, 1, 2, years, or evenly spaced wavelengths."""

    def evenly_rising(texts: list[str]) -> bool:
        if not all(text.isdecimal() and len(text) < 10 for text in texts):
            return False
        steps = set(np.diff([int(text) for text in texts]).tolist())
        return len(steps) == 1 and steps.pop() > 0

    if not evenly_rising(first):
        return False
    years = 1900 <= int(first[0]) < int(first[-1]) <= 2100
    return years or first[:2] == ["0", "1"] or (len(first) > 2 and not evenly_rising(second))


def _heads_text(path: Path, first: Row, below: list[Row]) -> bool:
    """With no numbers below, as in a file of labels, only a value that recurs shows itself to be data."""
    if not below:
        return not any(map(looks_numeric, first.cells))
    if first.width > 1:
        return True
    if any(row.cell(0) == first.cell(0) for row in below):
        return False
    if first.cell(0).lower() in LABEL_NAMES:
        return True
    raise _ambiguous(path, first)


def _ambiguous(path: Path, first: Row) -> UsageError:
    shown = ", ".join(first.cells)[:60]
    return UsageError(
        f"{path}: line {first.line} ({shown!r}) could be column names or data. Say which with --header or "
        "--no-header, or skip a title with --skip-rows."
    )
