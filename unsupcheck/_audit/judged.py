"""The engine's verdicts on a saved result, with what saving did to its numbers allowed for."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from unsupcheck._audit import digits
from unsupcheck._audit.record import LABELS, Record
from unsupcheck._audit.recorded import recorded_subject
from unsupcheck._engine.engine import OneCase, verdicts
from unsupcheck._model.verdict import Failure, Verdict
from unsupcheck.fixtures.case import Case, Values
from unsupcheck.properties.evidence import LIMIT, Evidence, Misbehaved
from unsupcheck.properties.law import Law
from unsupcheck.properties.observation import Observation

_ENOUGH_DIGITS = 5  # for a law that holds to all of them to count as passed


@dataclass
class Judged:
    record: Record
    laws: list[Law]
    declared: Values
    starting: Callable[[str], None] = lambda step: None
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.starting("inferring conventions")
        subject = recorded_subject(self.record, self.declared)
        self.conventions, by_id = subject.probed.conventions, {law.id: law for law in self.laws}
        plan = OneCase(Case(self.record.arguments, "saved", self.record.raw), self.starting)
        self.verdicts = [
            self._reviewed(v, by_id[v.id], subject.answer) for v in verdicts(subject, self.laws, plan)
        ]
        if (
            close_misses(self.verdicts)
            and "dtype" not in self.declared
            and self.conventions["dtype"] != "float32"
        ):
            self._try_float32_data()

    def _reviewed(self, verdict: Verdict, law: Law, fit: Observation | Exception) -> Verdict:
        if isinstance(fit, Misbehaved) and verdict.failure:
            return replace(verdict, offending_rows=self._invalid_rows() or None, hint=fit.slip or None)
        if isinstance(fit, Exception) or verdict.status == "skipped":
            return verdict
        if verdict.failure:
            return self._allowing_for_digits(verdict, law, fit, verdict.failure)
        if verdict.status == "undecided":
            return _undecided(verdict, _why_undecided(verdict, fit))
        if law.on_sums and LIMIT * fit.eps * fit.m > 0.1:
            return _undecided(verdict, f"float32 sums of {fit.m:,} rows may be off by over 10%")
        return verdict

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
        short = digits.rounded(self.record)
        fewest = min((found.digits for found in short.values()), default=0)
        note = f"{', '.join(short)} saved with as few as {fewest} significant digits"
        if left := digits.beyond_rounding(self.record, law, fit, failure.evidence):
            failure = replace(failure, evidence=left)
            rows = self._offending_rows(fit, left) or None
            verdict = replace(verdict, failure=failure, worst_ratio=failure.ratio, offending_rows=rows)
            if short and close_misses([verdict]) and digits.could_hide_float32(self.record):
                return _undecided(verdict, f"float32 could explain what is off: {note}")
            return verdict
        self.warnings = [f"{note}: the laws are held only to those. Save the result in full precision."]
        if fewest >= _ENOUGH_DIGITS:
            return Verdict(verdict.id, verdict.variant, "passed", decided=1)
        return _undecided(verdict, f"rounding could explain what is off: {note}")

    def _try_float32_data(self) -> None:
        """Some libraries take float32 rows and answer in float64, which then fits the rows so rounded."""
        X = self.record.X.astype(np.float32).astype(float)
        record = replace(self.record, arguments=self.record.arguments | {"X": X})
        again = Judged(record, self.laws, self.declared | {"dtype": "float64"}, self.starting)
        if not any(verdict.failure for verdict in again.verdicts):
            self.verdicts, self.warnings = again.verdicts, again.warnings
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


def _undecided(verdict: Verdict, reason: str) -> Verdict:
    return Verdict(verdict.id, verdict.variant, "undecided", reason=reason)


def _why_undecided(verdict: Verdict, fit: Observation) -> str:
    if verdict.reason:
        return f"in float32, {verdict.reason}" if fit.conventions["dtype"] == "float32" else verdict.reason
    if not fit.uncapped:
        return "the job may have stopped at max_iter"
    if "previous" in fit.conventions.values():
        return "the outputs may be one step behind the parameters"
    return "a tie, an empty cluster or a near-singular fit leaves it open"
