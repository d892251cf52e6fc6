"""A file's cells, column by column, and how they become numbers or labels."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsupcheck._model.errors import UsageError
from unsupcheck._model.table_options import TableOptions
from unsupcheck._tables.spellings import (
    MISSING,
    PLAIN,
    Spelling,
    choices,
    looks_numeric,
    shared,
    spellings_of,
)

Cells = NDArray[Any]  # numbers with NaN for an empty cell, or str objects with "" for one


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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


@dataclass(frozen=True)
class Reading:
    """How a text file's numbers were read."""

    spelling: Spelling = PLAIN
    suited: list[list[Spelling]] = field(default_factory=list)  # the spellings that read each column
    doubts: dict[int, str] = field(default_factory=dict)  # a cell of each column that has two readings
    remark: str = ""


@dataclass(frozen=True)
class Sheet:
    """The data rows of a file, before any column is chosen."""

    path: Path
    names: list[str]  # "" where the file gives none
    columns: list[Cells]
    options: TableOptions = field(default_factory=TableOptions)
    lines: NDArray[np.int64] | None = None  # of each row, in a text file
    remarks: tuple[str, ...] = ()
    reading: Reading = field(default_factory=Reading)

    def name(self, j: int) -> str:
        return self.names[j] or f"column {j + 1}"

    def numbers(self, j: int, used: list[int]) -> Cells:
        """Column j as finite numbers, or an error whose advice suits all the columns used."""
        values = cells = self.columns[j]
        if doubt := self.reading.doubts.get(j):
            raise UsageError(
                f"{self.path}: {doubt!r} in column {self._shown(j)} could be read in two ways. "
                f"Add {choices(doubt, shared(self.reading.suited), self.options)}."
            )
        if cells.dtype == object:
            values = np.fromiter(map(self.reading.spelling.number, cells), float, len(cells))
        bad = ~np.isfinite(values)
        if bad.any():
            advice = self._advice(j, str(cells[bad.argmax()]), used)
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
        names, places, counts = np.unique(
            self.columns[j].astype(str), return_inverse=True, return_counts=True
        )
        numbers = np.array([*map(self.reading.spelling.number, names)])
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
        others = f" ({bad.sum():,} such cells in this column)" if bad.sum() > 1 else ""
        return f"{self.path}: row {i + 1}{line}, column {self._shown(j)} {problem}{others}."

    def _shown(self, j: int) -> str:
        return repr(self.names[j]) if self.names[j] else str(j + 1)

    def _advice(self, j: int, unread: str, used: list[int]) -> str:
        """The option that would make a number of this cell, if there is one."""
        if self.lines is not None and looks_numeric(unread):
            own = spellings_of("\n".join(filter(looks_numeric, self.columns[j])))
            suited = shared([own, *(self.reading.suited[k] for k in used)]) if own else []
            suited = [spelling for spelling in suited if np.isfinite(spelling.number(unread))]
            # A decimal mark that the user gave is kept if it can be.
            suited = [spelling for spelling in suited if spelling.decimal == self.options.decimal] or suited
            if suited:
                return f"Add {choices(unread, suited, self.options)}."
            if not spellings_of(unread) and re.search(r"\d[\s;|,]+-?\d", unread):
                return "If that is several cells, give --separator: a character, tab or space."
        return "Correct the file, or choose other columns with --columns."
