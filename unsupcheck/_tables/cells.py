"""A file's cells, column by column: how they become numbers or labels, and which rows are only totals."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsupcheck._messages import UsageError
from unsupcheck._settings import TableOptions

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
        """For each number that the first of these cells could be, the flags that would read it so."""
        if self.lines is not None and looks_numeric(unread[0]):
            ways: dict[float, str] = {}
            for flags, (decimal, thousands) in _SPELLINGS.items():
                values = parse(np.array([*filter(looks_numeric, unread)]), decimal, thousands)
                if self.options.decimal in (None, decimal) and np.isfinite(values).all():
                    ways.setdefault(values[0], f"{flags} to read it as {values[0]:.15g}")
            if ways:
                spaced = " " in unread[0] and len(self.columns) == 1
                split = ", or --separator space to split it" if spaced else ""
                return f"Add {', or '.join(ways.values())}{split}."
        return "Correct the file, check --separator and --decimal, or choose other columns with --columns."


# A spreadsheet's opening or closing rows of sums, means and the like, which are no observations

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
    """Whether the last rows summarize those above. A lone number would too often match one of all four."""
    statistics = _STATISTICS if last.size > 1 else _STATISTICS[:2]
    return all(_summarizes(row, above, statistics) for row in last[::-1])


def _summarizes(row: Cells, others: Cells, statistics: list[Callable[..., Any]]) -> bool:
    """Whether each cell is a statistic of its column, to half a unit of its last digit.

    A small whole number must be exact, since many lie that near to a mean.
    """
    one_digit = len(row) == 1 and row[0] in range(-9, 10)
    if len(others) < 2 or one_digit or (others == row).all(axis=1).any():
        return False  # chance, or a row that recurs
    decimals = np.array([len(np.format_float_positional(value).partition(".")[2]) for value in row])
    slack = 0.5 * 10.0**-decimals * ((decimals > 0) | (np.abs(row) >= 100)) + 1e-9 * np.abs(row)
    with np.errstate(all="ignore"):
        values = [statistic(others, axis=0) for statistic in statistics]
        return bool((np.abs(row - values) <= slack).any(axis=0).all())
