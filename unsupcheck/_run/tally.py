"""One law's outcomes over its cases."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from unsupcheck._run.judge import Accepted, Outcome, as_drawn
from unsupcheck._run.saved import Saved
from unsupcheck._run.subject import OutOfTime, TooLarge
from unsupcheck._run.verdict import (
    DECLINED,
    NOT_DECIDED,
    OUT_OF_TIME,
    REFUSED,
    TOO_SLOW,
    WENT_WRONG,
    Coverage,
    Failure,
    Shape,
)
from unsupcheck.fixtures.case import TIERS, Case
from unsupcheck.properties.evidence import Declined, Misbehaved, Refused, WrongType, allowed_misses
from unsupcheck.properties.law import Law

_KEPT = 24  # failures of each tier and kind: enough to test a hint on
_HELD = 200  # cases on which a law held, to compare the failing ones with


class Features(NamedTuple):
    shape: Shape
    names: tuple[str, ...]  # of the case's values


def _in_words(undecided: Exception | None) -> str:
    if isinstance(undecided, Misbehaved):
        return "the call went wrong"
    verbs = {Refused: "refused", Declined: "declined"}
    how = "".join(f"the subject {verb}: " for kind, verb in verbs.items() if isinstance(undecided, kind))
    return how + (str(undecided or "") or "more than one result is right, or a control was left out")


def _larger(current: float | None, new: float | None) -> float | None:
    return new if current is None or (new is not None and new > current) else current


def _why_not(undecided: Exception | None) -> str:
    reasons = {
        Declined: DECLINED,
        WrongType: REFUSED,
        TooLarge: TOO_SLOW,
        OutOfTime: OUT_OF_TIME,
        Misbehaved: WENT_WRONG,
    }
    return reasons.get(type(undecided), NOT_DECIDED)


@dataclass(eq=False)
class Tally:
    """One law's outcomes over its cases, in memory that does not grow with them."""

    law: Law
    decided: int = 0
    broken: int = 0
    extreme: int = 0
    broken_extreme: int = 0
    refused: int = 0
    declined: int = 0
    wrong: int = 0  # of the broken cases, those with a wrong value
    ordinary: int = 0  # of the decided cases, those that are no edge cases
    broken_ordinary: int = 0
    held: list[Features] = field(default_factory=list)  # of the first cases on which it held
    why_undecided: Counter[str] = field(default_factory=Counter)
    coverage: Coverage = field(default_factory=Coverage)
    warnings: list[str] = field(default_factory=list)
    worst: float | None = None
    margin: float | None = None
    failures: dict[tuple[object, ...], list[Failure]] = field(default_factory=lambda: defaultdict(list))
    known: list[Accepted] = field(default_factory=list)  # entries that still fail
    known_elsewhere: list[Accepted] = field(default_factory=list)  # crashes, accepted under any law
    fixed: list[Saved] = field(default_factory=list)
    saved: Failure | None = None  # the last run's counterexample, if it still fails

    def record(self, case: Case, shape: Shape, outcome: Outcome, *, counted: bool = True) -> None:
        """Large cases are not counted, because how many there are depends on the clock."""
        failure = outcome.failure
        if counted and case.tier == "extreme":
            self.extreme += outcome.trials
            self.broken_extreme += failure is not None
        elif counted:
            self.decided += outcome.trials
            self.broken += failure is not None
            self.wrong += failure is not None and failure.kind == "wrong"
            self.refused += isinstance(outcome.undecided, Refused)
            self.declined += isinstance(outcome.undecided, Declined)
            self.margin = _larger(self.margin, outcome.ratio)
            # Finding a case degenerate by chance takes time, which is spent only once a value was wrong.
            edge = (failure.case if failure else case.classified() if self.wrong else case).edge
            ordinary = bool(outcome.trials) and not edge
            self.ordinary += ordinary
            self.broken_ordinary += ordinary and failure is not None and not failure.edge
            if not outcome.trials:
                self.why_undecided[_in_words(outcome.undecided)] += 1
            elif not failure and len(self.held) < _HELD:
                self.held.append(Features(shape, tuple(case.values)))
        if counted or failure:
            self.worst = _larger(self.worst, outcome.ratio)
        if case.tier != "extreme" and outcome.trials:
            self.coverage.decided.add(shape)
        elif case.tier != "extreme":
            self.coverage.missed.add((shape, _why_not(outcome.undecided)))
        self.warnings += outcome.warnings
        if failure:
            # Excused failures must not crowd out one that is not.
            kept = self.failures[
                failure.case.tier, failure.kind, failure.symptom, failure.edge, self.excused(failure)
            ]
            kept += [failure] * (len(kept) < _KEPT)

    def recall(self, entry: Saved, now: Accepted | Outcome) -> None:
        """A known case that goes wrong in another way is a new failure, and deciding nothing is no fix."""
        if isinstance(now, Accepted):
            self.known.append(now)
        elif now.failure:
            self.saved = self.saved or as_drawn(now.failure, entry)
        elif now.trials or isinstance(now.undecided, Refused):
            self.fixed.append(entry)

    def excused(self, failure: Failure) -> bool:
        known = self.known if failure.fragile else self.known + self.known_elsewhere
        return any(one.excuses(failure) and not self._outgrown(one) for one in known)

    def excusing(self) -> list[tuple[Saved, Failure]]:
        """The entries that make this law known, each with a failure of the law to show for it."""
        found = [failure for kept in self.failures.values() for failure in kept if not failure.fragile]
        borrowed = [(known.entry, f) for known in self.known_elsewhere for f in found if known.excuses(f)]
        return [(known.entry, known.failure) for known in self.known] or borrowed

    def _outgrown(self, known: Accepted) -> bool:
        """Whether far more values are wrong than when the fault was accepted."""
        share = known.entry.pin.share
        return share is not None and self.wrong > allowed_misses(self.decided, share)

    def open_failures(self) -> list[Failure]:
        """Those that no known failure covers, the most telling first: a wrong value on ordinary data."""
        found = [failure for kept in self.failures.values() for failure in kept]
        found = [failure for failure in (*filter(None, [self.saved]), *found) if not self.excused(failure)]

        def order(failure: Failure) -> tuple[object, ...]:
            kinds = (failure.kind != "wrong", failure.kind == "slight", failure.kind)
            return (
                failure.fragile,
                TIERS.index(failure.case.tier) if failure.fragile else 0,
                failure.edge,
                kinds,
                TIERS.index(failure.case.tier),
            )

        return sorted(found, key=order)

    def failed(self, *, edges_too: bool = False) -> bool:
        return any(not f.fragile and (edges_too or not f.edge) for f in self.open_failures())
