"""From the worst-case error bound to tighter ones, for the laws that it leaves open or holds only loosely.

A tighter bound is not proven, so breaking it fails a law only where the result is also plainly off.
The finer budgets only get a law past its guard against rounding, so that the error can be measured.
"""

from collections.abc import Callable
from dataclasses import replace

from unsupcheck._audit.judged import CLOSE, Judged, undecided
from unsupcheck._audit.record import Budget, Record
from unsupcheck._model.verdict import Failure, Verdict
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.evidence import LIMIT
from unsupcheck.properties.law import Law
from unsupcheck.properties.observation import HALF

_TIGHTER = (
    Budget(typical_sums=True, fails_past=0.01),
    *(Budget(True, stable_formulas=True, finer=2**power, fails_past=0.02) for power in (0, 6, 12, 18)),
)


class Settled:
    """The verdicts that an audit reports."""

    def __init__(
        self,
        record: Record,
        laws: list[Law],
        declared: Values,
        starting: Callable[[str], None] = lambda step: None,
    ) -> None:
        self.record, self.laws, self.declared = record, laws, declared
        first = Judged(record, laws, declared, starting)
        self.conventions, self.warnings = dict(first.conventions), first.warnings
        self._verdicts = {verdict.id: verdict for verdict in first.verdicts}
        self.doubts = dict(first.doubts)
        self._held = {verdict.id for verdict in first.verdicts if verdict.status == "passed"}
        self.tightened = False  # some law was decided only under a tighter budget
        left = [law for law in laws if _open(self._verdicts[law.id], first)]
        for budget in _TIGHTER:
            if left:
                judged = Judged(replace(record, budget=budget), left, declared, starting)
                done = {verdict.id for verdict in judged.verdicts if self._settles(verdict, judged)}
                left = [law for law in left if law.id not in done]

    @property
    def verdicts(self) -> list[Verdict]:
        return list(self._verdicts.values())

    def _settles(self, verdict: Verdict, judged: Judged) -> bool:
        """Take in one law's verdict under a tighter budget, and say whether that is the last word."""
        law, failure, budget = verdict.id, verdict.failure, judged.record.budget
        if verdict.status in ("undecided", "skipped") and law not in judged.explained | judged.doubts.keys():
            return False
        self.conventions |= judged.conventions
        self.warnings = self.warnings or judged.warnings
        self.tightened |= law not in self._held
        self.doubts.pop(law, None)
        if law in judged.explained or law in judged.doubts:
            self._verdicts[law] = verdict
            if law in judged.doubts:
                self.doubts[law] = judged.doubts[law]
        elif failure and self._plainly_broken(law, failure, judged):
            self._verdicts[law] = replace(verdict, status="failed")
        elif judged.off.get(law, 0) <= CLOSE:
            self._verdicts[law] = Verdict(law, verdict.variant, "passed", decided=1)
        else:
            self._verdicts[law] = undecided(
                verdict, "it is off, but rounding on this data could explain that"
            )
            self.doubts[law] = "Standardize the columns, or fit in float64."
            if not failure:
                self._held.add(law)
            return budget.stable_formulas  # or else a tighter budget may yet tell
        return True

    def _plainly_broken(self, law: str, failure: Failure, judged: Judged) -> bool:
        """What the usual formulas' own bound allows is never a failure."""
        budget = judged.record.budget
        if not failure.evidence:
            return True
        allowed = budget.stable_formulas and law in self._held
        return not allowed and judged.off[law] > budget.fails_past and failure.ratio > LIMIT * budget.finer


def _open(verdict: Verdict, judged: Judged) -> bool:
    if verdict.id in judged.explained | judged.doubts.keys() or verdict.status in (
        "failed",
        "fragile",
        "skipped",
    ):
        return False
    if verdict.status == "passed":
        return judged.off.get(verdict.id, 0) > CLOSE and judged.conventions["dtype"] not in HALF
    return verdict.id in judged.gave_up or judged.low_precision
