"""What a law sees of one call: its arguments, its outputs, and the precision that it is held to."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.conventions import is_exact
from unsupcheck.properties.evidence import LIMIT, Evidence, Findings, Misbehaved, Refused, Undecided, worst
from unsupcheck.properties.fields import UNCAPPED, Clusters, Numbers, Points, Sizes

EPSILON = {"float64": 2.0**-52, "float32": 2.0**-23, "float16": 2.0**-10, "bfloat16": 2.0**-7}
HALF = ("float16", "bfloat16")
_HALF_LIMIT = 2  # in place of the engine's, which would leave nothing to check in so few digits
MOST_CELLS = 2_000_000  # of an array that may be copied a few times

watcher: ContextVar[Callable[[int, int], None] | None] = ContextVar("watcher", default=None)


def blocks(rows: int, size: int) -> Iterator[slice]:
    """Rows in blocks, so that memory stays flat and whoever waits on a large table can see progress."""
    report = watcher.get()
    for start in range(0, rows, size):
        yield slice(start, min(start + size, rows))
        if report:
            report(min(start + size, rows), rows)


def is_sparse(X: Any) -> bool:
    return hasattr(type(X), "tocsr")


def dense(rows: Any) -> Array:
    return rows.toarray() if is_sparse(rows) else rows


def roundings(terms: int) -> float:
    """Those of a sum, as they come out in practice: errors of either sign grow with the root of their number.

    The second part, times the limit, is the most that a plain running sum can lose.
    """
    return terms**0.5 + terms / (2 * LIMIT)


class Observation:
    """Arguments and outputs read as attributes. Each function's subclass adds what its laws share.

    The subject's conventions end here: a law gets values in one form, and never asks for a convention.

    An audit may bring data that is `sparse`, whose zeros nothing here fills in, or `large`: then X and the
    large outputs keep their dtype, and only a block of rows at a time is taken to float64.
    """

    recorded = False  # it is the one result of an audit
    takes_large = False  # its laws can work block by block
    takes_sparse = False  # and on a SciPy array of compressed rows

    def __init__(
        self,
        fields: Mapping[str, Numbers],
        arguments: Values,
        conventions: Mapping[str, Any],
        controls: frozenset[str],
        *,
        raw: bool,
    ) -> None:
        self.outputs: Values = {}
        self.fields, self.arguments, self.conventions = fields, arguments, conventions
        self.controls = controls
        self.returned: Values = {}  # the outputs as they came
        self.overwritten: tuple[str, ...] = ()
        # Of a sequence: its calls as Python, the one that gave each output, and what else it reports.
        self.script: Sequence[str] = ()
        self.readers: Mapping[str, str] = {}
        self.extras: Values = {}
        self.sparse = is_sparse(arguments["X"])
        self.m, self.d = arguments["X"].shape
        dtype = conventions.get("dtype", "float64")
        self.half = dtype in HALF
        self.spacing = max(EPSILON[dtype], EPSILON["float32"] * (arguments["X"].dtype == np.float32))
        self.eps: float = self.spacing * (_HALF_LIMIT / LIMIT if self.half else 1)
        # The roundings in a sum over the rows. In half precision such a sum must be kept in a wider type.
        self.terms: float = 1 if self.half else self.m
        self.raw = raw and not self.half

    @property
    def large(self) -> bool:
        """Whether it is judged block by block. Sparse rows are, where the laws can be."""
        return self.takes_large and self.recorded and (self.sparse or self.m * self.d > MOST_CELLS)

    @cached_property
    def X(self) -> Any:
        X = self.arguments["X"]
        return X if self.large and not self.sparse else X.astype(float, copy=False)

    def hold_to(self, terms: float, finer: float) -> None:
        """Tighten the error units: so many roundings in a sum over the rows, each `finer` times smaller."""
        self.terms, self.eps = min(self.terms, terms), self.eps / finer

    def by_rows(self, judge: Callable[[slice], Evidence]) -> Evidence:
        """Evidence on each row by itself, which large data gathers block by block."""
        if not self.large:
            return judge(slice(None))
        found = max(map(judge, self.row_blocks()), key=lambda evidence: evidence.ratio)
        if found.ratio <= LIMIT:
            return found
        parts = list(map(judge, self.row_blocks()))
        sides = ("got", "expected", "ratios", "excess")
        got, expected, ratios, excess = (np.concatenate([getattr(p, side) for p in parts]) for side in sides)
        sizes = np.concatenate([part.sizes for part in parts]) if _one_for_each(found) else found.sizes
        return replace(found, got=got, expected=expected, ratios=ratios, excess=excess, sizes=sizes)

    def row_blocks(self) -> Iterator[slice]:
        return blocks(self.m, 16_384 if self.sparse else max(256, min(16_384, 2**19 // self.d)))

    def __getattr__(self, name: str) -> Any:
        for values in (self.outputs, self.arguments):
            if name in values:
                return values[name]
        if name in self.fields:
            raise Undecided(f"this call returned no {name}")
        raise AttributeError(name)

    def as_returned(self, name: str) -> Any:
        if name not in self.returned:
            raise Undecided(f"this call returned no {name}")
        return self.returned[name]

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

    def offending_rows(self, evidence: Evidence) -> Iterable[int]:
        """The rows behind broken evidence that has no entry for each row."""
        return ()

    def right_outputs(self) -> Values:
        """Those that have one right value, which no law compares as such. A picture shows them."""
        return {}

    @property
    def mostly_wrong(self) -> bool:
        """Whether this one result is so far off that nothing subtler should be blamed."""
        return False

    @property
    def lengths(self) -> Sizes:
        k, new = self.arguments.get("k", 0), len(self.arguments.get("X_new", ()))
        counts = {name: value for name, value in self.arguments.items() if type(value) is int}
        return counts | {"m": self.m, "d": self.d, "k": k, "m-1": self.m - 1, "new": new}

    def accept(self, outputs: Values) -> None:
        """Take the outputs in float64, with labels counted from 0, or say why they are not valid."""
        self.returned = {name: value for name, value in outputs.items() if self._asked_for(name)}
        lengths = self.lengths
        self.outputs = {name: self._output(name, v, lengths) for name, v in self.returned.items()}
        if doublings := self.arguments.get("doublings"):
            self.outputs = {n: np.ldexp(v, -doublings * self._power(n)) for n, v in self.outputs.items()}
        self._tidy()
        for name, value in self.outputs.items():
            if not np.isfinite(value).all():
                if self.undefined():
                    raise Refused(f"{name} is undefined here")
                raise Misbehaved("invalid", f"{name} holds NaN or infinity")
        for name, value in self.outputs.items():
            if isinstance(field := self.fields[name], Clusters):
                self.outputs[name] = self._from_zero(name, value) if field.numbered else _names(name, value)
        for flaw in self.flaws():
            raise Misbehaved("invalid", flaw)

    def _output(self, name: str, value: Any, lengths: Sizes) -> Any:
        field = self.fields[name]
        table = self.large and field.by_row and value.ndim == 2 and value.dtype == np.float32
        if table and value.shape == field.expected_shape(value, lengths):
            return value
        return field.shaped(name, value, lengths)

    def _power(self, name: str) -> Any:
        """Of the data's scale, with which an output grows. Only a function `past_squares` is asked."""
        return int(isinstance(self.fields[name], Points))

    def _asked_for(self, name: str) -> bool:
        controls = self.fields[name].answers
        return not controls or any(control in self.arguments for control in controls.split("|"))

    def _tidy(self) -> None:
        """Bring shaped outputs into the form that the laws expect."""

    def _from_zero(self, name: str, labels: Array) -> Any:
        base, count, whole = self.conventions.get("label_base", 0), self.clusters, labels.astype(np.intp)
        if base is None:  # the first probes find out
            return whole
        if (whole != labels).any() or whole.min() < base or whole.max() >= base + count:
            raise Misbehaved("invalid", f"{name} must be whole numbers from {base} to {base + count - 1}")
        return whole - base

    @property
    def clusters(self) -> int:
        return self.arguments["k"]

    @property
    def uncapped(self) -> bool:
        """Whether convergence was asked for. A default cap that the caller could have raised may be low."""
        return self.arguments.get("max_iter", 0) >= UNCAPPED or "max_iter" not in self.controls

    @property
    def exact(self) -> bool:
        return is_exact(self.conventions)

    @property
    def textbook(self) -> bool:
        return self.exact and self.conventions.get("algorithm") != "other"

    @property
    def highest_n_iter(self) -> float:
        return self.arguments.get("max_iter", np.inf) + self.conventions.get("n_iter_extra", 1)

    @property
    def assignments_are_final(self) -> bool:
        """Whether the outputs for each row are known to belong to the returned parameters."""
        return self.conventions.get("assignments_at") == "final"

    @property
    def objective_is_final(self) -> bool:
        return self.conventions.get("objective_at") == "final"

    @property
    def objective_is_previous(self) -> bool:
        return self.conventions.get("objective_at") == "previous"

    def assignments(self, *, final: Iterable[Evidence], previous: Iterable[Evidence]) -> Findings:
        """Evidence on the outputs for each row, read as of the step that this subject takes them from.

        `final` holds them to the returned parameters, and `previous` to those of one step earlier.
        """
        now = list(final)
        if self.assignments_are_final or worst(now) <= LIMIT:
            return iter(now)
        before = list(previous)
        return iter(before if worst(before) <= LIMIT or "assignments_at" in self.conventions else now)

    @cached_property
    def box(self) -> tuple[Array, Array]:
        low, high = (dense(edge).ravel().astype(float) for edge in (self.X.min(axis=0), self.X.max(axis=0)))
        return low, high

    @cached_property
    def squared_lengths(self) -> Array:
        """Of sparse rows."""
        return self.X.power(2).sum(axis=1)

    @cached_property
    def longest_row(self) -> int:
        """The terms in a product of two rows. The zeros of sparse rows add no rounding, and do not count."""
        return int(np.diff(self.X.indptr).max()) if self.sparse else self.d

    @cached_property
    def top(self) -> Array:
        """The largest magnitude in each column."""
        return np.maximum(-self.box[0], self.box[1])

    @cached_property
    def magnitude(self) -> float:
        """M: no row is farther from the origin."""
        return float(np.sqrt(self.squared_lengths.max() if self.sparse else self.top @ self.top))

    @cached_property
    def radius(self) -> float:
        """R: no row is farther from the middle of the data, which for sparse rows is the origin."""
        if self.sparse:
            return self.magnitude
        extent = self.box[1] - self.box[0]
        return float(np.sqrt(extent @ extent)) / 2

    @cached_property
    def spread(self) -> float:
        """The root of the total variance, from at most 10,000 rows if they are dense."""
        if self.sparse:
            return float(np.linalg.norm(self.deviations))
        return float(np.sqrt(self.X[:: 1 + self.m // 10_000].var(axis=0, dtype=float).sum()))

    @cached_property
    def _first_row_to_mean(self) -> Array:
        first = self.X[0].astype(float)
        return np.sum([(self.X[rows] - first).sum(axis=0) for rows in self.row_blocks()], axis=0) / self.m

    def centered(self, points: Array) -> Array:
        """Less the mean of the data, which is taken around the first row to keep every digit."""
        if self.sparse:
            return points - self.data_mean
        return (points - self.X[0].astype(float)) - self._first_row_to_mean

    @cached_property
    def data_mean(self) -> Array:
        return self.X.sum(axis=0) / self.m if self.sparse else self.X[0] + self._first_row_to_mean

    @cached_property
    def data_covariance(self) -> Array:
        if self.sparse:
            return dense(self.X.T @ self.X) / self.m - np.outer(self.data_mean, self.data_mean)
        parts = (self.centered(self.X[rows]) for rows in self.row_blocks())
        return sum((part.T @ part for part in parts), np.zeros((self.d, self.d))) / self.m

    @cached_property
    def deviations(self) -> Array:
        """The standard deviation of each column."""
        if self.sparse:
            return np.sqrt(np.maximum(self.X.power(2).sum(axis=0) / self.m - self.data_mean**2, 0))
        squares = [(self.centered(self.X[rows]) ** 2).sum(axis=0) for rows in self.row_blocks()]
        return np.sqrt(np.sum(squares, axis=0) / self.m)

    @property
    def constant_column(self) -> bool:
        """Whether some column varies by no more than rounding."""
        return bool((self.deviations <= LIMIT * self.terms * self.eps * self.top).any())

    def squared_distance_error(self, reach: float = 0.0) -> float:
        """u: the rounding error of a squared distance between points within `reach` of the data."""
        R, M = self.radius + reach, self.magnitude + reach
        if self.raw or self.sparse:
            return self.eps * (self.longest_row + 2) * M * M
        return self.eps * ((self.d + 2) * R * R + M * R) + (self.eps * M) ** 2

    def reach(self, points: Array) -> float:
        """How far the points lie outside the box around the data."""
        outside = np.maximum(np.maximum(self.box[0] - points, points - self.box[1]), 0)
        return float(np.sqrt((outside**2).sum(axis=1).max()))


def _one_for_each(evidence: Evidence) -> bool:
    """Whether its sizes go by row."""
    return np.ndim(evidence.sizes) == np.ndim(evidence.excess) and len(evidence.sizes) == len(evidence.excess)


def _names(name: str, labels: Array) -> Any:
    if (labels % 1).any():
        raise Misbehaved("invalid", f"{name} must be whole numbers")
    return labels.astype(np.intp)


# What correct code may differ by besides rounding, in several functions.

MODEST_GAIN = 0.01  # a row: a stopping tolerance on the log-likelihood is taken to be no looser
MOST_RIDGE = 1e-4  # the largest ridge or floor that code adds without being asked
APPROXIMATION = 0.1  # of a result that is declared approximate, as one from a sample of the rows is


def small_move(fit: Observation) -> float:
    """How far a center may still move when a modest tolerance stops the loop.

    That is 2% of the spread for a relative tolerance. On ordinary data an absolute one adds up to 0.01.
    """
    return 0.02 * fit.spread + (min(0.01, fit.spread / 10) if fit.raw else 0)
