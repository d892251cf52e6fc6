"""A user's file as a matrix: which columns go in, which stay out, and a note that says so."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsupcheck._messages import UsageError
from unsupcheck._settings import TableOptions
from unsupcheck._tables.cells import MISSING, Cells, Sheet, counted, holds_numbers, is_empty, refuse_totals
from unsupcheck._tables.limits import check_shape

_DEFAULTS = TableOptions()
_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".npz", ".json", ".pkl", ".feather", ".h5", ".gz", ".zip"}
# np.savetxt puts "# " before the first name.
_ID_NAME = re.compile(r"(?i:(.*[\s_.-])?id|(# )?index)|.*[a-z](ID|Id)")
_INDEX_NAME = re.compile(r"(?i:row\.?names?|unnamed: 0(\.\d+)*|level_0|__index_level_\d+__|\.\.\.1)")
_BLANK_IN_R = re.compile(r"X(\.\d+)?|\.\.\.\d+")  # what read.csv and readr call a column without a name
_LABEL_NAME = re.compile(r"(# )?(?i:labels?|class|cluster|target|prediction)")
_NAMES_SHOWN = 20


@dataclass(frozen=True)
class Table:
    X: NDArray[Any]  # (m, d), finite and C-contiguous; float64, or float32 if the file is
    columns: list[str]
    labels: NDArray[Any] | None
    note: str


def read_table(
    path: Path,
    *,
    columns: Sequence[str] | None = None,
    label_column: str | None = None,
    options: TableOptions = _DEFAULTS,
) -> Table:
    """The chosen columns, or else every numeric one that holds neither ids nor labels."""
    sheet, matrix = _read(path, options)
    label = None if label_column is None else _find(sheet, label_column)
    everything = range(len(sheet.names))
    if columns is None:
        left_out = _unusable(sheet, label) if matrix is None else {}  # a bare matrix has no ids or text
        chosen = [j for j in everything if j not in left_out]
    else:
        chosen = list(dict.fromkeys(_find(sheet, name) for name in columns))
        left_out = dict.fromkeys(set(everything).difference(chosen), "not chosen")
    if label is not None:
        left_out[label] = "labels"
    used = [j for j in chosen if j != label]
    if not used:
        raise UsageError(
            f"{path} has no numeric column to use; left out {_reasons(sheet, left_out)}. "
            "Check --columns, --separator and --skip-rows."
        )
    X = _matrix(sheet, used, matrix)
    refuse_totals(sheet, X)
    names = [sheet.name(j) for j in used]
    remarks = f" ({'; '.join(sheet.remarks)})" if sheet.remarks else ""
    note = f"Used {counted(len(X), 'row')}{remarks} and {counted(len(used), 'column')}: {_listed(names)}."
    if left_out:
        note += f" Left out {_reasons(sheet, left_out)}."
    return Table(X, names, None if label is None else sheet.labels(label), note)


def read_labels(path: Path, options: TableOptions = _DEFAULTS) -> NDArray[Any]:
    """The one column of a file that is named like labels, or that is not an index."""
    sheet, _ = _read(path, options)
    candidates = [j for j, cells in enumerate(sheet.columns) if sheet.names[j] or not is_empty(cells).all()]
    ids = [j for j in candidates if _is_id(sheet, j, min_rows=5 if j else 2)]  # an index tends to come first
    named = [j for j in candidates if _LABEL_NAME.fullmatch(sheet.names[j])]
    if len(candidates) > 1 and ids:
        _refuse_reordered(sheet, ids[0])
        candidates = [j for j in candidates if j != ids[0] and not _is_index(sheet, j)]
    candidates = named if len(named) == 1 else candidates
    if len(candidates) != 1 or sheet.names[candidates[0]].lower() in ("id", "index"):
        raise UsageError(
            f"{path} must hold one column of labels, perhaps after an index, but it has "
            f"{_listed([sheet.name(j) for j in candidates])}. Save the labels alone."
        )
    return sheet.labels(candidates[0])


def _matrix(sheet: Sheet, used: list[int], stored: Cells | None) -> NDArray[Any]:
    dtype = np.float32 if all(sheet.columns[j].dtype == np.float32 for j in used) else np.float64
    try:
        if stored is not None and used == list(range(len(sheet.names))) and _is_finite(stored):
            return np.ascontiguousarray(stored, dtype)
        return np.stack([sheet.numbers(j) for j in used], axis=1, dtype=dtype)
    except MemoryError as error:
        raise UsageError(f"{sheet.path} does not fit in the free memory. Save a part of it.") from error


def _read(path: Path, options: TableOptions) -> tuple[Sheet, Cells | None]:
    """The file's columns, and the matrix that they are views of, if there is one."""
    suffix = path.suffix.lower()
    try:
        if not path.is_file():
            raise UsageError(f"{path} {'is not a regular file' if path.exists() else 'does not exist'}.")
        if suffix in _OTHER_FORMATS:
            raise UsageError(f"{path}: {suffix} files are not read. Save it as CSV, TSV, Parquet or .npy.")
        if suffix == ".npy":
            matrix = _read_npy(path)
            return Sheet(path, [""] * matrix.shape[1], list(matrix.T)), matrix
        from unsupcheck._tables import database, text  # DuckDB is loaded only if it is needed

        is_parquet = suffix in (".parquet", ".pq")
        return database.read_parquet(path) if is_parquet else text.read_text(path, options), None
    except MemoryError as error:
        raise UsageError(f"{path} does not fit in the free memory. Save a part of it.") from error
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror or error}.") from error


def _read_npy(path: Path) -> Cells:
    try:
        layout = np.lib.format.open_memmap(path, mode="r")  # reads the header only, and never a pickle
        if layout.ndim not in (1, 2) or layout.dtype.kind not in "biufU":
            raise ValueError(f"it has shape {layout.shape} and type {layout.dtype}")
        check_shape(path, len(layout), layout.shape[1] if layout.ndim == 2 else 1)
        rows = len(layout)
        del layout  # its mapping counts against a limit on memory, as much as the matrix does
        matrix = np.load(path).reshape(rows, -1)
    except ValueError as error:
        raise UsageError(f"{path} is not a .npy matrix of real numbers: {error}") from error
    return matrix.astype(object if matrix.dtype.kind == "U" else matrix.dtype.newbyteorder("="), copy=False)


def _find(sheet: Sheet, wanted: str) -> int:
    """The column of that name, else of that name in another case, else at that position."""
    names = [sheet.name(j) for j in range(len(sheet.names))]
    matches = [j for j, name in enumerate(names) if name == wanted]
    matches = matches or [j for j, name in enumerate(names) if _folded(name) == _folded(wanted)]
    if len(matches) > 1:
        positions = _listed([str(j + 1) for j in matches])
        raise UsageError(f"{sheet.path} has several columns named {wanted!r}. Give a position: {positions}.")
    if matches:
        return matches[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise UsageError(f"{sheet.path} has no column {wanted!r}. It has {len(names)}: {_listed(names)}.")


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold().removeprefix("# ")


def _is_finite(matrix: Cells) -> bool:
    """Judged by the extremes, which takes no memory."""
    return matrix.dtype != object and bool(np.isfinite([matrix.min(), matrix.max()]).all())


def _unusable(sheet: Sheet, label: int | None) -> dict[int, str]:
    """Why each column that is no measurement stays out."""
    reasons = {}
    for j, cells in enumerate(sheet.columns):
        if is_empty(cells).all() or (cells.dtype == object and set(cells) <= MISSING):
            reasons[j] = "no values"
        elif _is_id(sheet, j, min_rows=5) and len(sheet.names) - (label is not None) > 1:
            reasons[j] = "id"
        elif not holds_numbers(cells):
            reasons[j] = "true or false" if cells.dtype == bool else "text"
        elif _LABEL_NAME.fullmatch(sheet.names[j]) and cells.dtype != object and not (cells % 1).any():
            reasons[j] = "named like labels"
    return reasons


def _is_id(sheet: Sheet, j: int, *, min_rows: int) -> bool:
    """Named like an id, saved as an index, or counting the rows."""
    if _ID_NAME.fullmatch(sheet.names[j]) or _is_index(sheet, j):
        return True
    cells = sheet.columns[j]
    if len(cells) < min_rows or cells.dtype.kind not in "iuf":
        return False
    return cells[0] in (0, 1) and bool((np.diff(cells) == 1).all())


def _is_index(sheet: Sheet, j: int) -> bool:
    """Row names that pandas or R saved, perhaps more than once."""
    name, cells = sheet.names[j], sheet.columns[j]
    if name in sheet.index or _INDEX_NAME.fullmatch(name) or (j == 0 and not name and any(sheet.names)):
        return True
    # X is also a coordinate, so it must stand in front, with no Y, and hold row numbers.
    if not name or not all(map(_BLANK_IN_R.fullmatch, filter(None, sheet.names[: j + 1]))):
        return False
    if {"Y", "y"} & {*sheet.names} or cells.dtype.kind not in "iuf":
        return False
    return bool(cells.min() >= 1 and not (cells % 1).any() and len(np.unique(cells)) == len(cells))


def _refuse_reordered(sheet: Sheet, j: int) -> None:
    """Labels are matched to rows by position, which is wrong if they were sorted after being numbered."""
    index = sheet.columns[j]
    if index.dtype.kind not in "iuf" or not index.min() <= 1:
        return
    if (np.diff(np.sort(index)) == 1).all() and (index[1:] < index[:-1]).any():
        raise UsageError(
            f"{sheet.path}: its row numbers are out of order. Sort the file by them, or remove them if the "
            "labels are in the order of the data already."
        )


def _reasons(sheet: Sheet, left_out: dict[int, str]) -> str:
    groups: dict[str, list[str]] = {}
    for j, reason in sorted(left_out.items()):
        groups.setdefault(reason, []).append(sheet.name(j))
    return "; ".join(f"{_listed(names)} ({reason})" for reason, names in groups.items())


def _listed(names: list[str]) -> str:
    if len(names) > _NAMES_SHOWN:
        names = [*names[:3], f"{len(names) - 4:,} more", names[-1]]
    return ", ".join(names)
