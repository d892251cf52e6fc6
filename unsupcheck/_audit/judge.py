"""The verdicts on a saved result.

They are the engine's, on a subject that answers one call. A check has many cases and an audit only this
one, so two things are added: rounded digits are allowed for, and what stays open gets tighter budgets.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any

import numpy as np

from unsupcheck._audit.digits import beyond_rounding, could_hide_float32, rounded, written
from unsupcheck._audit.record import LABELS, Budget, Record
from unsupcheck._run.engine import OneCase, verdicts
from unsupcheck._run.subject import BoundSubject, Probed, Variant
from unsupcheck._run.verdict import Explanation, Failure, Verdict
from unsupcheck._subject import Signature
from unsupcheck.fixtures.case import Case, Values
from unsupcheck.properties.auditing import Timing
from unsupcheck.properties.catalogue import LAWS
from unsupcheck.properties.conventions import SAVED, is_exact
from unsupcheck.properties.evidence import LIMIT, UNDECIDABLE, Evidence, Findings, Misbehaved, Undecided
from unsupcheck.properties.fields import Whole
from unsupcheck.properties.fit import HALF, Observation
from unsupcheck.properties.function import Function
from unsupcheck.properties.law import Law
from unsupcheck.properties.probes import all_labels, half_precision, single_precision

# A saved result as a subject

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
        Probed(variant, conventions, variant.traits(conventions, {*record.outputs, SAVED.name})),
        record,
        answer,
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


# Its verdicts

CLOSE = 1e-3  # of a value's size: a law passes only if the result is right to this, or to one error unit
_WRONG_CHOICE = 0.015  # what a wrong label is taken to be off by: near a tie, any formula may tip it
_MANY_CHOICES = 10
_PLAINLY_OFF = 0.01  # a result that is off by more gets no verdict, even if its few digits explain that
_FAR_OFF = 0.1
_RESOLVED = 1e-10  # of the largest variance: no method in float32 gets a smaller one right
_ENOUGH_DIGITS = 5  # for a law that holds to all of them to count as passed

# A tighter bound is not proven, so breaking it fails a law only where the result is also plainly off.
# The finer budgets only get a law past its guard against rounding, so that the error can be measured.
_TIGHTER = (
    Budget(typical_sums=True, fails_past=0.01),
    *(Budget(True, stable_formulas=True, finer=2**power, fails_past=0.02) for power in (0, 6, 12, 18)),
)

Starting = Callable[[str], None]  # is told of each step


@dataclass(frozen=True)
class Finding:
    """One law's verdict under one budget."""

    verdict: Verdict
    off: float = 0  # the largest error, as a share of its value
    gave_up: bool = False  # the law named a reason for deciding nothing
    excuse: str = ""  # the warning, if it is off by no more than saving explains
    doubt: str = ""  # what might make it right, if it is too far off for any verdict


@dataclass
class Judgement:
    record: Record
    laws: list[Law]
    declared: Values
    conventions: Values
    findings: dict[str, Finding]  # by law
    wanting: set[str]  # the laws that would run if the result held more
    tightened: bool = False  # some law was decided only under a tighter budget

    @property
    def verdicts(self) -> list[Verdict]:
        return [finding.verdict for finding in self.findings.values()]

    @property
    def doubts(self) -> dict[str, str]:
        return {law_id: finding.doubt for law_id, finding in self.findings.items() if finding.doubt}

    @property
    def warnings(self) -> list[str]:
        return [finding.excuse for finding in self.findings.values() if finding.excuse][:1]


def judgement(
    record: Record, laws: list[Law], declared: Values, starting: Starting = lambda step: None
) -> Judgement:
    """Under the worst case, and then under ever tighter budgets for the laws that are still open."""
    judged = _under_its_budget(record, laws, declared, starting)
    held = {verdict.id for verdict in judged.verdicts if verdict.status == "passed"}
    left = [law for law in laws if _is_open(judged.findings[law.id], judged.conventions["dtype"])]
    for budget in _TIGHTER:
        if not left:
            break
        tighter = _under_its_budget(replace(record, budget=budget), left, declared, starting)
        for law in tighter.laws:
            found = tighter.findings[law.id]
            if found.verdict.status in ("undecided", "skipped") and not (found.excuse or found.doubt):
                continue
            judged.conventions = judged.conventions | tighter.conventions
            judged.tightened |= law.id not in held
            settled = _settled(found, budget, held=law.id in held)
            judged.findings[law.id] = settled or _in_doubt(found)
            if not found.verdict.failure:
                held.add(law.id)
            if settled or budget.stable_formulas:  # or else a tighter budget may yet tell
                left = [other for other in left if other is not law]
    return judged


def _is_open(found: Finding, dtype: str) -> bool:
    if found.excuse or found.doubt:
        return False
    if found.verdict.status == "passed":
        return found.off > CLOSE and dtype not in HALF
    return found.verdict.status == "undecided" and (found.gave_up or dtype != "float64")


def _settled(found: Finding, budget: Budget, *, held: bool) -> Finding | None:
    """What a tighter budget's finding comes to. `held` is whether the law held under a wider one."""
    verdict, failure = found.verdict, found.verdict.failure
    if found.excuse or found.doubt:
        return found
    if failure:
        allowed = budget.stable_formulas and held  # by the usual formulas' own bound
        plainly_off = found.off > budget.fails_past and failure.ratio > LIMIT * budget.finer
        if not failure.evidence or (plainly_off and not allowed):
            return replace(found, verdict=replace(verdict, status="failed"))
    return replace(found, verdict=_passed(verdict)) if found.off <= CLOSE else None


def _in_doubt(found: Finding) -> Finding:
    verdict = undecided(found.verdict, "it is off, but rounding on this data could explain that")
    return replace(found, verdict=verdict, doubt="Standardize the columns, or fit in float64.")


def _under_its_budget(record: Record, laws: list[Law], declared: Values, starting: Starting) -> Judgement:
    starting("inferring conventions")
    subject, off = recorded_subject(record, declared), dict[str, float]()

    def measuring(law: Law) -> Law:
        @wraps(law.check)
        def check(fit: Observation) -> Findings:
            for evidence in law(fit):
                off[law.id] = max(off.get(law.id, 0), _share_off(record, evidence, fit))
                yield evidence

        return replace(law, check=check)

    plan, by_id = (
        OneCase(Case(record.arguments, "saved", record.raw), starting),
        {law.id: law for law in laws},
    )
    findings = {
        verdict.id: _reviewed(subject, by_id[verdict.id], Finding(verdict, off.get(verdict.id, 0)))
        for verdict in verdicts(subject, list(map(measuring, laws)), plan)
    }
    conventions, traits = subject.probed.conventions, subject.probed.traits
    wanting = {law.id for law in laws if _is_wanting(record.function, law, traits)}
    judged = Judgement(record, laws, declared, conventions, findings, wanting)
    if close_misses(judged.verdicts) and "dtype" not in declared and conventions["dtype"] == "float64":
        # Some libraries take float32 rows and answer in float64, which then fits the rows so rounded.
        arguments = record.arguments | {"X": record.X.astype(np.float32).astype(float)}
        again = _under_its_budget(
            replace(record, arguments=arguments), laws, declared | {"dtype": "float64"}, starting
        )
        if not any(verdict.failure for verdict in again.verdicts):
            judged.findings, judged.conventions = again.findings, again.conventions | {"dtype": "float32"}
    return judged


def _is_wanting(function: Function, law: Law, traits: frozenset[str]) -> bool:
    """It lacks something, and nothing that would rule it out for this kind of method."""
    return bool(law.lacks(traits)) and not function.why_it_does_not_apply(law, traits)


def _reviewed(subject: RecordedSubject, law: Law, found: Finding) -> Finding:
    record, fit, verdict, conventions = (
        subject.record,
        subject.answer,
        found.verdict,
        subject.probed.conventions,
    )
    if isinstance(fit, Misbehaved) and verdict.failure:
        rows, explanation = _invalid_rows(record, conventions) or None, Explanation(hint=fit.slip or None)
        return Finding(replace(verdict, offending_rows=rows, explanation=explanation))
    found = replace(found, gave_up=verdict.status == "undecided" and bool(verdict.reason))
    if name := _guessed_a_step_behind(subject, law):
        if verdict.status == "passed" and not is_exact(conventions):
            verdict = undecided(verdict, "nothing bounds the last step of an approximate method")
        if verdict.status == "undecided":
            doubt = f"If it is from one step earlier, add {record.wording.declare(name, 'previous')}"
            found = replace(found, verdict=verdict, doubt=doubt)
    if isinstance(fit, Exception):
        return found
    if verdict.failure and verdict.failure.evidence:
        return _allowing_for_digits(record, law, fit, found, verdict.failure)
    if verdict.status == "undecided":
        return replace(found, verdict=undecided(verdict, _why_undecided(verdict, fit)))
    return found


def _guessed_a_step_behind(subject: RecordedSubject, law: Law) -> str | None:
    """The convention that was taken to be `previous` only because this law broke otherwise."""
    for name, timed, _ in subject.function.auditing.timings:
        guessed = name not in subject.variant.declared and subject.probed.conventions.get(name) == "previous"
        if guessed and timed == law.name:
            return name
    return None


def _allowing_for_digits(
    record: Record, law: Law, fit: Observation, found: Finding, failure: Failure
) -> Finding:
    short = rounded(record)
    if left := beyond_rounding(record, law, fit, failure.evidence):
        failure, rows = replace(failure, evidence=left), _offending_rows(record, fit, left) or None
        verdict = replace(found.verdict, failure=failure, worst_ratio=failure.ratio, offending_rows=rows)
        if not (short and close_misses([verdict]) and could_hide_float32(record)):
            return Finding(verdict, max(_share_off(record, evidence, fit) for evidence in left))
    if record.blur is not None:
        note, enough = "its rows are known only roughly, as a randomized stage passed them on", False
        found = replace(found, excuse=f"{note}: the laws are held only to that.")
    else:
        fewest, advice = (
            min((one.digits for one in short.values()), default=0),
            "Save the result in full precision.",
        )
        note = f"{', '.join(short)} saved with as few as {fewest} significant digits"
        enough = fewest >= _ENOUGH_DIGITS and found.off <= CLOSE
        excuse = f"{note}: the laws are held only to those. {advice}"
        found = replace(found, excuse=excuse, doubt=advice if found.off > _PLAINLY_OFF else "")
    if enough or found.off <= 10.0 ** (1 - _ENOUGH_DIGITS):
        return replace(found, verdict=_passed(found.verdict))
    return replace(found, verdict=undecided(found.verdict, f"rounding could explain what is off: {note}"))


def _share_off(record: Record, evidence: Evidence, fit: Observation) -> float:
    """Under the tightest budgets, an error within one unit counts as none."""
    kind = record.function.field_of(evidence)
    if evidence.yes_or_no or isinstance(kind, Whole):
        broken = np.asarray(evidence.ratios) > LIMIT
        many = broken.sum() >= _MANY_CHOICES and broken.mean() > _FAR_OFF  # ties do not tip so many
        return float(broken.mean()) if many else _WRONG_CHOICE * (evidence.ratio > LIMIT)
    sizes, scale = np.abs(evidence.expected), min(fit.spread, 1)
    counted = evidence.ratios > record.budget.stable_formulas
    if evidence.sizes is not None:  # a small entry may be far off, and yet within a large one's rounding
        counted |= evidence.far_off
        return min(float(np.max(evidence.excess / (evidence.sizes + 1e-300), where=counted, initial=0)), 1)
    if evidence.quantity in record.function.outputs and np.ndim(sizes) == 1 and not kind.by_row:
        # Such as variances. A small one may be far off, and yet within the rounding of the largest.
        counted |= (evidence.excess > _FAR_OFF * sizes) & (sizes > _RESOLVED * sizes.max())
    else:
        sizes = max(sizes.max(), scale if sizes.max() < 1e-4 * scale else 0)  # where 0 is expected
    counted &= evidence.excess > 1e-9 * scale
    return min(float(np.max(evidence.excess / (sizes + 1e-300), where=counted, initial=0)), 1)


def _invalid_rows(record: Record, conventions: Values) -> list[int]:
    m, outputs = len(record.X), record.outputs
    bad = np.zeros(m, bool)
    for name, output in outputs.items():
        if record.function.outputs[name].by_row and output.size >= m:
            bad |= ~np.isfinite(output.reshape(m, -1)).all(axis=1)
    if LABELS in outputs and "label_base" in conventions:
        bad |= ~np.isin(outputs[LABELS] - conventions["label_base"], range(record.arguments["k"]))
    return np.flatnonzero(bad).tolist()


def _offending_rows(record: Record, fit: Observation, broken: tuple[Evidence, ...]) -> list[int]:
    rows = np.zeros(fit.m, bool)
    for evidence in broken:
        if record.function.by_row(evidence, fit.m):
            rows |= evidence.ratios.reshape(fit.m, -1).max(axis=1) > LIMIT
        rows[list(fit.offending_rows(evidence))] = True
    return np.flatnonzero(rows).tolist()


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


def _passed(verdict: Verdict) -> Verdict:
    return Verdict(verdict.id, verdict.variant, "passed", decided=1)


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
