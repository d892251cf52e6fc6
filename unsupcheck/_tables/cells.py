"""What the cells of a table are: numbers, names of columns, or summaries."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unsupcheck._messages import UsageError
from unsupcheck._settings import TableOptions

# ---- A file's cells, column by column, and how they become numbers or labels.

Cells = NDArray[Any]  # numbers with NaN for an empty cell, or str objects with "" for one

MISSING = frozenset({"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null", "?", "inf", "-inf"})
# Meant as a number, though perhaps not readable as one: 1,5 or $3 or (2.5) or 70 kg or 1.5;2.5.
_NUMBER_LIKE = re.compile(r"\W{0,3}\d(?:[\d.,;|'\s]|[eE][+-]?\d|(?<=[\s;|,])-)*(?:\s\D{1,6}|\W{0,3})")
_DOTTED = re.compile(r"\d\d?\.\d\d?\.\d{2,4}|\.\.\.\d+")  # a date, or readr's name for a blank heading
UNITS = "%$€£¥₹₩₽₺₪"
_SPELLINGS = {
    "--decimal .": (".", None),
    "--decimal ,": (",", None),
    "--thousands ,": (".", ","),
    "--thousands space": (".", " "),
    '--thousands "\'"': (".", "'"),
    "--decimal , --thousands .": (",", "."),
    "--decimal , --thousands space": (",", " "),
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def looks_numeric(text: str) -> bool:
    return bool(_NUMBER_LIKE.fullmatch(text)) and not _DOTTED.fullmatch(text)


def holds_numbers(cells: Cells) -> bool:
    """Whether a column is numeric, stray cells aside. A word counts once, so many "unknown"s hide nothing."""
    if cells.dtype != object:
        return cells.dtype.kind in "iuf"
    counts = Counter(cells.tolist())
    words = {text for text in counts if not looks_numeric(text)}
    numbers = len(cells) - sum(counts[word] for word in words)
    return numbers >= max(1, len(words - MISSING - {""}))


def is_empty(cells: Cells) -> NDArray[np.bool_]:
    return cells == "" if cells.dtype == object else cells != cells


def parse(texts: Cells, decimal: str | None, thousands: str | None) -> Cells:
    """Numbers, or NaN. Thousands must come in threes, or 1,5 would be read as 15."""
    mark, point = r"\s" if thousands == " " else re.escape(thousands or ""), decimal or "."
    whole = rf"(?:[1-9]\d{{0,2}}(?:{mark}\d{{3}})+|\d+)"
    number = re.compile(rf"[+-]?(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][+-]?\d+)?")
    signed = (text.replace("\N{MINUS SIGN}", "-") for text in texts)
    plain = (
        re.sub(mark, "", text).replace(point, ".") if number.fullmatch(text) else "nan" for text in signed
    )
    return np.fromiter(map(float, plain), float, len(texts))


def without_unit(cells: Cells) -> tuple[str, Cells] | None:
    """The sign that stands before or after every value of a column, and the cells without it."""
    filled = [text for text in cells if text and text not in MISSING]
    if not filled or not (unit := next((sign for sign in filled[0] if sign in UNITS), None)):
        return None
    sign = re.compile(rf"^([-+\N{{MINUS SIGN}}]?)[{unit}]\s*|\s*[{unit}]$")
    if not all(map(sign.search, filled)):
        return None
    return unit, np.array(["" if text in MISSING else sign.sub(r"\1", text, 1) for text in cells], object)


def readings(cells: Cells, options: TableOptions) -> list[Cells]:
    """The column in each spelling of numbers that fits all its cells and the options."""
    spellings = [(options.decimal, options.thousands)] if options.thousands else _SPELLINGS.values()
    found = (parse(cells, *marks) for marks in spellings if options.decimal in (None, marks[0]))
    return [values for values in found if (np.isfinite(values) | is_empty(cells)).all()]


@dataclass(frozen=True)
class Sheet:
    """The data rows of a file, before any column is chosen."""

    path: Path
    names: list[str]  # "" where the file gives none
    columns: list[Cells]
    options: TableOptions = field(default_factory=TableOptions)
    lines: NDArray[np.int64] | None = None  # of each row, in a text file
    remarks: tuple[str, ...] = ()
    doubts: dict[int, str] = field(default_factory=dict)  # a cell of each column that has two readings
    index: tuple[str, ...] = ()  # the columns that the file itself calls its index

    def name(self, j: int) -> str:
        return self.names[j] or f"column {j + 1}"

    def numbers(self, j: int) -> Cells:
        """Column j as finite numbers, or an error that names the first cell that is not one."""
        values = cells = self.columns[j]
        if j in self.doubts:
            advice = self._advice([self.doubts[j]])
            raise UsageError(f"{self.path}: {self.doubts[j]!r} in {self.name(j)} has two readings. {advice}")
        if cells.dtype == object:
            values = parse(cells, self.options.decimal, self.options.thousands)
        bad = ~np.isfinite(values)
        if bad.any():
            advice = self._advice([*map(str, cells[bad][:500])])
            raise UsageError(f"{self._complaint(j, bad, 'a finite number')} {advice}")
        return values

    def labels(self, j: int) -> Cells:
        """Column j as integers where it holds whole numbers, and otherwise as it is."""
        cells = self.columns[j]
        missing = is_empty(cells)
        if cells.dtype == object:
            missing |= np.fromiter((text in MISSING for text in cells), bool, len(cells))
        if missing.any():
            raise UsageError(f"{self._complaint(j, missing, 'a label')} Every row needs one.")
        if cells.dtype == object:
            cells = self._numbered(j)
        if cells.dtype.kind == "f" and (np.abs(cells) < 2**53).all() and not (cells % 1).any():
            return cells.astype(np.int64)
        return cells.astype(str) if cells.dtype == object else cells.copy()

    def _numbered(self, j: int) -> Cells:
        """Text labels as numbers if all are. One word among numbers is a damaged cell, not a cluster."""
        cells = self.columns[j]
        numbers = parse(cells, self.options.decimal, self.options.thousands)
        words = Counter(cells[np.isnan(numbers)])
        if set(words.values()) == {1} and len(words) < len(cells) - len(words):
            raise UsageError(self._complaint(j, np.isnan(numbers), "a number like the other labels"))
        return numbers if (np.abs(numbers) < 2**53).all() else cells  # floats would merge larger ones

    def _complaint(self, j: int, bad: NDArray[np.bool_], wanted: str) -> str:
        i = int(bad.argmax())
        problem = f"holds {str(self.columns[j][i])[:40]!r}, which is not {wanted}"
        if is_empty(self.columns[j])[i]:
            problem = "is empty or NaN" if self.lines is None else "is empty"
        line = "" if self.lines is None else f" (line {self.lines[i]})"
        column = repr(self.names[j]) if self.names[j] else j + 1
        others = f" ({bad.sum():,} such cells in this column)" if bad.sum() > 1 else ""
        return f"{self.path}: row {i + 1}{line}, column {column} {problem}{others}."

    def _advice(self, unread: list[str]) -> str:
        """The flags for each number that the first of these cells could be."""
        if self.lines is not None and looks_numeric(unread[0]):
            readings: dict[float, str] = {}
            for flags, (decimal, thousands) in _SPELLINGS.items():
                values = parse(np.array([*filter(looks_numeric, unread)]), decimal, thousands)
                if self.options.decimal in (None, decimal) and np.isfinite(values).all():
                    readings.setdefault(values[0], f"{flags} to read it as {values[0]:.15g}")
            if readings:
                spaced = " " in unread[0] and len(self.columns) == 1
                split = ", or --separator space to split it" if spaced else ""
                return f"Add {', or '.join(readings.values())}{split}."
        return "Correct the file, check --separator and --decimal, or choose other columns with --columns."


# ---- A spreadsheet's opening or closing rows of sums, means and the like, which are no observations.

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


# ---- Which of a text file's first rows are titles, names and data. Where it is in doubt, the user says.

LABEL_NAMES = frozenset({"label", "labels", "cluster", "clusters", "class", "prediction", "target", "x", "0"})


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
        if any(first.cells[1:]) or first.cell(0).lower().removeprefix("# ") in LABEL_NAMES:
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
