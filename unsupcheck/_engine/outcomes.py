"""One law's outcomes over its cases, in memory that does not grow with them."""

from collections import defaultdict
from dataclasses import dataclass, field

from unsupcheck._engine.judging import Outcome
from unsupcheck._model.saved import Saved
from unsupcheck._model.verdict import Failure
from unsupcheck.fixtures.case import TIERS, Case
from unsupcheck.properties.evidence import Declined, Refused
from unsupcheck.properties.law import Law

_KEPT = 24  # failures of each tier and kind: enough to test a hint on


def _larger(current: float | None, new: float | None) -> float | None:
    return new if current is None or (new is not None and new > current) else current


def covers(known: Failure, failure: Failure) -> bool:
    """A known failure excuses its own kind, on its own tier of data and on harder ones, and mere
    fragility."""
    if failure.fragile:
        return not known.fragile or known.case.tier != "extreme" or failure.case.tier == "extreme"
    if known.fragile or known.kind != failure.kind:
        return False
    return known.case.tier in ("ordinary", failure.case.tier)


@dataclass
class Outcomes:
    law: Law
    decided: int = 0
    broken: int = 0
    extreme: int = 0
    broken_extreme: int = 0
    refused: int = 0
    declined: int = 0
    rows: int = 0
    worst: float | None = None
    margin: float | None = None
    failures: dict[tuple[str, str], list[Failure]] = field(default_factory=lambda: defaultdict(list))
    known: list[tuple[Saved, Failure]] = field(default_factory=list)  # entries that still fail
    fixed: list[Saved] = field(default_factory=list)
    saved: Failure | None = None  # the last run's counterexample, if it still fails

    def record(self, case: Case, outcome: Outcome, *, counted: bool = True) -> None:
        """Large cases are not counted, because how many there are depends on the clock."""
        failure = outcome.failure
        if counted and case.tier == "extreme":
            self.extreme += outcome.trials
            self.broken_extreme += failure is not None
        elif counted:
            self.decided += outcome.trials
            self.broken += failure is not None
            self.refused += isinstance(outcome.undecided, Refused)
            self.declined += isinstance(outcome.undecided, Declined)
            self.margin = _larger(self.margin, outcome.ratio)
        if counted or failure:
            self.worst = _larger(self.worst, outcome.ratio)
        if outcome.trials:
            self.rows = max(self.rows, case.X.shape[-2])
        if failure and len(kept := self.failures[failure.case.tier, failure.kind]) < _KEPT:
            kept.append(failure)

    def recall(self, entry: Saved, outcome: Outcome) -> None:
        """A known case again. Going wrong in another way is a new failure, and deciding nothing is no fix."""
        if outcome.failure and covers(Failure(entry.case, entry.kind), outcome.failure):
            self.known.append((entry, outcome.failure))
        elif outcome.failure:
            self.saved = self.saved or outcome.failure
        elif outcome.trials or isinstance(outcome.undecided, Refused):
            self.fixed.append(entry)

    def excused(self, failure: Failure) -> bool:
        return any(covers(known, failure) for _, known in self.known)

    def open_failures(self) -> list[Failure]:
        """Those that no known failure covers, the most telling first: a wrong value on ordinary data."""
        found = [failure for kept in self.failures.values() for failure in kept]
        found = [failure for failure in (*filter(None, [self.saved]), *found) if not self.excused(failure)]

        def order(failure: Failure) -> tuple[object, ...]:
            kinds = (failure.kind != "wrong", failure.kind == "slight", failure.kind)
            return (
                failure.fragile,
                TIERS.index(failure.case.tier) if failure.fragile else 0,
                kinds,
                TIERS.index(failure.case.tier),
            )

        return sorted(found, key=order)

    @property
    def failed(self) -> bool:
        return any(not failure.fragile for failure in self.open_failures())
