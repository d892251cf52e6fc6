"""One law's outcomes over its cases, in memory that does not grow with them."""

from collections import defaultdict
from dataclasses import dataclass, field

from unsupcheck._runner.judging import Breach, Outcome
from unsupcheck._saved import Saved
from unsupcheck.fixtures.case import TIERS, Case
from unsupcheck.properties.law import Law
from unsupcheck.properties.run import Declined, Refused

_KEPT = 24  # breaches of each tier and kind: enough to test a hint on


def _larger(current: float | None, new: float | None) -> float | None:
    return new if current is None or (new is not None and new > current) else current


def covers(known: Breach, breach: Breach) -> bool:
    """A known failure excuses its own kind, on its own tier of data and on harder ones, and mere
    fragility."""
    if breach.fragile:
        return not known.fragile or known.case.tier != "extreme" or breach.case.tier == "extreme"
    if known.fragile or known.kind != breach.kind:
        return False
    return known.case.tier in ("ordinary", breach.case.tier)


@dataclass
class Tally:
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
    breaches: dict[tuple[str, str], list[Breach]] = field(default_factory=lambda: defaultdict(list))
    known: list[tuple[Saved, Breach]] = field(default_factory=list)  # entries that still fail
    fixed: list[Saved] = field(default_factory=list)
    saved: Breach | None = None  # the last run's counterexample, if it still fails

    def record(self, case: Case, outcome: Outcome, *, counted: bool = True) -> None:
        """The ladder is not counted, because how far it goes depends on the clock."""
        breach = outcome.breach
        if counted and case.tier == "extreme":
            self.extreme += outcome.trials
            self.broken_extreme += breach is not None
        elif counted:
            self.decided += outcome.trials
            self.broken += breach is not None
            self.refused += isinstance(outcome.undecided, Refused)
            self.declined += isinstance(outcome.undecided, Declined)
            self.margin = _larger(self.margin, outcome.ratio)
        if counted or breach:
            self.worst = _larger(self.worst, outcome.ratio)
        if outcome.trials:
            self.rows = max(self.rows, case.values["X"].shape[-2])
        if breach and len(kept := self.breaches[breach.case.tier, breach.kind]) < _KEPT:
            kept.append(breach)

    def recall(self, entry: Saved, outcome: Outcome) -> None:
        """A known case again. Going wrong in another way is a new failure, and deciding nothing is no fix."""
        if outcome.breach and covers(Breach(entry.case, entry.kind), outcome.breach):
            self.known.append((entry, outcome.breach))
        elif outcome.breach:
            self.saved = self.saved or outcome.breach
        elif outcome.trials or isinstance(outcome.undecided, Refused):
            self.fixed.append(entry)

    def excused(self, breach: Breach) -> bool:
        return any(covers(known, breach) for _, known in self.known)

    def open_breaches(self) -> list[Breach]:
        """Those that no known failure covers, the most telling first: a wrong value on ordinary data."""
        found = [breach for kept in self.breaches.values() for breach in kept]
        found = [breach for breach in (*filter(None, [self.saved]), *found) if not self.excused(breach)]

        def order(breach: Breach) -> tuple[object, ...]:
            kinds = (breach.kind != "wrong", breach.kind == "slight", breach.kind)
            return (
                breach.fragile,
                TIERS.index(breach.case.tier) if breach.fragile else 0,
                kinds,
                TIERS.index(breach.case.tier),
            )

        return sorted(found, key=order)

    @property
    def failed(self) -> bool:
        return any(not breach.fragile for breach in self.open_breaches())
