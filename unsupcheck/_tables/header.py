"""Which of a text file's first rows are titles, names and data. Where that is in doubt, the user says."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from unsupcheck._messages import UsageError
from unsupcheck._tables.cells import MISSING, holds_numbers, looks_numeric

_LABEL_NAMES = frozenset(
    {"label", "labels", "cluster", "clusters", "class", "prediction", "target", "x", "0"}
)


class Row(NamedTuple):
    line: int  # from 1
    cells: list[str]

    def cell(self, j: int) -> str:
        return self.cells[j] if j < len(self.cells) else ""

    def __str__(self) -> str:
        return f"line {self.line} ({', '.join(filter(None, self.cells))[:60]!r})"


def count_titles(path: Path, rows: list[Row], header: bool | None) -> int:
    """Titles stand above the header and fill fewer cells. A row that holds a number is never one."""
    start = next((i for i, row in enumerate(rows) if any(map(_is_value, row.cells))), 0)
    if start < 2 or header is False or not any(looks_numeric(cell) for row in rows for cell in row.cells):
        return 0
    *titles, names = rows[:start]
    gap = names.line > titles[-1].line + 1
    if all(_filled(row) < _filled(names) or (gap and _filled(row) == 1) for row in titles):
        return len(titles)
    if header:
        return 0
    raise UsageError(
        f"{path}: the numbers start on line {rows[start].line}, below more than one row of text. To take the "
        f"names from line {names.line}, add --skip-rows {names.line - 1} to skip what is above it. Remove a "
        "row of units. If the first row is the only header, add --header."
    )


def heads_row_names(rows: list[Row], quoted: bool, separator: str) -> bool:
    """R's header is one cell short: it has none for the row names, which are words or whole numbers."""
    first, *below = rows
    if any(map(_is_value, first.cells)) or not any(row.cell(len(first.cells)) for row in below):
        return False
    names = [row.cell(0) for row in below if len(row.cells) == len(first.cells) + 1]
    if len(set(names)) < len(below):
        return False
    if not all(map(str.isdecimal, names)):
        return not any(map(looks_numeric, names))
    # Between commas the extra cell may come from a decimal comma, so the numbers must be in order.
    counting = names == [str(i + 1) for i in range(len(names))]
    rising = len(names) >= 5 and names == sorted(names, key=float)
    return quoted or (len(first.cells) > 1 and (separator != "," or counting or rising))


def has_header(path: Path, rows: list[Row]) -> bool:
    """Judge by the numeric columns: names above all of them make a header, and numbers make data."""
    first, *below = rows
    columns = [np.array([row.cell(j) for row in below], object) for j in range(len(first.cells))]
    numeric = [j for j, cells in enumerate(columns) if holds_numbers(cells)]
    tops = [first.cell(j) for j in numeric if first.cell(j)]
    if not below:
        return not any(map(looks_numeric, first.cells))
    if not numeric:  # in a column of labels, only a value that recurs shows itself to be data
        if not any(first.cells[1:]) and first.cell(0) in columns[0]:
            return False
        if any(first.cells[1:]) or first.cell(0).lower().removeprefix("# ") in _LABEL_NAMES:
            return True
    elif not first.cell(0) and all(map(str.isdecimal, columns[0])) and _are_names(first.cells[1:]):
        return True  # pandas and R leave the cell above their row numbers blank
    elif tops and not any(map(_is_value, tops)):
        if _filled(first) > 1 or not _counts_off(below[0].cells, below[-1].cells):  # or a title over years
            return True
    elif all(map(_is_value, tops)) and not _counts_off(tops, [below[0].cell(j) for j in numeric]):
        return False
    raise UsageError(
        f"{path}: {first} could be column names or data. Say which with --header or --no-header, or add "
        f"--skip-rows {below[0].line - 1} to skip it if it is a title."
    )


def _are_names(cells: list[str]) -> bool:
    return cells == [*map(str, range(len(cells)))] or not any(map(looks_numeric, cells))


def _is_value(text: str) -> bool:
    return looks_numeric(text) or text in MISSING


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _counts_off(first: list[str], other: list[str]) -> bool:
    """Whether numbers may well be names: pandas' 0, 1, 2, years, or evenly spaced wavelengths."""

    def evenly_rising(texts: list[str]) -> bool:
        if not all(text.isdecimal() and len(text) < 10 for text in texts):
            return False
        steps = set(np.diff([int(text) for text in texts]).tolist())
        return len(steps) == 1 and steps.pop() > 0

    if not evenly_rising(first):
        return False
    years = 1900 <= int(first[0]) < int(first[-1]) <= 2100
    return years or first[:2] == ["0", "1"] or (len(first) > 2 and not evenly_rising(other))
