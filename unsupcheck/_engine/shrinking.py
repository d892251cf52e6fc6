"""Shrink a failing case by editing its arrays, keeping each edit under which the law still breaks."""

from collections.abc import Callable, Iterable

import numpy as np

from unsupcheck._engine import rounding
from unsupcheck._model.verdict import Failure
from unsupcheck.fixtures.case import SMALL, Case, Values, degenerate, ordinary_magnitudes, without
from unsupcheck.properties.fields import Points
from unsupcheck.properties.function import Function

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
                    self.first_of(rounding.cell_nearer_zero(self.values, name, index))

    def shrunk(self, spare: list[str]) -> Failure:
        for name in spare:
            self.attempt(without(self.values, name))
        for _ in range(3):
            before = self.best
            for size in ("d", "k", "m", "new"):
                self._delete_blocks(size)
            if not (self.in_range and self.first_of(rounding.small_integers(self.form, self.values))):
                self.first_of(rounding.fewer_digits(self.form, self.values))
            for edit in self.form.plainer(self.values):
                self.attempt(edit(self.values))
            self.attempt(self.form.keeping(self.values, "m", np.lexsort(self.values["X"].T[::-1])))
            if self.in_range:
                self._simplify_cells()
            if self.best is before:
                break
        return self.best
