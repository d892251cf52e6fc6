"""The fields of a call, and what can be done to a whole case because each field knows its part."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Labels
from unsupcheck.properties.common_fields import DATA
from unsupcheck.properties.fields import Choice, Clusters, Edit, Field, Group, Motion, Option, Points, Setting

_UNTOUCHED = Field()  # for what an experiment keeps in a case besides the call's arguments
# Forms of the input, which any case may have.
INPUT_FORMS = {
    "order": "X in Fortran order",
    "earlier_X": "after a call on other data",
    "X_before": "after a fit of the same object to other data",
}


@dataclass(frozen=True, eq=False)
class Form:
    inputs: Mapping[str, Field]  # the arguments, and then the controls

    def __getitem__(self, name: str) -> Field:
        return self.inputs.get(name, DATA if name in ("earlier_X", "X_before") else _UNTOUCHED)

    @cached_property
    def choice(self) -> tuple[str, Choice] | None:
        """The argument whose every value is a variant."""
        return next(((name, field) for name, field in self.inputs.items() if type(field) is Choice), None)

    @cached_property
    def option(self) -> tuple[str, Option] | None:
        return next(((name, field) for name, field in self.inputs.items() if isinstance(field, Option)), None)

    @cached_property
    def settings(self) -> dict[str, Setting]:
        return {name: field for name, field in self.inputs.items() if isinstance(field, Setting)}

    def sent(self, arguments: Values) -> Values:
        """As the subject gets them."""
        if not self.option or self.option[0] not in arguments:
            return arguments
        return arguments | {"X": self.option[1].sent(arguments[self.option[0]], arguments["X"])}

    def given(self, values: Values) -> Iterator[tuple[str, Field, Any]]:
        """Each input that the values hold, with a group taken apart."""
        for name, field in self.inputs.items():
            if name in values and isinstance(field, Group):
                yield from (
                    (f"{name} {part}", field.parts[part], value) for part, value in values[name].items()
                )
            elif name in values:
                yield name, field, values[name]

    def length(self, values: Values, size: str) -> int:
        lengths = (field.length(values[name], size) for name, field in self.inputs.items() if name in values)
        return next((length for length in lengths if length is not None), 0)

    def shape(self, values: Values) -> tuple[int, int, int]:
        """The rows, the columns and k, which is 0 where the call has none."""
        labels = (v for name, v in values.items() if isinstance(self[name], Clusters))
        m, d = values["X"].shape[-2:]
        return m, d, self.length(values, "k") or len(set(next(labels, ())))

    def keeping(self, values: Values, size: str, kept: Labels) -> Values:
        """With only these rows, columns, clusters or new rows, in this order."""
        return {name: self[name].keeping(value, size, kept) for name, value in values.items()}

    def reversed(self, values: Values, *sizes: str) -> Values:
        for size in sizes:
            values = self.keeping(values, size, np.arange(self.length(values, size))[::-1])
        return values

    def moved(self, values: Values, motion: Motion) -> Values:
        return {name: self[name].moved(value, motion) for name, value in values.items()}

    def with_points(self, values: Values, change: Edit) -> Values:
        return {name: self[name].with_points(value, change) for name, value in values.items()}

    def plainer(self, values: Values) -> Iterator[Callable[[Values], Values]]:
        for name in values:
            for edit in self[name].plainer():
                yield lambda values, name=name, edit=edit: values | {name: edit(values[name])}  # type: ignore[misc]

    def spare(self, values: Values, *, in_one_call: bool) -> list[str]:
        """What shrinking may try to drop."""
        when = ("always", "in one call") if in_one_call else ("always",)
        return [name for name in values if name in INPUT_FORMS or self[name].spare in when]

    def in_single_precision(self, values: Values) -> Values:
        """The data and the points that go with it as float32."""
        points = (name for name in values if isinstance(self[name], Points))
        return values | {name: values[name].astype(np.float32) for name in points}

    def in_few_bits(self, values: Values) -> Values:
        """Scaled to a few units, in numbers that half precision holds exactly.

        Many rows lie between 1 and 2, where their sum soon outgrows what one row can add to it.
        """
        rows = values["X"].reshape(-1, values["X"].shape[-1]).astype(float)
        middle = (rows.min(axis=0) + rows.max(axis=0)) / 2
        center, half_width, grid = (
            (1.5, 0.5, 128) if values["X"].ndim == 2 and len(rows) > 500 else (0, 8, 32)
        )
        scale = 2 ** np.floor(np.log2(half_width / (np.abs(rows - middle).max() or 1)))
        moved = self.moved(values, Motion(scale * np.eye(len(middle)), middle, center))
        box = center - half_width, center + half_width
        return self.with_points(moved, lambda points: (grid * points.clip(*box)).round() / grid + 0.0)

    def restored(self, stored: Values, dtype: str) -> Values:
        """From lists to arrays, with the data in `dtype`. Raises ValueError."""
        values = {name: self[name].restored(value) for name, value in _arrays(stored).items()}
        X = values["X"] = values["X"].astype(dtype)
        if X.ndim not in (2, 3):
            raise ValueError("X must be a matrix")
        for name, field in self.inputs.items():
            if isinstance(field, Clusters):
                values[name] = values[name].astype(np.int64)
                if len(values[name]) != len(X):
                    raise ValueError("X must have one label for each row")
        return self.in_single_precision(values) if dtype == "float32" else values


def _arrays(stored: Any, name: str = "") -> Any:
    if isinstance(stored, dict):
        return {name: _arrays(value, name) for name, value in stored.items()}
    if not isinstance(stored, list):
        return stored
    array = np.array(stored, dtype=float)
    if not array.size or not np.isfinite(array).all():
        raise ValueError(f"{name} is empty or not finite")
    return array
