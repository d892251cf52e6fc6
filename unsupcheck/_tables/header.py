"""Whether the first row of a text table names its columns. Where it could go either way, the user says."""

from pathlib import Path

import numpy as np

from unsupcheck._model.errors import UsageError
from unsupcheck._tables.cells import holds_numbers
from unsupcheck._tables.rows import Row
from unsupcheck._tables.spellings import MISSING, looks_numeric

LABEL_NAMES = frozenset({"label", "labels", "cluster", "clusters", "class", "prediction", "target", "x", "0"})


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
    if len(values) < len(tops) or counts_off(tops, [below[0].cell(j) for j in numeric]):
        raise _ambiguous(path, first)
    return False


def heads_row_names(rows: list[Row], quoted: bool) -> bool:
    """R's header is one cell short: it has none for the row names, which are distinct words or numbers."""
    first, below = rows[0], rows[1:]
    if not below or first.has_numbers or any(len(row.cells) != len(first.cells) + 1 for row in below):
        return False
    names = [row.cell(0) for row in below]
    if len(set(names)) < len(names) or not any(row.cells[-1] for row in below):
        return False
    if all(name.isdecimal() for name in names):
        return quoted or any(names == [str(i + start) for i in range(len(names))] for start in (0, 1))
    return not any(map(looks_numeric, names))


def _heads_index(first: Row, below: list[Row]) -> bool:
    """pandas and R leave the cell above their row numbers blank, and pandas' default names are 0, 1, 2."""
    if first.cell(0) or not all(row.cell(0).isdecimal() for row in below):
        return False
    names = first.cells[1:]
    return names == [str(j) for j in range(len(names))] or not any(map(looks_numeric, names))


def counts_off(first: list[str], second: list[str]) -> bool:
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
    return UsageError(
        f"{path}: {first.shown()} could be column names or data. Say which with --header or "
        f"--no-header, or skip it with --skip-rows {first.last_line} if it is a title."
    )
