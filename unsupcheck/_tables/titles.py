"""The lines above a table. Those without numbers are skipped, and the user decides about the others."""

from itertools import pairwise
from pathlib import Path
from statistics import median_high

from unsupcheck._model.errors import UsageError
from unsupcheck._tables.header import counts_off, heads_row_names
from unsupcheck._tables.rows import Row
from unsupcheck._tables.spellings import looks_numeric


def count_titles(path: Path, rows: list[Row], header: bool | None, quoted: bool) -> int:
    """How many of a file's first rows are titles. `quoted` says whether its lines begin with a quote."""
    if not any(looks_numeric(cell) for row in rows for cell in row.cells):
        return 0  # in a table of text, a title looks like any other row
    width = median_high(row.width for row in rows if row.has_numbers)
    start = _first_data(rows, width)
    count = _above_a_gap(rows[:start], width)
    while count < start - 1 and _is_title(rows[count], width):
        count += 1
    row_names = header is not False and heads_row_names(rows[count:], quoted)
    if count == start - 1 and not row_names and _names_nothing(rows[count:], width):
        count += 1

    if header is None and start - count > 1:
        names = rows[start - 1].line
        raise UsageError(
            f"{path}: the numbers start on line {rows[start].line}, below more than one row of text. "
            f"To take the names from line {names}, add --skip-rows {names - 1} to skip what is above it. "
            f"Remove a row of units. If line {rows[count].line} is the only header, add --header."
        )
    if doubtful := next((row for row in rows[:count] if row.has_numbers), None):
        raise UsageError(
            f"{path}: the table seems to start on line {rows[count].line}, but {doubtful.shown()} holds "
            f"numbers. If they are no data, add --skip-rows {rows[count].line - 1} to skip them."
        )
    return count


def _first_data(rows: list[Row], width: int) -> int:
    """The first row with numbers, unless it is among remarks such as `Year,2026` above a full header."""
    first = next((i for i, row in enumerate(rows) if row.has_numbers and not _is_comment(row)), 0)
    for i, (row, below) in enumerate(pairwise(rows[first:]), first):
        if not row.has_numbers and row.width >= width > 1 and below.has_numbers:
            return i + 1
        if row.has_numbers and row.width >= width and below.line == row.last_line + 1:
            break
    return first


def _above_a_gap(rows: list[Row], width: int) -> int:
    """How many of these rows an empty line parts from a full header, which is the last of them."""
    if not rows or rows[-1].width < width:
        return 0
    return max((i for i in range(1, len(rows)) if rows[i].line > rows[i - 1].last_line + 1), default=0)


def _is_comment(row: Row) -> bool:
    return row.cell(0) == "#" or row.cell(0).startswith("# ")


def _is_title(row: Row, width: int) -> bool:
    return row.width < width or _is_comment(row) or row.has_numbers


def _names_nothing(rows: list[Row], width: int) -> bool:
    """Whether the only row above the numbers is a title, and no header."""
    row = rows[0]
    if _is_comment(row):  # NumPy writes its header as one
        return row.width - (row.cell(0) == "#") != width and row.width != width
    # With empty cells after it, a lone word may head unnamed columns, unless years or the like follow.
    return row.width == 1 < width and (len(row.cells) == 1 or counts_off(rows[1].cells, rows[-1].cells))
