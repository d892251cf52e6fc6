"""One call of the subject: its arguments, its outputs, and the precision that it is held to."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array, InvalidInput

EPSILON = {"float64": 2.0**-52, "float32": 2.0**-23}


class Undecided(Exception):
    """The case decides nothing."""


class Refused(Undecided):
    """The subject raised an exception where the contract allows one."""


class Declined(Undecided):
    """The subject raised NotImplementedError."""


# A singular covariance, or a formula with no value, decides nothing either.
UNDECIDABLE = (Undecided, InvalidInput, np.linalg.LinAlgError)


class Misbehaved(Exception):
    """A call gave no valid outputs, which breaks every law that was waiting for them."""

    def __init__(self, kind: str, message: str, *, detail: str = "", slip: str = "") -> None:
        super().__init__(message)
        self.kind = kind  # invalid, raised, crashed, hung or exhausted
        self.detail = detail  # the traceback and the end of stderr
        self.slip = slip  # how to mend the adapter, where the shape gives it away


class Run:
    """Arguments and outputs read as attributes. Each function's subclass adds what its laws share."""

    shapes: ClassVar[dict[str, str]]  # of each output, in the sizes m, d, k and new

    def __init__(
        self, arguments: Values, conventions: Mapping[str, Any], controls: frozenset[str], *, raw: bool
    ) -> None:
        self.arguments, self.conventions, self.controls, self.raw = arguments, conventions, controls, raw
        self.outputs: Values = {}
        self.returned: Values = {}  # the outputs as they came
        self.overwritten: tuple[str, ...] = ()
        self.X: Array = np.asarray(arguments["X"], dtype=float)
        self.m, self.d = self.X.shape
        single = arguments["X"].dtype == np.float32
        self.eps: float = EPSILON["float32" if single else conventions.get("dtype", "float64")]

    def __getattr__(self, name: str) -> Any:
        for values in (self.outputs, self.arguments):
            if name in values:
                return values[name]
        if name in self.shapes:
            raise Undecided(f"this call returned no {name}")
        raise AttributeError(name)

    def __contains__(self, name: str) -> bool:
        return name in self.outputs or name in self.arguments

    def has(self, *names: str) -> bool:
        return all(name in self for name in names)

    def excuse(self) -> str | None:
        """Why the subject may raise an exception here."""
        return None

    def undefined(self) -> bool:
        """Whether the mathematics has no answer here, so that NaN decides nothing."""
        return False

    def flaws(self) -> Iterator[str]:
        """What is impossible about outputs that are finite and of the right shape."""
        return iter(())

    def accept(self, outputs: Values) -> None:
        """Take the outputs in float64, with labels counted from 0, or say why they are not valid."""
        self.returned = outputs
        self.outputs = {name: self._shaped(name, value) for name, value in outputs.items()}
        self._tidy()
        for name, value in self.outputs.items():
            if not np.isfinite(value).all():
                if self.undefined():
                    raise Refused(f"{name} is undefined here")
                raise Misbehaved("invalid", f"{name} holds NaN or infinity")
        for name in ("labels", "predicted"):
            if name in self.outputs:
                self.outputs[name] = self._labels(name, self.outputs[name])
        for flaw in self.flaws():
            raise Misbehaved("invalid", flaw)

    def _tidy(self) -> None:
        """Bring shaped outputs into the form that the laws expect."""

    def _expected_shape(self, name: str, value: Array) -> tuple[int, ...]:
        sizes = {"m": self.m, "d": self.d, "k": self.arguments.get("k", 0), "m-1": self.m - 1, "4": 4}
        sizes["new"] = len(self.arguments.get("X_new", ()))
        return tuple(sizes[size] for size in self.shapes[name].split())

    def _shaped(self, name: str, value: Any) -> Any:
        if value.dtype.kind == "c":
            raise Misbehaved("invalid", f"{name} is complex")
        if value.dtype.kind not in "biuf":
            raise Misbehaved("invalid", f"{name} is not an array of numbers: {value}")
        shape = self._expected_shape(name, value)
        # Many languages drop a length of 1, or wrap a number in a list.
        squeezed = value.ndim < len(shape) and value.squeeze().shape == tuple(n for n in shape if n != 1)
        if value.shape == shape or squeezed or (not shape and value.size == 1):
            return value.astype(float, copy=False).reshape(shape)[()]
        wanted = f"({', '.join(self.shapes[name].split())}) = {shape}"
        message = f"{name} has shape {value.shape}, not {wanted}"
        raise Misbehaved("invalid", message, slip=self._slip(name, value.shape, shape))

    def _slip(self, name: str, got: tuple[int, ...], wanted: tuple[int, ...]) -> str:
        if got == wanted[::-1]:
            return f"Return {name} transposed."
        if len(wanted) == 1 and got in ((*wanted, 1), (1, *wanted)):
            return f"Return {name} as a flat list, not as a column or a row of a matrix."
        return ""

    def _labels(self, name: str, labels: Array) -> Any:
        base, count = self.conventions.get("label_base", 0), self.clusters
        if base is None:  # the first probes find out
            return labels.astype(np.intp)
        if (labels % 1).any() or labels.min() < base or labels.max() >= base + count:
            raise Misbehaved("invalid", f"{name} must be whole numbers from {base} to {base + count - 1}")
        return labels.astype(np.intp) - base

    @property
    def clusters(self) -> int:
        return self.arguments["k"]

    @property
    def uncapped(self) -> bool:
        """Whether convergence was asked for. A default cap that the caller could have raised may be low."""
        return self.arguments.get("max_iter", 0) >= 300 or "max_iter" not in self.controls

    @property
    def exact(self) -> bool:
        return not self.conventions.get("approximate")

    @property
    def textbook(self) -> bool:
        return self.exact and self.conventions.get("algorithm") != "other"

    def final(self, convention: str) -> bool:
        """Whether `assignments_at` or `objective_at` is known to be the returned parameters."""
        return self.conventions.get(convention) == "final"

    @cached_property
    def box(self) -> tuple[Array, Array]:
        return self.X.min(axis=0), self.X.max(axis=0)

    @cached_property
    def top(self) -> Array:
        """The largest magnitude in each column."""
        return np.maximum(-self.box[0], self.box[1])

    @cached_property
    def magnitude(self) -> float:
        """M: no row is farther from the origin."""
        return float(np.sqrt(self.top @ self.top))

    @cached_property
    def radius(self) -> float:
        """R: no row is farther from the middle of the data."""
        extent = self.box[1] - self.box[0]
        return float(np.sqrt(extent @ extent)) / 2

    @cached_property
    def spread(self) -> float:
        """The root of the total variance, from at most 10,000 rows."""
        return float(np.sqrt(self.X[:: 1 + self.m // 10_000].var(axis=0).sum()))

    @cached_property
    def small_move(self) -> float:
        """How far a center may still move when a modest tolerance, relative or absolute, stops the loop."""
        return 0.02 * self.spread + (min(0.01, self.spread / 10) if self.raw else 0)

    def squared_distance_error(self, reach: float = 0.0) -> float:
        """u: the rounding error of a squared distance between points within `reach` of the data."""
        R, M = self.radius + reach, self.magnitude + reach
        if self.raw:
            return self.eps * (self.d + 2) * M * M
        return self.eps * ((self.d + 2) * R * R + M * R) + (self.eps * M) ** 2

    def reach(self, points: Array) -> float:
        """How far the points lie outside the box around the data."""
        outside = np.maximum(np.maximum(self.box[0] - points, points - self.box[1]), 0)
        return float(np.sqrt((outside**2).sum(axis=1).max()))
