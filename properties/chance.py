"""Whether a call went wrong only because its start left a cluster empty, or let one collapse.

That can happen on any data, and is still an edge case. A wrong value is never put down to it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from unsupcheck.fixtures.case import SMALL, Values, loses_a_row, without
from unsupcheck.properties.evidence import UNDECIDABLE, Misbehaved
from unsupcheck.properties.fields import Clusters
from unsupcheck.properties.fit import Observation
from unsupcheck.properties.law import Subject

UNLUCKY_START = (
    "unlucky_start",
    "from some starts a cluster empties or collapses, or a row is too far from all, and that is not handled.",
)
_STARTS, _STARTS_IF_LARGE = 30, 8
REACH = 38  # standard deviations, past which a normal density underflows
_DEATHS, _MOST_DEATHS = ("hung", "crashed", "exhausted"), 3  # each costs a new process
# Rows, columns and k. One cluster cannot empty, and two on evenly spread rows hardly ever do.
_SAFE = ((3, 2, 1), (SMALL, 3, 2))


@dataclass
class Chance:
    """What has been learned of one subject's ways of going wrong."""

    subject: Subject
    sample: Values  # an ordinary call
    spared: dict[str, bool]  # whether the safe calls are spared each way. It is the same in every experiment
    faults: set[str] = field(default_factory=set)  # the ways that some call has shown to need no bad luck

    def explains(self, problem: Misbehaved) -> bool:
        subject, fit, how = self.subject, problem.fit, problem.how
        if not (fit and "init" in subject.form.inputs and Clusters in map(type, fit.fields.values())):
            return False
        if "init" in fit:  # the oracle can follow a given start
            return bool(fit.excuse()) or loses_a_row(fit.arguments)
        if how not in self.spared:
            self.spared[how] = self._spares_safe_calls(how)
        if how in self.faults or not self.spared[how]:
            return False
        values = problem.call.values
        waits_on_nan = how == "hung" and fit.undefined()  # which may be so from every start
        if not (waits_on_nan or _start_decides(subject, values, how) or _out_of_reach(subject, values, fit)):
            self.faults.add(how)
        return how not in self.faults

    def _spares_safe_calls(self, how: str) -> bool:
        """An index drawn past the last row depends on the seed too, but needs no empty cluster."""
        rng, plain = np.random.default_rng(0), without(self.sample, "X_new")
        calls = (plain | {"X": rng.uniform(0, 10, (m, d)), "k": k} for m, d, k in _SAFE * _STARTS)
        seen = Counter[str]()
        for ending in _endings(self.subject, calls):
            seen[ending] += 1
            if seen[how] > 1:
                return False
        return seen["right"] >= _STARTS // 2


def _start_decides(subject: Subject, values: Values, how: str) -> bool:
    """Whether the same data goes right from one start, and wrong in this way from another.

    A careless start nearly always loses one of many clusters, so fewer are tried until a call goes right.
    """
    k, seen = values["k"], {how}
    while k > 1:
        for ending in _from_other_starts(subject, values | {"k": k}):
            seen.add(ending)
            if {how, "right"} <= seen:
                return True
        if "right" in seen or how in _DEATHS:
            return False
        k, seen = k * 3 // 4, set()
    return False


def _out_of_reach(subject: Subject, values: Values, fit: Observation) -> bool:
    """Whether components that start at a width of 1 would reach no row, and smaller units mend that."""
    shares_rows = any(output.axes == ["m", "k"] for output in fit.fields.values())
    if not shares_rows or fit.magnitude + fit.radius < REACH:
        return False
    smaller = subject.form.with_points(values, lambda points: fit.centered(points) / fit.spread)
    return "right" in _from_other_starts(subject, smaller)


def _from_other_starts(subject: Subject, values: Values) -> Iterator[str]:
    """The rows are shuffled too, for code that starts from its first rows or sets its own seed."""
    rng, m = np.random.default_rng(0), len(values["X"])
    orders = (rng.permutation(m) for _ in range(_STARTS if m <= SMALL else _STARTS_IF_LARGE))
    return _endings(subject, (subject.form.keeping(values, "m", order) for order in orders))


def _endings(subject: Subject, calls: Iterable[Values]) -> Iterator[str]:
    """How each goes, with a seed of its own."""
    deaths = 0
    for seed, values in enumerate(calls, 1):
        try:
            subject(values, seed=seed, entropy=seed)
            yield "right"
        except UNDECIDABLE:
            yield "undecided"
        except Misbehaved as problem:
            yield problem.how
            if (deaths := deaths + (problem.how in _DEATHS)) == _MOST_DEATHS:
                return
