"""Tables are held in memory. These limits are checked before a file's cells are read, or while they are."""

from pathlib import Path

from unsupcheck._model.errors import UsageError

MAX_TEXT_BYTES = 1_000_000_000
MAX_CELLS = 250_000_000
MAX_COLUMNS = 10_000


def check_text_size(path: Path) -> None:
    if (size := path.stat().st_size) > MAX_TEXT_BYTES:
        raise UsageError(
            f"{path} has {size:,} bytes, and the limit for a text table is {MAX_TEXT_BYTES:,}. "
            "Save it as Parquet or .npy."
        )


def check_shape(path: Path, rows: int, columns: int) -> None:
    if not rows or not columns:
        raise UsageError(f"{path} has no {'columns' if rows else 'rows'} of data.")
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise UsageError(
            f"{path} has {columns:,} columns and {rows * columns:,} cells or more, and the limits are "
            f"{MAX_COLUMNS:,} and {MAX_CELLS:,}. Save a part of it."
        )
