"""Limits on a table: it must fit in memory, and sums of its squares must neither overflow nor vanish."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from unsupcheck._messages import UsageError

MAX_TEXT_BYTES = 1_000_000_000
MAX_CELLS = 250_000_000
MAX_COLUMNS = 10_000
MAX_MAGNITUDE = {"float64": 1e140, "float32": 1e15}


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


def check_magnitudes(X: Any, columns: Sequence[str] = (), precision: str | None = None) -> None:
    """`precision` is the one that X is worked on in, if that is not its own."""
    precision = precision or X.dtype.name
    limit = MAX_MAGNITUDE[precision]
    for j, (low, high) in enumerate(zip(X.min(axis=0), X.max(axis=0))):
        largest = max(-float(low), float(high))
        if largest and not 1 / limit <= largest <= limit:
            raise UsageError(
                f"column {repr(columns[j]) if columns else j + 1} holds {largest:.3g} as its largest "
                f"magnitude, and the limit is {limit if largest > 1 else 1 / limit:g}, because squares must "
                f"fit in {precision}. Rescale it."
            )
