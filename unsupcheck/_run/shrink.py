"""Shrink a failing case by editing its arrays, keeping each edit under which the law still breaks."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from unsupcheck._run.verdict import Failure
from unsupcheck.fixtures.case import SMALL, Case, Values, degenerate, ordinary_magnitudes, without
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.fields import Form, Motion, Points
from unsupcheck.properties.function import Function


def _on_grid(form: Form, values: Values, origin: Any, step: Any) -> Values:
    """Points as whole numbers of steps from the origin, and the other fields in the same units."""
    X = values["X"]
    scaled = form.moved(values, Motion(np.eye(X.shape[1]) / step, origin))
    rounded = form.with_points(scaled, lambda points: points.round() + 0.0)  # adding 0.0 turns -0.0 into 0.0
    return rounded | {"X": rounded["X"].astype(X.dtype)}


def small_integers(form: Form, values: Values) -> Iterator[Values]:
    X = values["X"].astype(float)
    extent, top = np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1), np.abs(X).max() or 1
    for levels in (4, 9, 30, 99):
        if (top > 9 and levels < top) or (X % 1).any():
            yield _on_grid(form, values, X.min(axis=0), extent / levels)
            yield _on_grid(form, values, X.min(axis=0), extent.max() / levels)
            yield _on_grid(form, values, 0, top / levels)


def fewer_digits(form: Form, values: Values) -> Iterator[Values]:
    """Rounded in place, for a fault that needs the offset or the scale."""
    extent = np.ptp(values["X"], axis=0)
    leading = np.floor(np.log10(np.where(extent > 0, extent, 1))).astype(int)

    def rounded(extra: int) -> Values:
        def by_column(points: Array) -> Array:
            return np.column_stack(
                [column.round(extra - digits) + 0 for column, digits in zip(points.T, leading)]
            )

        return form.with_points(values, by_column)

    return map(rounded, range(4))


def cell_nearer_zero(values: Values, name: str, index: tuple[int, ...]) -> Iterator[Values]:
    value = values[name][index]
    whole = float(np.trunc(value))
    for smaller in dict.fromkeys((0, 1, np.trunc(whole / 2), whole)):
        if abs(smaller) < abs(value):
            array = values[name].copy()
            array[index] = smaller + 0.0
            yield values | {name: array}


BUDGET = 400.0  # small calls. A count rather than a time, so that the result is repeatable
_COSTS = {"hung": BUDGET / 2, "exhausted": BUDGET / 2, "crashed": BUDGET / 8}


def _fingerprint(values: Values) -> tuple[object, ...]:
    return tuple(
        _fingerprint(v)
        if isinstance(v, dict)
        else (v.shape, v.tobytes())
        if isinstance(v, np.ndarray)
        else (name, v)
        for name, v in values.items()
    )


class Shrinker:
    def __init__(
        self,
        failure: Failure,
        function: Function,
        retry: Callable[[Case], Failure | None],
        budget: float = BUDGET,
    ) -> None:
        self.best, self.function, self.retry, self.budget = failure, function, retry, budget
        self.case, self.form = failure.case, function.form
        self.in_range = self.case.raw and ordinary_magnitudes(self.values["X"])
        self.tried = {_fingerprint(self.values)}

    @property
    def values(self) -> Values:
        return self.best.case.values

    def _admissible(self, values: Values) -> bool:
        """A valid call in the same tier: another tier may hold another fault."""
        m, d = values["X"].shape
        if m < 2 or self.form.length(values, "k") > self.function.most_k(m, d):
            return False
        if not all(self.form[name].allows(value) for name, value in values.items()):
            return False
        if self.in_range and not ordinary_magnitudes(values["X"]):
            return False
        return self.case.tier != "ordinary" or not degenerate(values) or degenerate(self.case.values)

    def attempt(self, values: Values) -> bool:
        values = self.function.conform(values)
        fingerprint = _fingerprint(values)
        if self.budget <= 0 or fingerprint in self.tried:
            return False
        self.tried.add(fingerprint)
        if not self._admissible(values):
            return False
        failure = self.retry(self.case.having(values))
        self.budget -= _COSTS.get(failure.kind if failure else "", 1 + values["X"].size / 4000)
        if failure and (failure.kind, failure.symptom) == (self.best.kind, self.best.symptom):
            self.best = failure
        return self.best is failure

    def first_of(self, candidates: Iterable[Values]) -> bool:
        return any(map(self.attempt, candidates))

    def _without(self, size: str, start: int, stop: int) -> Values:
        everything = np.arange(self.form.length(self.values, size))
        values = self.form.keeping(self.values, size, np.delete(everything, slice(start, stop)))
        most = self.function.most_k(*values["X"].shape)
        return (
            self.form.keeping(values, "k", np.arange(most))
            if self.form.length(values, "k") > most > 0
            else values
        )

    def _delete_blocks(self, size: str) -> None:
        """Halves, then quarters and so on. Of many rows only the two ends, which finds a threshold."""
        block = self.form.length(self.values, size) // 2
        while block and self.budget > 0:
            n = self.form.length(self.values, size)
            starts = (n - block, 0) if n > SMALL else range(n - block, -1, -block)
            if block >= n or not self.first_of(self._without(size, start, start + block) for start in starts):
                block //= 2

    def _simplify_cells(self) -> None:
        for name, field in self.form.inputs.items():
            if isinstance(field, Points) and name in self.values and self.values[name].size <= 30:
                for index in np.ndindex(self.values[name].shape):
                    self.first_of(cell_nearer_zero(self.values, name, index))

    def _to_small_integers(self) -> bool:
        """Rounding may make rows equal. Without them a seed picks another start, so others are tried."""
        if self.first_of(small_integers(self.form, self.values)):
            return True
        if "seed" not in self.values or len(self.values["X"]) > SMALL:
            return False
        distinct = [
            self.form.keeping(values, "m", np.unique(values["X"], axis=0, return_index=True)[1])
            for values in small_integers(self.form, self.values)
        ]
        return self.first_of(values | {"seed": seed} for seed in range(1, 9) for values in distinct)

    def shrunk(self, spare: list[str]) -> Failure:
        for name in spare:
            self.attempt(without(self.values, name))
        for _ in range(3):
            before = self.best
            for size in ("d", "k", "m", "new"):
                self._delete_blocks(size)
            if not (self.in_range and self._to_small_integers()):
                self.first_of(fewer_digits(self.form, self.values))
            for edit in self.form.plainer(self.values):
                self.attempt(edit(self.values))
            self.attempt(self.form.keeping(self.values, "m", np.lexsort(self.values["X"].T[::-1])))
            if self.in_range:
                self._simplify_cells()
            if self.best is before:
                break
        return self.best
