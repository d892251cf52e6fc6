"""Kinds of fields. A field is an argument, a control or an output of a function.

Its kind knows its shape, and how its value follows a deleted row or column, a motion of the data and a
rounding. Shapes are written in sizes: m rows, d columns, k clusters or components, and new rows.
"""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from unsupcheck.fixtures.case import Values, without
from unsupcheck.fixtures.extremes import PAST_SQUARES
from unsupcheck.oracle._inputs import Array, InvalidInput, Labels, finite, row_weights
from unsupcheck.properties.evidence import Misbehaved, first_seen

Sizes = Mapping[str, int]
Edit = Callable[[Any], Any]


class Motion(NamedTuple):
    """x -> (x - origin) @ matrix + shift."""

    matrix: Array
    origin: Any = 0.0
    shift: Any = 0.0

    def of(self, points: Array) -> Array:
        return (points - self.origin) @ self.matrix + self.shift


def one_digit(array: Array) -> Array:
    return np.array([float(f"{value:.1g}") for value in array.ravel()]).reshape(array.shape)


@dataclass(frozen=True)
class Field:
    """As it stands, a value that no change of the data touches."""

    _: KW_ONLY
    about: str = ""  # for the manual and for new subjects
    default: Callable[[Values], Any] | None = None  # for a subject that requires it, where a case has none
    spare: Literal["never", "in one call", "always"] = "never"  # where shrinking may drop it from a case
    audited: bool = False  # a control that an audit can be told of
    # A value to try first: a subject may reject it, or mean something else by a parameter of this name.
    trial: Callable[[Values], Any] | None = None
    in_place_of: str = ""  # the control that is left out when this one is given

    @property
    def layout(self) -> str:
        """Its shape, as the manual writes it."""
        return ""

    def length(self, value: Any, size: str) -> int | None:
        """What the value shows that size to be."""
        return None

    def keeping(self, value: Any, size: str, kept: Labels) -> Any:
        """With only these rows, columns or clusters, in this order."""
        return value

    def moved(self, value: Any, motion: Motion) -> Any:
        return value

    def with_points(self, value: Any, change: Edit) -> Any:
        """With `change` applied to whatever in it holds points of the data's space."""
        return value

    def plainer(self) -> Iterator[Edit]:
        """Edits that make a value easier to read. Each is tried on what the ones before it left."""
        return iter(())

    def restored(self, value: Any) -> Any:
        """From a saved case, whose lists have become arrays of floats."""
        return value

    def allows(self, value: Any) -> bool:
        """Whether a shrunk value still makes a valid call."""
        return True

    def checked(self, name: str, value: Any, sizes: Sizes) -> Any:
        """A value that a user gave. Raises `InvalidInput`."""
        return value


@dataclass(frozen=True)
class Setting(Field):
    """A number from 0 that steers the algorithm."""

    plainest: float | None = None
    in_place_of_zero: float | None = None  # for a subject that rejects 0 on purpose

    def plainer(self) -> Iterator[Edit]:
        if self.plainest is not None:
            yield lambda value: self.plainest

    def checked(self, name: str, value: Any, sizes: Sizes) -> Any:
        if not (type(value) in (int, float) and 0 <= value < np.inf):
            raise InvalidInput(f"{name} must be a number from 0, not {value!r}")
        return value


@dataclass(frozen=True)
class Limit(Setting):
    """A whole number from 1."""

    def checked(self, name: str, value: Any, sizes: Sizes) -> Any:
        if not (type(value) is int and value >= 1):
            raise InvalidInput(f"{name} must be a whole number from 1, not {value!r}")
        return value


@dataclass(frozen=True)
class Count(Limit):
    """The size k."""

    def length(self, value: int, size: str) -> int | None:
        return value if size == "k" else None

    def keeping(self, value: int, size: str, kept: Labels) -> int:
        return len(kept) if size == "k" else value


@dataclass(frozen=True)
class Choice(Field):
    """One of a few words that choose what is computed. Each is a variant with verdicts of its own."""

    values: tuple[str, ...]
    on_request: tuple[str, ...] = ()  # further values, for a subject that lists them in a declaration
    declared_as: str = ""  # the name of that declaration

    @property
    def every(self) -> tuple[str, ...]:
        return self.values + self.on_request

    @property
    def layout(self) -> str:
        further = f"; if declared, also {', '.join(self.on_request)}" * bool(self.on_request)
        return f"({', '.join(self.values[:-1])} or {self.values[-1]}{further})"

    def checked(self, name: str, value: Any, sizes: Sizes) -> Any:
        if value not in self.every:
            raise InvalidInput(f"{name} must be one of: {', '.join(self.every)}")
        return value


@dataclass(frozen=True)
class Option(Choice):
    """A second choice. Its first value is the usual one, and adds nothing to a variant's name."""

    suits: Callable[[str, str | None], bool] = lambda value, choice: True
    sent: Callable[[str, Array], Array] = lambda value, X: X  # the data, as the subject gets it


@dataclass(frozen=True)
class Switch(Field):
    def checked(self, name: str, value: Any, sizes: Sizes) -> Any:
        if type(value) is not bool:
            raise InvalidInput(f"{name} must be true or false, not {value!r}")
        return value


@dataclass(frozen=True)
class Chunks(Field):
    """A tuple of row counts that sum to m."""

    def keeping(self, value: tuple[int, ...], size: str, kept: Labels) -> tuple[int, ...]:
        if size != "m":
            return value
        counts = np.bincount(np.repeat(np.arange(len(value)), value)[kept])
        return tuple(counts[counts > 0].tolist())

    def plainer(self) -> Iterator[Edit]:
        yield lambda chunks: (chunks[0], sum(chunks[1:])) if len(chunks) > 2 else chunks

    def restored(self, value: Array) -> tuple[int, ...]:
        return tuple(map(int, value))

    def checked(self, name: str, value: Any, sizes: Sizes) -> Any:
        if not isinstance(value, list | tuple) or not all(type(n) is int and n > 0 for n in value):
            raise InvalidInput(f"{name} must be a list of row counts, not {value!r}")
        return tuple(value)


@dataclass(frozen=True)
class Numbers(Field):
    """An array with the shape "m k" or the like, or with the shape "" a single number."""

    shape: str = ""
    _: KW_ONLY
    answers: str | None = None  # the control without which this output means nothing; "a|b" is either
    follows: tuple[str, ...] = ()  # the outputs that it is worked out from, which a counterexample shows
    slips: Mapping[str, str] = dataclasses.field(default_factory=dict)  # advice by wrong shape; * is any size
    heading: str | None = None  # of its column beside the rows of a counterexample

    @property
    def axes(self) -> list[str]:
        return self.shape.split()

    @property
    def by_row(self) -> bool:
        return self.axes[:1] == ["m"]

    @property
    def layout(self) -> str:
        return f"({','.join(self.axes)})" if self.shape else ""

    def length(self, value: Array, size: str) -> int | None:
        axes = self.axes
        return value.shape[axes.index(size) - len(axes)] if size in axes else None

    def keeping(self, value: Array, size: str, kept: Labels) -> Array:
        for axis, name in enumerate(self.axes):
            value = value.take(kept, axis) if name == size else value
        return value

    def checked(self, name: str, value: Any, sizes: Sizes) -> Any:
        return finite(value, name, *(sizes.get(size) for size in self.axes))

    def measured(self, value: Array) -> Array | None:
        """A view of the part that was computed in floating point, if any was."""
        return value

    def expected_shape(self, value: Array, sizes: Sizes) -> tuple[int, ...]:
        return tuple(int(size) if size.isdigit() else sizes[size] for size in self.axes)

    def shaped(self, name: str, value: Any, sizes: Sizes) -> Any:
        """An output in float64 and in its shape. Raises `Misbehaved`."""
        if value.dtype.kind == "c":
            raise Misbehaved("invalid", f"{name} is complex")
        if value.dtype.kind not in "biuf":
            raise Misbehaved("invalid", f"{name} is not an array of numbers: {value}")
        shape = self.expected_shape(value, sizes)
        # Many languages drop a length of 1, or wrap a number in a list.
        squeezed = value.ndim < len(shape) and value.squeeze().shape == tuple(n for n in shape if n != 1)
        if value.shape == shape or squeezed or (not shape and value.size == 1):
            return value.astype(float, copy=False).reshape(shape)[()]
        message = f"{name} has shape {value.shape}, not ({', '.join(self.axes)}) = {shape}"
        raise Misbehaved("invalid", message, slip=self._slip(name, value.shape, shape, sizes))

    def _slip(self, name: str, got: tuple[int, ...], wanted: tuple[int, ...], sizes: Sizes) -> str:
        for shape, advice in self.slips.items():
            axes = shape.split()
            if len(axes) == len(got) and all(
                a in ("*", str(n)) or sizes.get(a) == n for a, n in zip(axes, got)
            ):
                return advice
        if got == wanted[::-1]:
            return f"Return {name} transposed."
        if len(wanted) == 1 and got in ((*wanted, 1), (1, *wanted)):
            return f"Return {name} as a flat list, not as a column or a row of a matrix."
        return ""


@dataclass(frozen=True)
class Whole(Numbers):
    """Counts or flags, which say nothing of the precision."""

    def measured(self, value: Array) -> None:
        return None


@dataclass(frozen=True)
class Clusters(Whole):
    """A label for each row."""

    numbered: bool = True  # they point at the k centers or components, and are not just names

    def plainer(self) -> Iterator[Edit]:
        yield first_seen

    def allows(self, value: Labels) -> bool:
        return len(set(value)) >= 2

    def checked(self, name: str, value: Any, sizes: Sizes) -> Any:
        return value


@dataclass(frozen=True)
class Points(Numbers):
    """Places in the data's space, one in each row."""

    def moved(self, value: Array, motion: Motion) -> Array:
        return motion.of(value).astype(np.result_type(value, np.float32))

    def with_points(self, value: Array, change: Edit) -> Array:
        return change(value)


@dataclass(frozen=True)
class Directions(Numbers):
    """Vectors in the data's space, one in each row."""

    caption: str = ""  # of their plot
    standardized: bool = False  # they belong to the standardized columns


@dataclass(frozen=True)
class Weights(Numbers):
    """How much each row counts."""

    def plainer(self) -> Iterator[Edit]:
        yield np.ceil

    def checked(self, name: str, value: Any, sizes: Sizes) -> Any:
        return row_weights(value, sizes["m"])


@dataclass(frozen=True)
class Trace(Numbers):
    """An objective, step by step. It is evidence, and never a field of a call."""


@dataclass(frozen=True)
class Group(Field):
    """A dict of fields."""

    parts: Mapping[str, Field]

    @property
    def layout(self) -> str:
        return f"(a dict of {', '.join(self.parts)})"

    def keeping(self, value: Values, size: str, kept: Labels) -> Values:
        return {name: self.parts[name].keeping(part, size, kept) for name, part in value.items()}

    def moved(self, value: Values, motion: Motion) -> Values:
        return {name: self.parts[name].moved(part, motion) for name, part in value.items()}

    def with_points(self, value: Values, change: Edit) -> Values:
        return {name: self.parts[name].with_points(part, change) for name, part in value.items()}

    def plainer(self) -> Iterator[Edit]:
        for name, part in self.parts.items():
            for edit in part.plainer():
                yield lambda value, name=name, edit=edit: value | {name: edit(value[name])}  # type: ignore[misc]


# Fields that mean the same in several functions.

UNCAPPED = 300  # a max_iter that asks for convergence
TINY_TOL = 1e-12

DATA = Points("m d", about="the data")
K = Count(about="the number of clusters or components", audited=True)
MAX_ITER = Limit(
    plainest=1,
    about="the most steps to take; 300 or more when convergence is wanted",
    default=lambda values: UNCAPPED,
    trial=lambda values: 1,
    audited=True,
)
TOL = Setting(
    about="the stopping tolerance, in your own terms; 0 or tiny",
    default=lambda values: 1e-6,
    spare="in one call",
    in_place_of_zero=TINY_TOL,
)
SEED = Setting(plainest=0, in_place_of_zero=100, about="for the random start", default=lambda values: 1)
N_INIT = Limit(
    plainest=1,
    about="how many starts to try, keeping the best; 1 with `init`",
    default=lambda values: 1,
    spare="in one call",
)
X_NEW = Points(
    "new d",
    about="rows that are not fitted",
    default=lambda values: values["X"][:2].astype(float),
    spare="always",
    audited=True,
)
CHUNKS = Chunks(
    about="a list of row counts that sum to m: feed the rows in these pieces, as `partial_fit` does",
    default=lambda values: (len(values["X"]),),
    trial=lambda values: (len(values["X"]) - len(values["X"]) // 2, len(values["X"]) // 2),
    audited=True,
)
N_ITER = Whole(about="the steps taken, give or take the one that noticed convergence")


def predicted(*follows: str) -> Clusters:
    return Clusters("new", about="the label of each row of `X_new`", answers="X_new", follows=follows)


def log_likelihood(*follows: str) -> Numbers:
    advice = "Return one number: the sum or the mean over the rows, after the last step."
    return Numbers(about="the sum or the mean over the rows", follows=follows, slips={"*": advice})


_UNTOUCHED = Field()  # for what an experiment keeps in a case besides the call's arguments
# Forms of the input, which any case may have.
INPUT_FORMS = {
    "order": "X in Fortran order",
    "earlier_X": "after a call on other data",
    "doublings": f"X times 2**{PAST_SQUARES.doublings}, with the outputs scaled back",
}


@dataclass(frozen=True, eq=False)
class Form:
    """The fields of a call, and what can be done to a whole case because each field knows its part."""

    inputs: Mapping[str, Field]  # the arguments, and then the controls

    def __getitem__(self, name: str) -> Field:
        return self.inputs.get(name, DATA if name == "earlier_X" else _UNTOUCHED)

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
        if doublings := arguments.get("doublings"):
            arguments = self.with_points(without(arguments, "doublings"), lambda p: np.ldexp(p, doublings))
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
