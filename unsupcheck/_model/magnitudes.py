"""The sizes of numbers that can be judged: sums of their squares must neither overflow nor vanish."""

from collections.abc import Sequence
from typing import Any

from unsupcheck._model.errors import UsageError

LIMITS = {"float64": 1e140, "float32": 1e15}


def check_magnitudes(X: Any, columns: Sequence[str] = (), precision: str | None = None) -> None:
    """`precision` is the one that X is worked on in, if that is not its own."""
    precision = precision or X.dtype.name
    limit = LIMITS[precision]
    for j, (low, high) in enumerate(zip(X.min(axis=0), X.max(axis=0))):
        largest = max(-float(low), float(high))
        if largest and not 1 / limit <= largest <= limit:
            raise UsageError(
                f"column {repr(columns[j]) if columns else j + 1} holds {largest:.3g} as its largest "
                f"magnitude, and the limit is {limit if largest > 1 else 1 / limit:g}, because squares must "
                f"fit in {precision}. Rescale it."
            )
