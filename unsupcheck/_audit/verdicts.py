"""One saved result through the laws of a single fit."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from unsupcheck._audit import digits
from unsupcheck._audit.conventions import first_conventions, inferred
from unsupcheck._audit.job import Job
from unsupcheck._audit.sizes import under
from unsupcheck._runner.judging import Breach, judge, misbehavior
from unsupcheck._runner.probes import traits_of
from unsupcheck._runner.variants import Variant
from unsupcheck._runner.verdict import Verdict
from unsupcheck._transport import Signature
from unsupcheck.fixtures.case import Case, Values
from unsupcheck.properties.evidence import LIMIT, Evidence
from unsupcheck.properties.law import FLAGS, Law
from unsupcheck.properties.pca.run import StandardizedRun
from unsupcheck.properties.run import UNDECIDABLE, Misbehaved, Run

_ENOUGH_DIGITS = 5  # for a law that holds to all of them to count as passed
_ON_SUMS = ("reported-distortion", "fixed-point", "moments", "reported-likelihood", "matches-definition")


@dataclass
class Audit:
    job: Job
    declared: Values
    starting: Callable[[str], None] = lambda step: None
    conventions: Values = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def case(self) -> Case:
        return Case(self.job.arguments, "saved", self.job.raw)

    def verdicts(self, laws: list[Law]) -> list[Verdict]:
        self.conventions |= first_conventions(self.job) | self.declared
        try:
            self.starting("inferring conventions")
            run = inferred(self.job, self.conventions, self.declared)
        except Misbehaved as problem:
            return [self._skipped(law) or self._invalid(law, problem) for law in laws]
        except UNDECIDABLE as reason:
            return [self._skipped(law) or self._verdict(law, "undecided", str(reason)) for law in laws]
        verdicts = [self._skipped(law) or self._judged(law, run) for law in laws]
        return self._on_float32_data(laws, verdicts)

    def _verdict(self, law: Law, status: str, reason: str = "") -> Verdict:
        return Verdict(law.id, self.job.kind, status, reason=reason)

    def _skipped(self, law: Law) -> Verdict | None:
        signature = Signature(frozenset(self.job.arguments), frozenset())
        variant = Variant(law.function, self.job.kind, signature, self.declared)
        lacking = law.lacks(traits_of(variant, self.conventions, set(self.job.outputs)))
        if flags := [FLAGS[need] for need in lacking if need in FLAGS]:
            return self._verdict(law, "skipped", "needs " * ("white" in lacking) + flags[0])
        needs = "; ".join(need.replace("|", " or ").replace("+", " with ") for need in lacking)
        return self._verdict(law, "skipped", f"needs {needs}") if lacking else None

    def _broken(self, law: Law, breach: Breach, rows: list[int]) -> Verdict:
        verdict = self._verdict(law, "fragile" if breach.fragile else "failed")
        return replace(
            verdict, decided=1, broken=1, worst_ratio=breach.ratio, breach=breach, offending_rows=rows or None
        )

    def _invalid(self, law: Law, problem: Misbehaved) -> Verdict:
        m, outputs = len(self.job.arguments["X"]), self.job.outputs
        bad = np.zeros(m, bool)
        for name, shape in self.job.function.run.shapes.items():
            if shape.split()[:1] == ["m"] and name in outputs and outputs[name].size >= m:
                bad |= ~np.isfinite(outputs[name].reshape(m, -1)).all(axis=1)
        if "labels" in outputs and "label_base" in self.conventions:
            bad |= ~np.isin(
                outputs["labels"] - self.conventions["label_base"], range(self.job.arguments["k"])
            )
        verdict = self._broken(law, misbehavior(self.case, problem), np.flatnonzero(bad).tolist())
        return replace(verdict, hint=problem.slip or None)

    def _judged(self, law: Law, run: Run) -> Verdict:
        self.starting(law.id)
        outcome = judge(law, self.case, run)
        if outcome.breach:
            return self._allowing_for_digits(law, run, outcome.breach)
        if not outcome.trials:
            return self._verdict(law, "undecided", _why_undecided(law, run))
        if law.name in _ON_SUMS and LIMIT * run.eps * run.m > 0.1:
            return self._verdict(law, "undecided", f"float32 sums of {run.m:,} rows may be off by over 10%")
        return replace(self._verdict(law, "passed"), decided=1, worst_ratio=outcome.ratio)

    def _allowing_for_digits(self, law: Law, run: Run, breach: Breach) -> Verdict:
        short = digits.rounded(self.job.outputs)
        fewest = min((found.digits for found in short.values()), default=0)
        note = f"{', '.join(short)} saved with as few as {fewest} significant digits"
        if left := digits.beyond_rounding(self.job, law, run, breach.evidence):
            verdict = self._broken(law, replace(breach, evidence=left), _offending(run, left))
            if short and close_misses([verdict]) and digits.could_hide_float32(self.job.outputs):
                return self._verdict(law, "undecided", f"float32 could explain what is off: {note}")
            return verdict
        self.warnings = [f"{note}: the laws are held only to those. Save the result in full precision."]
        if fewest >= _ENOUGH_DIGITS:
            return replace(self._verdict(law, "passed"), decided=1)
        return self._verdict(law, "undecided", f"rounding could explain what is off: {note}")

    def _on_float32_data(self, laws: list[Law], verdicts: list[Verdict]) -> list[Verdict]:
        """Some libraries take float32 rows and answer in float64, which then fits the rows so rounded."""
        if not close_misses(verdicts) or "dtype" in self.declared or self.conventions["dtype"] == "float32":
            return verdicts
        X = self.job.arguments["X"].astype(np.float32).astype(float)
        job = replace(self.job, arguments=self.job.arguments | {"X": X})
        again = Audit(job, self.declared | {"dtype": "float64"}, self.starting)
        found = again.verdicts(laws)
        if any(verdict.breach for verdict in found):
            return verdicts
        self.conventions, self.warnings = again.conventions | {"dtype": "float32"}, again.warnings
        return found


def close_misses(verdicts: list[Verdict]) -> bool:
    """Whether something is broken, and nothing by more than float32 could account for."""

    def close(evidence: Evidence) -> bool:
        if evidence.exact:
            return False
        off = np.abs(evidence.got - evidence.expected) * (evidence.ratios > LIMIT)
        return bool(off.max() < 1e-4 * np.abs(evidence.expected).max())

    breaches = [verdict.breach for verdict in verdicts if verdict.breach]
    return bool(breaches) and all(b.evidence and all(map(close, b.evidence)) for b in breaches)


def _offending(run: Run, broken: tuple[Evidence, ...]) -> list[int]:
    """The rows past the limit, or those of the first merge that is."""
    rows = np.zeros(run.m, bool)
    for evidence in broken:
        if evidence.of_rows(run.m):
            rows |= evidence.ratios.reshape(run.m, -1).max(axis=1) > LIMIT
        elif evidence.what.endswith(" by merge"):
            nodes = under(run.merges, int((evidence.ratios > LIMIT).argmax()))
            rows[nodes[nodes < run.m]] = True
    return np.flatnonzero(rows).tolist()


def _why_undecided(law: Law, run: Run) -> str:
    try:
        list(law.check(run))
    except UNDECIDABLE as reason:
        why = run.excuse() if isinstance(run, StandardizedRun) and run.undefined() else reason
        return f"in float32, {why}" if run.conventions["dtype"] == "float32" else str(why)
    if not run.uncapped:
        return "the job may have stopped at max_iter"
    if "previous" in run.conventions.values():
        return "the outputs may be one step behind the parameters"
    return "a tie, an empty cluster or a near-singular fit leaves it open"
