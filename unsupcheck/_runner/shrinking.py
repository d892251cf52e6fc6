"""Shrink a failing case by editing its arrays, keeping each edit under which the law still breaks."""

from collections.abc import Callable, Iterable

import numpy as np

from unsupcheck._runner import edits
from unsupcheck._runner.judging import Breach
from unsupcheck.fixtures.case import SMALL, Case, Values, degenerate, ordinary_magnitudes
from unsupcheck.properties.law import Function

BUDGET = 400.0  # small calls. A count rather than a time, so that the result is repeatable
_COSTS = {"hung": BUDGET / 2, "exhausted": BUDGET / 2, "crashed": BUDGET / 8}
_SPARE = ("order", "earlier_X", "X_new", "sample_weight")
_SPARE_IN_A_FIT = ("init", "n_init", "tol", "ridge")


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
        breach: Breach,
        function: Function,
        retry: Callable[[Case], Breach | None],
        budget: float = BUDGET,
    ) -> None:
        self.best, self.function, self.retry, self.budget = breach, function, retry, budget
        self.case = breach.case
        self.in_range = self.case.raw and ordinary_magnitudes(self.values["X"])
        self.tried = {_fingerprint(self.values)}

    @property
    def values(self) -> Values:
        return self.best.case.values

    def _admissible(self, values: Values) -> bool:
        """A valid call in the same tier: another tier may hold another fault."""
        m, d = values["X"].shape
        if (
            m < 2
            or values.get("k", 1) > self.function.most_k(m, d)
            or len(set(values.get("labels", (0, 1)))) < 2
        ):
            return False
        if self.in_range and not ordinary_magnitudes(values["X"]):
            return False
        return self.case.tier != "ordinary" or not degenerate(values) or degenerate(self.case.values)

    def attempt(self, values: Values) -> bool:
        fingerprint = _fingerprint(values)
        if self.budget <= 0 or fingerprint in self.tried:
            return False
        self.tried.add(fingerprint)
        if not self._admissible(values):
            return False
        breach = self.retry(self.case.having(values))
        self.budget -= _COSTS.get(breach.kind if breach else "", 1 + values["X"].size / 4000)
        if breach and breach.kind == self.best.kind:
            self.best = breach
        return self.best is breach

    def first_of(self, candidates: Iterable[Values]) -> bool:
        return any(map(self.attempt, candidates))

    def _without(self, axis: str, start: int, stop: int) -> Values:
        everything = np.arange(edits.length(self.values, axis))
        values = edits.keeping(self.values, axis, np.delete(everything, slice(start, stop)))
        most = self.function.most_k(*values["X"].shape)
        return edits.keeping(values, "clusters", np.arange(most)) if values.get("k", 0) > most > 0 else values

    def _delete_blocks(self, axis: str) -> None:
        """Halves, then quarters and so on. On a long axis only its two ends, which finds a size threshold."""
        size = edits.length(self.values, axis) // 2
        while size and self.budget > 0:
            n = edits.length(self.values, axis)
            starts = (n - size, 0) if n > SMALL else range(n - size, -1, -size)
            if size >= n or not self.first_of(self._without(axis, start, start + size) for start in starts):
                size //= 2

    def _simplify_cells(self) -> None:
        for name in ("X", "init", "X_new"):
            array = self.values.get(name)
            if isinstance(array, np.ndarray) and array.size <= 30:
                for index in np.ndindex(array.shape):
                    options = edits.nearer_zero(self.values[name][index])
                    self.first_of(edits.with_cell(self.values, name, index, value) for value in options)

    def shrunk(self, *, single_fit: bool, required: frozenset[str]) -> Breach:
        for name in (*_SPARE, *(_SPARE_IN_A_FIT if single_fit else ())):
            if name not in required:
                self.attempt({key: value for key, value in self.values.items() if key != name})
        for _ in range(3):
            before = self.best
            for axis in edits.AXES:
                self._delete_blocks(axis)
            if not (self.in_range and self.first_of(edits.small_integers(self.values))):
                self.first_of(edits.fewer_digits(self.values))
            for edit in edits.plainer_controls(self.values):
                self.attempt(edit(self.values))
            if self.in_range:
                self._simplify_cells()
            if self.best is before:
                break
        return self.best
