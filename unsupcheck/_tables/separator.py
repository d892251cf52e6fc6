"""Which mark stands between the cells, judged by a file's first lines."""

from contextlib import suppress
from pathlib import Path
from statistics import median_high

from unsupcheck._model.errors import UsageError
from unsupcheck._model.table_options import TableOptions
from unsupcheck._tables.rows import OpenQuote, Row, rows_of
from unsupcheck._tables.spellings import PLAIN, asked_for, choices, is_number, spellings_of


def find_separator(path: Path, lines: list[str], options: TableOptions) -> str:
    spelling = asked_for(options) or PLAIN
    tables = {mark: _rows(lines, mark) for mark in "\t;|, "}
    marks = [mark for mark in "\t;|," if _width(tables[mark]) > 1]
    if spelling.decimal == "," and not any("," in cell for row in tables[","] for cell in row.cells):
        marks = [mark for mark in marks if mark != ","]  # its commas are not in quotes
    if _spaces_part_numbers(tables[" "], contested=any(_is_regular(tables[mark]) for mark in marks)):
        marks.append(" ")
    single = ";" if "," in spelling else ","  # for one column, a mark that its numbers do not hold
    if not marks:
        return single
    mark = max(
        marks, key=lambda mark: (_names_fit(tables[mark]), _digits(tables[mark]), _is_regular(tables[mark]))
    )

    # A line may also be one number, as 1,5 and 1 500 are. Commas are doubted only below a lone name.
    if mark == " " or (mark == "," and len(tables[mark][0].cells) == 1 and not _names_fit(tables[mark])):
        numbers = [line.strip() for line in lines if line.lstrip(" +-")[:1].isdecimal()]
        if spellings := spellings_of("\n".join(numbers)):
            if mark in spelling:
                return single
            example = next((text for text in numbers if mark in text), None)
            if example:
                raise UsageError(
                    f"{path}: {example!r} could be one number or several cells. Add "
                    f"{choices(example, spellings, options)}, or --separator "
                    f"{'space' if mark == ' ' else mark} to split it."
                )
    return mark


def _rows(lines: list[str], mark: str) -> list[Row]:
    rows = []
    with suppress(OpenQuote):  # it may close below these lines
        for row in rows_of(lines, mark):
            rows.append(row)
    return rows


def _lower_half(rows: list[Row]) -> list[Row]:
    """Where titles are least likely."""
    return rows[len(rows) // 2 :]


def _width(rows: list[Row]) -> int:
    return median_high([len(row.cells) for row in _lower_half(rows)] or [0])


def _names_fit(rows: list[Row]) -> bool:
    """Whether the row above the first numbers has a cell for each column."""
    start = next((i for i, row in enumerate(rows) if any(map(is_number, row.cells))), 0)
    return start > 0 and len(rows[start - 1].cells) == _width(rows)


def _digits(rows: list[Row]) -> int:
    """How much of the text is in cells that are numbers. A wrong mark leaves pieces such as 5;2."""
    return sum(len(cell) for row in _lower_half(rows) for cell in row.cells if is_number(cell))


def _is_regular(rows: list[Row]) -> bool:
    return len({len(row.cells) for row in rows}) == 1


def _spaces_part_numbers(rows: list[Row], contested: bool) -> bool:
    """Spaces also pad other marks and part words, as in "1 Jan 2026", so they need more to show for them."""
    lower = [row.cells[: row.width] for row in _lower_half(rows)]
    if not lower or any(cell != cell.strip(",;|") for cells in lower for cell in cells):
        return False
    numbers = [[*map(is_number, cells)] for cells in lower]
    if median_high(map(sum, numbers)) < 2:
        return False
    if contested:
        return all(map(all, numbers))
    return _names_fit(rows) or all(all(row[1:]) or all(row[:-1]) for row in numbers)
