"""Lines of text as rows of cells, each with its place in the file."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from unsupcheck._tables.spellings import MISSING, looks_numeric


class Row(NamedTuple):
    line: int  # from 1
    last_line: int  # a later one if a cell holds a line break
    cells: list[str]

    @property
    def width(self) -> int:
        """Without the empty cells at its end."""
        return next((j for j in range(len(self.cells), 0, -1) if self.cells[j - 1]), 0)

    @property
    def has_numbers(self) -> bool:
        return any(looks_numeric(cell) or cell in MISSING for cell in self.cells)

    def cell(self, j: int) -> str:
        return self.cells[j] if j < len(self.cells) else ""

    def shown(self) -> str:
        return f"line {self.line} ({', '.join(filter(None, self.cells))[:60]!r})"


class OpenQuote(Exception):
    """The text ends inside quotes, in the row that starts on the line given."""


def rows_of(lines: Iterable[str], separator: str, skipped: int = 0) -> Iterator[Row]:
    """The rows that hold anything. `skipped` lines came before these."""
    # An empty line is added, which only an open quote keeps from being a row of its own.
    reader = csv.reader(chain(lines, ["\n"]), delimiter=separator, skipinitialspace=True)
    line, held = skipped + 1, None
    for cells in reader:
        if held and any(held.cells):
            yield held
        held = Row(line, skipped + reader.line_num, [*map(str.strip, cells)])
        line = held.last_line + 1
    if held and held.cells:
        raise OpenQuote(held.line)
