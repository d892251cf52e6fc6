"""What a known entry excuses: the fault that was accepted, and no other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from unsupcheck._engine.judging import Outcome, examine, reexamine
from unsupcheck._engine.live import LiveSubject
from unsupcheck._model.saved import Pin, Saved
from unsupcheck._model.verdict import Failure, Verdict
from unsupcheck.properties.conditions import common_conditions
from unsupcheck.properties.law import Law
from unsupcheck.properties.mistake import Condition

_SAME_ERROR = 0.01  # relative. Another processor rounds otherwise, which moves a real error far less


def pin_of(verdict: Verdict) -> Pin:
    failure = verdict.failure
    assert failure
    if not failure.evidence:
        return Pin(symptom=failure.symptom or None)
    if failure.fragile or failure.case.X.ndim > 2:  # the size of its error is itself rounding, or chance
        return Pin()
    # Other seeds draw other cases, so the same fault may break three times as many, and a few more.
    share = min(1, 3 * (verdict.broken + 5) / max(verdict.decided, 1))
    return Pin(error=failure.error, share=round(share, 3))


def as_drawn(failure: Failure, entry: Saved) -> Failure:
    """Shrinking may have turned a stored case into an edge case."""
    return failure if entry.edge is None else replace(failure, edge=entry.edge)


def same_kind(known: Failure, failure: Failure) -> bool:
    """A known failure stands for its own kind, on its own tier of data and on harder ones, and for mere
    fragility."""
    if failure.fragile:
        return not known.fragile or known.case.tier != "extreme" or failure.case.tier == "extreme"
    if known.fragile or known.kind != failure.kind:
        return False
    return known.case.tier in ("ordinary", failure.case.tier)


@dataclass(frozen=True)
class Accepted:
    """A known entry whose case still fails as it did."""

    entry: Saved
    failure: Failure
    needs: Sequence[Condition]  # without any one of these its case holds

    def excuses(self, other: Failure) -> bool:
        if not same_kind(self.failure, other):
            return False
        if other.fragile:
            return True
        return other.symptom == self.failure.symptom and all(c.present(other.case.values) for c in self.needs)


def _differs(error: float | None, other: float | None) -> bool:
    return error is not None and other is not None and abs(error - other) > _SAME_ERROR * abs(other)


def as_pinned(subject: LiveSubject, law: Law, entry: Saved, failure: Failure) -> bool:
    if not same_kind(Failure(entry.case, entry.kind), failure):
        return False
    if failure.fragile:
        return True
    if entry.pin.symptom not in (None, failure.symptom):
        return False
    if not _differs(failure.error, entry.pin.error):
        return True
    # A subject with a generator of its own has no one wrong value to be held to.
    again = (examine(subject, law, entry.case).failure for _ in range(5))
    return any(other is None or _differs(other.error, failure.error) for other in again)


def _needed(subject: LiveSubject, law: Law, failure: Failure) -> list[Condition]:
    """The forms of the input, such as an integer dtype, that the fault depends on."""
    case, conditions = failure.case, (*common_conditions(subject.form), *subject.function.conditions)
    present = [c for c in conditions if c.decisive and not law.on.planted and c.present(case.values)]
    outcomes = (reexamine(subject, law, case.having(c.removed(case.values))) for c in present)
    return [c for c, outcome in zip(present, outcomes) if outcome.trials and not outcome.failure]


def recall(subject: LiveSubject, law: Law, entry: Saved) -> Accepted | Outcome:
    """The entry's case again: either it is still the accepted fault, or this is what it does now."""
    outcome = reexamine(subject, law, entry.case)
    if outcome.failure and as_pinned(subject, law, entry, outcome.failure):
        return Accepted(entry, as_drawn(outcome.failure, entry), _needed(subject, law, outcome.failure))
    return outcome
