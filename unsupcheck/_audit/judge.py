"""The verdicts on a saved result."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any

import numpy as np

from unsupcheck._audit import record
from unsupcheck._audit.record import LABELS, Budget, Record, beyond_rounding, written
from unsupcheck._run.driver import OneCase, verdicts
from unsupcheck._run.subject import BoundSubject, Probed, Variant
from unsupcheck._run.verdict import Explanation, Failure, Verdict
from unsupcheck._subject import Signature
from unsupcheck.fixtures.case import Case, Values
from unsupcheck.properties.auditing import Timing
from unsupcheck.properties.catalogue import LAWS
from unsupcheck.properties.common import all_labels, half_precision, single_precision
from unsupcheck.properties.conventions import is_exact
from unsupcheck.properties.evidence import LIMIT, UNDECIDABLE, Evidence, Findings, Misbehaved, Undecided
from unsupcheck.properties.fields import Whole
from unsupcheck.properties.fit import HALF, Observation
from unsupcheck.properties.law import Law

# ---- A saved result as a subject. It answers the one call that it is the result of.

_TELLING = 12  # different fractions


@dataclass(frozen=True)
class RecordedSubject(BoundSubject):
    record: Record
    answer: Observation | Exception  # the exception says why the outputs cannot be judged

    def __call__(self, values: Values, *, entropy: int = 0, **changes: Any) -> Any:
        if values is not self.record.arguments or changes:
            raise Undecided("the job is over")
        if isinstance(self.answer, Exception):
            raise self.answer
        return self.answer


def recorded_subject(record: Record, declared: Values) -> RecordedSubject:
    """With its conventions read off the one result that there is. What is declared is never inferred."""
    signature = Signature(frozenset(record.arguments), frozenset())
    form = record.function.form
    chosen = (form.choice, record.choice), (form.option, record.option)
    options = {field[0]: value for field, value in chosen if field and value}
    variant = Variant(record.function.name, options, signature, declared)
    conventions = _first_conventions(record) | declared
    answer: Observation | Exception
    try:
        outputs_alone = Probed(variant, conventions, frozenset(record.outputs))
        answer = _probe(RecordedSubject(outputs_alone, record, Undecided()), conventions)
    except (Misbehaved, *UNDECIDABLE) as problem:
        answer = problem
    return RecordedSubject(
        Probed(variant, conventions, variant.traits(conventions, record.outputs)), record, answer
    )


def _first_conventions(record: Record) -> Values:
    """Those that are needed to read the outputs at all."""
    fractions = {name: value for name, value in record.outputs.items() if value.size > 1 or value % 1}
    single = (
        record.X.dtype == np.float32
        or single_precision(record.function.outputs, [fractions])
        or any(found.from_float32 for found in written(record).values())
    )
    found: Values = {"dtype": "float32" if single else "float64"}
    # A few short numbers, or whole ones, fit any precision.
    telling = {
        name: value[:1000]
        for name, value in fractions.items()
        if value.ndim and (value.dtype == np.float16 or len(np.unique(value[:1000] % 1)) >= _TELLING)
    }
    if half := half_precision(record.function.outputs, [telling]):
        found["dtype"] = half
    labels = all_labels(record.function.outputs, [record.outputs])
    if labels is not None and record.names is None:
        found["label_base"] = int(labels.min() >= 1 and labels.max() >= record.arguments["k"])
    return found


def _probe(subject: RecordedSubject, conventions: Values) -> Observation:
    """What is found goes into `conventions` in place, so that the observation keeps its costly parts."""
    record, function, declared = subject.record, subject.function, subject.variant.declared
    fit = record.observed(conventions)
    for probe in function.probes:
        with suppress(*UNDECIDABLE):
            found = probe(subject, [fit])
            conventions |= found | declared
            if any(function.all_conventions[name].rescales for name in found):
                fit = record.observed(conventions)
    for from_one_result in function.auditing.probes:
        with suppress(*UNDECIDABLE):
            conventions |= from_one_result(fit) | declared
    for timing in function.auditing.timings if fit.has(*function.auditing.parameters) else ():
        if timing.convention not in declared and conventions.get(timing.convention) != "previous":
            _find_timing(record, fit, conventions, timing)
    return fit


def _find_timing(record: Record, fit: Observation, conventions: Values, timing: Timing) -> None:
    """`final`, unless that breaks a law which `previous` does not."""
    law, name = LAWS[f"{record.function.name}.{timing.law}"], timing.convention
    if law.lacks(frozenset({*record.outputs, *record.function.all_traits})):
        return
    conventions[name] = "final"
    with suppress(*UNDECIDABLE):
        if beyond_rounding(record, law, fit, law(fit)) and timing.plausible(fit):
            conventions[name] = "previous"
            if beyond_rounding(record, law, fit, law(fit)):
                conventions[name] = "final"


# ---- The engine's verdicts on a result under one budget, with what saving did to its numbers allowed for.

CLOSE = 1e-3  # of a value's size: a law passes only if the result is right to this, or to one error unit
_WRONG_CHOICE = 0.015  # what a wrong label is taken to be off by: near a tie, any formula may tip it
_MANY_CHOICES = 10
_PLAINLY_OFF = 0.01  # a result that is off by more gets no verdict, even if its few digits explain that
_FAR_OFF = 0.1
_RESOLVED = 1e-10  # of the largest variance: no method in float32 gets a smaller one right
_ENOUGH_DIGITS = 5  # for a law that holds to all of them to count as passed


@dataclass
class Judged:
    record: Record
    laws: list[Law]
    declared: Values
    starting: Callable[[str], None] = lambda step: None
    warnings: list[str] = field(default_factory=list)
    off: dict[str, float] = field(default_factory=dict)  # by law: the largest error, as a share of its value
    explained: set[str] = field(default_factory=set)  # the laws that are off by no more than saving explains
    gave_up: set[str] = field(default_factory=set)  # those that named a reason for deciding nothing
    doubts: dict[str, str] = field(default_factory=dict)  # by law: it is off, and what might make that right

    def __post_init__(self) -> None:
        self.starting("inferring conventions")
        subject = recorded_subject(self.record, self.declared)
        self.conventions, by_id = subject.probed.conventions, {law.id: law for law in self.laws}
        plan = OneCase(Case(self.record.arguments, "saved", self.record.raw), self.starting)
        found = verdicts(subject, list(map(self._measuring, self.laws)), plan)
        self.verdicts = [self._reviewed(verdict, by_id[verdict.id], subject.answer) for verdict in found]
        if close_misses(self.verdicts) and "dtype" not in self.declared and not self.low_precision:
            self._try_float32_data()

    @property
    def low_precision(self) -> bool:
        return self.conventions["dtype"] != "float64"

    def _measuring(self, law: Law) -> Law:
        @wraps(law.check)
        def check(fit: Observation) -> Findings:
            for evidence in law(fit):
                self.off[law.id] = max(self.off.get(law.id, 0), self._share_off(evidence, fit))
                yield evidence

        return replace(law, check=check)

    def _share_off(self, evidence: Evidence, fit: Observation) -> float:
        """Under the tightest budgets, an error within one unit counts as none."""
        kind = self.record.function.field_of(evidence)
        if evidence.yes_or_no or isinstance(kind, Whole):
            broken = np.asarray(evidence.ratios) > LIMIT
            many = broken.sum() >= _MANY_CHOICES and broken.mean() > _FAR_OFF  # ties do not tip so many
            return float(broken.mean()) if many else _WRONG_CHOICE * (evidence.ratio > LIMIT)
        sizes, scale = np.abs(evidence.expected), min(fit.spread, 1)
        counted = evidence.ratios > self.record.budget.stable_formulas
        if evidence.sizes is not None:  # a small entry may be far off, and yet within a large one's rounding
            counted |= evidence.far_off
            return min(
                float(np.max(evidence.excess / (evidence.sizes + 1e-300), where=counted, initial=0)), 1
            )
        if evidence.quantity in self.record.function.outputs and np.ndim(sizes) == 1 and not kind.by_row:
            # Such as variances. A small one may be far off, and yet within the rounding of the largest.
            counted |= (evidence.excess > _FAR_OFF * sizes) & (sizes > _RESOLVED * sizes.max())
        else:
            sizes = max(sizes.max(), scale if sizes.max() < 1e-4 * scale else 0)  # where 0 is expected
        counted &= evidence.excess > 1e-9 * scale
        return min(float(np.max(evidence.excess / (sizes + 1e-300), where=counted, initial=0)), 1)

    def _guessed_a_step_behind(self, law: Law) -> str | None:
        """The convention that was taken to be `previous` only because this law broke otherwise."""
        names = (
            timing.convention for timing in self.record.function.auditing.timings if timing.law == law.name
        )
        return next(
            (n for n in names if n not in self.declared and self.conventions.get(n) == "previous"), None
        )

    def _reviewed(self, verdict: Verdict, law: Law, fit: Observation | Exception) -> Verdict:
        if isinstance(fit, Misbehaved) and verdict.failure:
            return replace(
                verdict,
                offending_rows=self._invalid_rows() or None,
                explanation=Explanation(hint=fit.slip or None),
            )
        if verdict.status == "undecided" and verdict.reason:
            self.gave_up.add(law.id)
        if name := self._guessed_a_step_behind(law):
            if verdict.status == "passed" and not is_exact(self.conventions):
                verdict = undecided(verdict, "nothing bounds the last step of an approximate method")
            if verdict.status == "undecided":
                self.doubts[law.id] = f"If it is from one step earlier, add --declare {name}=previous"
        if isinstance(fit, Exception) or verdict.status == "skipped":
            return verdict
        if verdict.failure:
            return self._allowing_for_digits(verdict, law, fit, verdict.failure)
        return undecided(verdict, _why_undecided(verdict, fit)) if verdict.status == "undecided" else verdict

    def _invalid_rows(self) -> list[int]:
        m, outputs = len(self.record.X), self.record.outputs
        bad = np.zeros(m, bool)
        for name, output in outputs.items():
            if self.record.function.outputs[name].by_row and output.size >= m:
                bad |= ~np.isfinite(output.reshape(m, -1)).all(axis=1)
        if LABELS in outputs and "label_base" in self.conventions:
            bad |= ~np.isin(
                outputs[LABELS] - self.conventions["label_base"], range(self.record.arguments["k"])
            )
        return np.flatnonzero(bad).tolist()

    def _offending_rows(self, fit: Observation, broken: tuple[Evidence, ...]) -> list[int]:
        rows = np.zeros(fit.m, bool)
        for evidence in broken:
            if self.record.function.by_row(evidence, fit.m):
                rows |= evidence.ratios.reshape(fit.m, -1).max(axis=1) > LIMIT
            rows[list(fit.offending_rows(evidence))] = True
        return np.flatnonzero(rows).tolist()

    def _allowing_for_digits(self, verdict: Verdict, law: Law, fit: Observation, failure: Failure) -> Verdict:
        short = record.rounded(self.record)
        fewest = min((found.digits for found in short.values()), default=0)
        note = f"{', '.join(short)} saved with as few as {fewest} significant digits"
        if left := record.beyond_rounding(self.record, law, fit, failure.evidence):
            failure = replace(failure, evidence=left)
            rows = self._offending_rows(fit, left) or None
            verdict = replace(verdict, failure=failure, worst_ratio=failure.ratio, offending_rows=rows)
            if not (short and close_misses([verdict]) and record.could_hide_float32(self.record)):
                self.off[law.id] = max(self._share_off(evidence, fit) for evidence in left)
                return verdict
        self.explained.add(law.id)
        if self.record.blur is not None:
            note, enough = "its rows are known only roughly, as a randomized stage passed them on", False
            self.warnings = [f"{note}: the laws are held only to that."]
        else:
            enough = fewest >= _ENOUGH_DIGITS and self.off[law.id] <= CLOSE
            self.warnings = [f"{note}: the laws are held only to those. Save the result in full precision."]
            self.doubts |= (
                {law.id: "Save the result in full precision."} if self.off[law.id] > _PLAINLY_OFF else {}
            )
        if enough or self.off[law.id] <= 10.0 ** (1 - _ENOUGH_DIGITS):
            return Verdict(verdict.id, verdict.variant, "passed", decided=1)
        return undecided(verdict, f"rounding could explain what is off: {note}")

    def _try_float32_data(self) -> None:
        """Some libraries take float32 rows and answer in float64, which then fits the rows so rounded."""
        X = self.record.X.astype(np.float32).astype(float)
        record = replace(self.record, arguments=self.record.arguments | {"X": X})
        again = Judged(record, self.laws, self.declared | {"dtype": "float64"}, self.starting)
        if not any(verdict.failure for verdict in again.verdicts):
            self.verdicts, self.warnings = again.verdicts, again.warnings
            self.off, self.explained = again.off, again.explained
            self.conventions = again.conventions | {"dtype": "float32"}


def close_misses(found: list[Verdict]) -> bool:
    """Whether something is broken, and nothing by more than float32 could account for."""

    def close(evidence: Evidence) -> bool:
        if evidence.yes_or_no:
            return False
        off = np.abs(evidence.got - evidence.expected) * (evidence.ratios > LIMIT)
        return bool(off.max() < 1e-4 * np.abs(evidence.expected).max())

    failures = [verdict.failure for verdict in found if verdict.failure]
    return bool(failures) and all(
        failure.evidence and all(map(close, failure.evidence)) for failure in failures
    )


def undecided(verdict: Verdict, reason: str) -> Verdict:
    return Verdict(verdict.id, verdict.variant, "undecided", reason=reason)


def _why_undecided(verdict: Verdict, fit: Observation) -> str:
    if verdict.reason:
        return f"in float32, {verdict.reason}" if fit.conventions["dtype"] == "float32" else verdict.reason
    if not fit.uncapped:
        return "the job may have stopped at max_iter"
    if "previous" in fit.conventions.values():
        return "the outputs may be one step behind the parameters"
    return "a tie, an empty cluster or a near-singular fit leaves it open"


# ---- Tighter error bounds, for the laws that the worst case leaves open or holds only loosely.
#
# A tighter bound is not proven, so breaking it fails a law only where the result is also plainly off.
# The finer budgets only get a law past its guard against rounding, so that the error can be measured.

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
