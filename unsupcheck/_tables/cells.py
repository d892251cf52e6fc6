"""A file's cells, column by column, and how they become numbers or labels."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsupcheck._model.errors import UsageError
from unsupcheck._model.table_options import TableOptions

Cells = NDArray[Any]  # numbers with NaN for an empty cell, or str objects with "" for one

MISSING = frozenset({"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null", "?", "inf", "-inf"})
# Meant as a number, though perhaps not readable as one: 1,5 or $3 or (2.5) or 70 kg or 1.5;2.5.
_NUMBER_LIKE = re.compile(r"\W{0,3}\d(?:[\d.,;|'\s]|[eE][+-]?\d|(?<=[\s;|,])-)*(?:\s\D{1,6}|\W{0,3})")
_DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.\d{2,4}")
_SPELLINGS = {
    "--decimal ,": (",", None),
    "--thousands ,": (".", ","),
    "--thousands space": (".", " "),
    "--decimal , --thousands .": (",", "."),
    "--decimal , --thousands space": (",", " "),
}


def looks_numeric(text: str) -> bool:
    return bool(_NUMBER_LIKE.fullmatch(text)) and not _DOTTED_DATE.fullmatch(text)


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


def number_parser(decimal: str, thousands: str | None) -> Callable[[str], float]:
    """Text to a number, or to NaN. Thousands must come in threes, or 1,5 would be read as 15."""
    mark = r"\s" if thousands == " " else re.escape(thousands or "")
    whole, point = rf"(?:\d{{1,3}}(?:{mark}\d{{3}})+|\d+)", re.escape(decimal)
    pattern = re.compile(rf"[+-]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)?")

    def parse(text: str) -> float:
        text = text.replace("\N{MINUS SIGN}", "-")
        if not pattern.fullmatch(text):
            return np.nan
        return float((re.sub(mark, "", text) if mark else text).replace(decimal, "."))

    return parse


@dataclass(frozen=True)
class Sheet:
    """The data rows of a file, before any column is chosen."""

    path: Path
    names: list[str]  # "" where the file gives none
    columns: list[Cells]
    options: TableOptions = field(default_factory=TableOptions)
    lines: NDArray[np.int64] | None = None  # of each row, in a text file
    remarks: tuple[str, ...] = ()

    def name(self, j: int) -> str:
        return self.names[j] or f"column {j + 1}"

    def numbers(self, j: int) -> Cells:
        """Column j as finite numbers, or an error that names the first cell that is not one."""
        values = cells = self.columns[j]
        if cells.dtype == object:
            parse = number_parser(self.options.decimal, self.options.thousands)
            values = np.fromiter(map(parse, cells), float, len(cells))
        bad = ~np.isfinite(values)
        if bad.any():
            raise UsageError(f"{self._complaint(j, bad, 'a finite number')} {_advice(cells[bad][:500])}")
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
        names, places, counts = np.unique(
            self.columns[j].astype(str), return_inverse=True, return_counts=True
        )
        numbers = np.array([*map(number_parser(self.options.decimal, self.options.thousands), names)])
        words = np.isnan(numbers)
        if counts[words].max(initial=0) == 1 and words.sum() < counts[~words].sum():
            raise UsageError(self._complaint(j, words[places], "a number like the other labels"))
        return self.columns[j] if words.any() else numbers[places]

    def _complaint(self, j: int, bad: NDArray[np.bool_], wanted: str) -> str:
        i = int(bad.argmax())
        cell = self.columns[j][i]
        if is_empty(self.columns[j])[i]:
            problem = "is empty or NaN" if self.lines is None else "is empty"
        else:
            problem = f"holds {str(cell)[:40]!r}, which is not {wanted}"
        line = "" if self.lines is None else f" (line {self.lines[i]})"
        column = repr(self.names[j]) if self.names[j] else j + 1
        others = f" ({bad.sum():,} such cells in this column)" if bad.sum() > 1 else ""
        return f"{self.path}: row {i + 1}{line}, column {column} {problem}{others}."


def _advice(unread: Cells) -> str:
    """The option that would make numbers of these cells, if there is one."""
    texts = [text for text in map(str, unread) if looks_numeric(text)]
    if looks_numeric(str(unread[0])):
        spellings = [
            option
            for option, marks in _SPELLINGS.items()
            if np.isfinite([*map(number_parser(*marks), texts)]).all()
        ]
        if spellings:
            shortest = [option for option in spellings if option.count("--") == spellings[0].count("--")]
            return f"If that is how the file writes numbers, add {' or '.join(map(repr, shortest))}."
        if re.search(r"\d[\s;|,]+-?\d", texts[0]):
            return "If that is several cells, give --separator: a character, tab or space."
    return "Correct the file, or choose other columns with --columns."
