"""One case through one experiment and its laws. Only here does a ratio meet the limit."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from unsupcheck._run.saved import Pin, Saved
from unsupcheck._run.subject import BoundSubject, LiveSubject, raised_on_purpose
from unsupcheck._run.verdict import Failure, Verdict
from unsupcheck._subject.protocol import Call
from unsupcheck.fixtures.case import Case, Values, loses_a_row
from unsupcheck.properties.catalogue import FUNCTIONS
from unsupcheck.properties.evidence import LIMIT, UNDECIDABLE, Evidence, Misbehaved, Refused, Undecided
from unsupcheck.properties.fit import EPSILON, Observation
from unsupcheck.properties.law import Experiment, Law, one_call
from unsupcheck.properties.mistake import Condition, common_conditions
from unsupcheck.properties.probes import may_vary

# 1e-7 of the scale. A unit is at least about 4.5 eps times the scale, as each includes the growth of a sum.
SLIGHT = 1e8
_TRIES = 20  # for a subject with a generator of its own to go wrong again


class Misfit(Undecided):
    """A saved case lacks what the experiment or the subject now needs."""


class Outcome(NamedTuple):
    trials: int = 0  # decided
    ratio: float | None = None  # None for a law that just holds or does not
    failure: Failure | None = None
    undecided: Exception | None = None  # why nothing was decided, if a reason was given
    warnings: tuple[str, ...] = ()


def observe(subject: BoundSubject, experiment: Experiment, case: Case) -> Any:
    """What the experiment saw, or else the exception that ended it."""
    subject = subject.on(case)
    with np.errstate(all="ignore"):
        try:
            if earlier := case.earlier:
                subject(earlier)
        except (Misbehaved, *UNDECIDABLE):
            pass  # that call is only there to leave its state behind
        try:
            return experiment.perform(subject, case.values)
        except (Misbehaved, *UNDECIDABLE) as problem:
            return problem


class _Rehearsed(BaseException):
    """Carries an experiment's first calls. Not an Exception, so that no experiment goes on after it."""


class _Rehearsal(BoundSubject):
    def __call__(self, values: Values, *, entropy: int = 0, **changes: Any) -> Any:
        self.expect([(values | changes, entropy)])

    def expect(self, calls: Iterable[tuple[Values, int]]) -> None:
        raise _Rehearsed(*(self.as_call(*call) for call in calls))


def first_calls(subject: BoundSubject, experiment: Experiment, case: Case) -> Sequence[Call]:
    """The calls that `observe` will make whatever the replies are. For a plain call, that is all of them."""
    rehearsal = _Rehearsal(subject.probed, case=case)
    if experiment.perform is one_call:
        with np.errstate(all="ignore"), suppress(*UNDECIDABLE):
            return [rehearsal.as_call(values) for values in (case.earlier, case.values) if values]
    try:
        observe(rehearsal, experiment, case)
    except _Rehearsed as rehearsed:
        return rehearsed.args
    return ()


def judge(law: Law, case: Case, observed: Any) -> Outcome:
    if isinstance(observed, Misbehaved):
        return Outcome(1, np.inf, Failure.of(case.classified(), observed))
    if isinstance(observed, Exception):
        return Outcome(undecided=observed)
    findings, reason = list[Evidence](), None
    with np.errstate(all="ignore"):
        try:
            findings.extend(law(observed))
        except UNDECIDABLE as error:  # what a law found before it gave up still stands
            reason = error
        vacuous = next((evidence.cannot_fail for evidence in findings if evidence.cannot_fail), "")
        if vacuous and not any(evidence.ratio > LIMIT for evidence in findings):
            return Outcome(undecided=Undecided(vacuous))
        findings = [evidence for evidence in findings if evidence.ratio == evidence.ratio]
        if not findings:
            return Outcome(undecided=reason)
        measured = [evidence.ratio for evidence in findings if not evidence.yes_or_no or evidence.ratio]
        failure, warnings = (
            _failure(law, case, observed, findings),
            (e.warning for e in findings if e.warning),
        )
        return Outcome(findings[0].trials, max(measured, default=None), failure, warnings=tuple(warnings))


def calls_in(observed: Any) -> Iterator[Observation]:
    if isinstance(observed, Observation):
        yield observed
    elif isinstance(observed, list | tuple):
        for part in observed:
            yield from calls_in(part)


def _failure(law: Law, case: Case, observed: Any, findings: list[Evidence]) -> Failure | None:
    broken = sorted((evidence for evidence in findings if evidence.ratio > LIMIT), key=lambda e: -e.ratio)
    if not broken:
        return None
    kind = "slight" if not law.file and _slight(broken[0], observed) else "wrong"
    returned = _returned(law, broken[0], observed)
    case = case.classified()
    calls = (fit.arguments for fit in calls_in(observed))  # an experiment may work out a start of its own
    edge = case.edge or all(evidence.edge for evidence in broken) or any(map(loses_a_row, calls))
    return Failure(case, kind, tuple(broken), observed=observed, returned=returned, edge=edge)


def _slight(evidence: Evidence, observed: Any) -> bool:
    fit = observed[0] if isinstance(observed, tuple) else observed
    if not isinstance(fit, Observation) or fit.eps != EPSILON["float64"] or evidence.yes_or_no:
        return False
    # Where the unit is generous, as between duplicates, a modest ratio can still be a gross error.
    excess = np.where(evidence.ratios > LIMIT, evidence.excess, 0).max()
    if excess >= 1e-7 * max(np.abs(evidence.expected).max(), fit.spread, 1):
        return False
    narrowest = fit.deviations[fit.deviations > 0].min(initial=1)  # a large column must not hide a small one
    gross = evidence.excess > 0.01 * np.maximum(np.abs(evidence.expected), narrowest**2)
    if (gross & (evidence.ratios > LIMIT)).any() and fit.radius > 1000 * narrowest:
        return False
    if np.any((evidence.ratios > LIMIT) & evidence.far_off):
        return False
    # The centered unit grows with the offset, but what the user reads is on the scale of the spread.
    return evidence.ratio * (1 if fit.raw else max(1, fit.magnitude / (100 * fit.spread + 1e-300))) < SLIGHT


def _returned(law: Law, evidence: Evidence, observed: Any) -> Values:
    outputs = observed.outputs if isinstance(observed, Observation) else {}
    names = (*law.shows, *FUNCTIONS[law.function].field_of(evidence).follows)
    return {name: observed.returned.get(name, outputs[name]) for name in names if name in outputs}


def examine(subject: BoundSubject, law: Law, case: Case) -> Outcome:
    return judge(law, case, observe(subject, law.on, case))


def turned_down(observed: Any) -> bool:
    return isinstance(observed, Misbehaved) and observed.kind == "raised" and raised_on_purpose(observed)


def no_break(failure: Failure) -> bool:
    """Data near the limits may be turned down. Where squares overflow, any exception or infinity does so."""
    case, problem = failure.case, Misbehaved(failure.kind, failure.message, detail=failure.detail)
    if case.tier != "extreme":
        return False
    top = np.abs(case.X).max()
    if "doublings" in case.values or top > np.finfo(case.X.dtype).max ** 0.5:
        return failure.kind == "raised" or problem.how == "returned NaN"
    return not 1e-12 < top < 1e12 and turned_down(problem)


def reexamine(subject: BoundSubject, law: Law, case: Case) -> Outcome:
    """A saved case again."""
    try:
        for _ in range(_TRIES if may_vary(subject) and not law.on.repeated else 1):
            if (outcome := examine(subject, law, case)).failure:
                break
    except (LookupError, AttributeError, TypeError, ValueError) as error:
        return Outcome(undecided=Misfit(f"{type(error).__name__}: {error}"))
    if outcome.failure and no_break(outcome.failure):
        return Outcome(undecided=Refused(outcome.failure.message))
    return outcome


# What a known entry excuses: the fault that was accepted, and no other.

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
    """Shrinking may have turned the stored failure's case into an edge case."""
    on_any_data = failure.evidence and all(evidence.edge for evidence in failure.evidence)
    return failure if on_any_data or failure.kind != entry.kind else replace(failure, edge=entry.edge)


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
