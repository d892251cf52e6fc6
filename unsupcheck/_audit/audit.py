"""A whole audit: which laws, on which rows, and what the reader should be told besides the verdicts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from unsupcheck._audit.judge import CLOSE, Judgement, close_misses, judgement
from unsupcheck._audit.record import LABELS, Record
from unsupcheck._audit.wording import Blank
from unsupcheck._messages import UsageError, suggestion
from unsupcheck._run.explanation import hint_from_values
from unsupcheck._run.results import Results
from unsupcheck._run.subject import checked_conventions
from unsupcheck._run.verdict import Verdict, selected
from unsupcheck._tables.limits import check_magnitudes
from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.auditing import CAP
from unsupcheck.properties.catalogue import LAWS
from unsupcheck.properties.evidence import Misbehaved, Refused, Undecided
from unsupcheck.properties.fields import Clusters, Numbers
from unsupcheck.properties.fit import watcher
from unsupcheck.properties.law import Law

R = TypeVar("R", bound=Results)
_MOST_COPIED = 10_000  # cells of the data in a JSON counterexample
_LONG = 2000  # rows: fewer need no progress
_MOST_EXPLAINED = 30_000_000  # m d k, or m m d: a mistake's formula spares neither time nor memory


def standardized(X: Array, ddof: int) -> Array:
    """Each column less its mean, over its deviation with divisor m - ddof. A constant column becomes 0."""
    check_magnitudes(X, precision="float64")
    deviations = X.std(axis=0, dtype=float, ddof=ddof)
    return ((X - X.mean(axis=0, dtype=float)) / np.where(np.ptp(X, axis=0) > 0, deviations, 1)).astype(
        X.dtype
    )


def with_either_divisor(audited: Callable[[int], R]) -> R:
    """StandardScaler divides by m, and R and pandas by m - 1. `audited` takes the ddof."""
    first = audited(0)
    if first.ok or not (second := audited(1)).ok:
        return first
    second.inferred.append("The columns were standardized with the divisor m - 1.")
    return second


def fill_report(
    record: Record,
    report: Results,
    sample: int | None = None,
    advance: Callable[[str, int, int], None] = lambda step, done, total: None,
    spared: Mapping[str, str] | None = None,
) -> None:
    """Fill in the report. `spared` is given for an estimator, which says itself what does not apply to it."""
    laws, declared = _laws(record, report.options.only), _declared(record, report.options.declared)
    report.planned = [(law.id, record.label) for law in laws]
    skipped = [
        Verdict(law.id, record.label, "skipped", reason=spared[law.name])
        for law in laws
        if spared and law.name in spared
    ]
    laws = [law for law in laws if law.name not in (spared or ())]
    record, rows = _within_limits(record, sample, report)

    def starting(step: str) -> None:
        advance(step, 0, 1)
        watcher.set(partial(advance, step) if len(record.X) >= _LONG else None)

    token = watcher.set(None)
    try:
        with np.errstate(all="ignore"):
            judged = judgement(record, laws, declared, starting)
            advice = _explain(judged, from_estimator=spared is not None)
    finally:
        watcher.reset(token)
    report.laws = sorted([*judged.verdicts, *skipped], key=lambda v: report.planned.index((v.id, v.variant)))
    for verdict in report.laws:
        _in_the_users_terms(verdict, judged)
        if spared is not None and verdict.id in judged.wanting:
            verdict.reason = "it is on an output that is not read from this estimator"
        verdict.explain(
            same_calls_break=[other.id for other in report.laws if _outputs(verdict) & _outputs(other)]
        )
        if rows is not None and verdict.offending_rows:
            verdict.offending_rows = rows[verdict.offending_rows].tolist()
    report.conventions[report.laws[0].key] = judged.conventions
    report.warnings += [*judged.warnings, *_remarks(judged, from_estimator=spared is not None), *advice]
    report.inferred += _meaning_of_a_pass(judged)
    report.complete, report.error = True, _why_no_verdict(judged, report.laws)
    report.unsettled = {report.laws[0].key} if report.error else set()


def _laws(record: Record, only: tuple[str, ...]) -> list[Law]:
    """Those on the values of one call."""
    given = frozenset({*record.arguments, *record.outputs, *record.function.all_traits})
    own = [law for law in record.function.laws if law.on is record.function.single and not law.stands_alone]
    own += [
        replace(law, on=record.function.single)
        for law in record.function.laws
        if law.audited and not law.lacks(given)
    ]
    for pattern in only:
        if not any(selected(law.id, record.label, (pattern,)) for law in own):
            written = record.wording.setting("only", repr(pattern))
            advice = suggestion(pattern, (law.id for law in own))
            raise UsageError(f"{written} selects no law that a saved result can be held to. {advice}")
    return [law for law in own if selected(law.id, record.label, only)]


def _declared(record: Record, declared: Values) -> Values:
    function, known = record.function.name, record.function.all_conventions
    declare = record.wording.setting("declare")
    for name in checked_conventions(declare, declared).keys() - known:
        raise UsageError(f"{declare}: {function} has no {name}. Choose from: {', '.join(known)}.")
    # Labels that are only names have been numbered from 0.
    return {name: value for name, value in declared.items() if name != "label_base" or record.names is None}


def _within_limits(record: Record, size: int | None, report: Results) -> tuple[Record, Labels | None]:
    """The record or a sample of it, and the table's row for each of the sample's if they differ."""
    function, auditing, m = record.function, record.function.auditing, len(record.X)
    seed, setting = report.options.seed, record.wording.setting("sample")
    if problem := auditing.too_large(record.arguments):
        raise UsageError(problem)
    if not (auditing.sample and (most := auditing.most_rows)):
        if size is not None:
            report.warnings.append(f"{setting} was not used: {function.name} is judged on every row.")
        return record, None
    if size is None and m > most:
        raise UsageError(
            f"{function.name} takes every pair of rows, so its limit is {most:,} rows, "
            f"and the data has {m:,}. "
            f"Add {record.wording.setting('sample', 2000)} to judge a seeded sample."
        )
    if size is not None and (size < 2 or min(size, m) > most):
        raise UsageError(f"{setting} must be from 2 to {most:,}, not {size}.")
    if size is None or size >= m:
        return record, None
    try:
        sample = auditing.sample(record.observed({}), size, np.random.default_rng(seed))
    except (Misbehaved, Refused):  # outputs that are not valid fail whole, and at once
        return record, None
    except Undecided as reason:
        raise UsageError(str(reason)) from None
    report.warnings.append(f"This is a sample: {sample.size:,} of {m:,} rows, seed {seed}. {sample.note}")
    report.subject += f" (a sample, seed {seed})"
    function = replace(function, observation=sample.observation or function.observation)
    return replace(record, function=function, arguments=sample.arguments, outputs=sample.outputs), sample.rows


def _outputs(verdict: Verdict) -> set[str]:
    """Those that a failure is about. With one result, sharing one is all that can show a common cause."""
    failure = verdict.failure
    return {*failure.returned, *(evidence.quantity for evidence in failure.evidence)} if failure else set()


def _in_the_users_terms(verdict: Verdict, judged: Judgement) -> None:
    """Labels as the file has them, where they are numbers, and the data itself where it is small."""
    if not (failure := verdict.failure):
        return
    record, values = judged.record, failure.case.values
    numbers = np.arange(values.get("k", len(record.X))) + judged.conventions.get("label_base", 0)
    if record.names is not None and record.names.dtype.kind in "iuf":
        numbers = record.names
    evidence = tuple(
        replace(e, got=numbers[e.got], expected=numbers[np.minimum(e.expected, len(numbers) - 1)])
        if isinstance(record.function.field_of(e), Clusters) and not e.yes_or_no
        else e
        for e in failure.evidence
    )
    if LABELS in values:
        values = values | {LABELS: numbers[values[LABELS]]}
    asked = {field.answers for field in record.function.outputs.values()} - {*LAWS[verdict.id].needed}
    values = {name: value for name, value in values.items() if name not in asked or not np.ndim(value)}
    verdict.failure = replace(failure.plain(), evidence=evidence, case=failure.case.having(values))
    verdict.counterexample = values if record.X.size <= _MOST_COPIED and record.plain else None


def _why_no_verdict(judged: Judgement, found: list[Verdict]) -> str | None:
    """That the outputs are finite, well shaped and right in small things is not yet an audit."""
    rest = [verdict for verdict in found if verdict.id != judged.record.function.valid_outputs.id]
    main = [verdict for verdict in rest if not LAWS[verdict.id].minor]
    unsure = [verdict for verdict in (*main, *rest) if verdict.status == "undecided"]
    if not rest or any(verdict.status == "failed" for verdict in found):
        return None
    if doubtful := [verdict for verdict in rest if verdict.id in judged.doubts]:
        advice = judged.doubts[doubtful[0].id]
        return f"no verdict for {rest[0].function}. {doubtful[0].title}: {doubtful[0].reason}. {advice}"
    # Minor laws are enough only where the result lacks the outputs for any other.
    open_to_more = unsure or any(verdict.id not in judged.wanting for verdict in main)
    if any(verdict.status == "passed" for verdict in (main if open_to_more else rest)):
        return None
    first, which = (
        (unsure or main or rest)[0],
        " on the main outputs" * any(v.status == "passed" for v in rest),
    )
    return f"no law{which} was decided for {first.function}. {first.title}: {first.reason}"


# What an audit tells its reader besides the verdicts. A remedy is tried before it is named.


def _holds(judged: Judgement, record: Record, declared: Values, among: set[str]) -> bool:
    """Whether with these changes nothing fails, and one of the laws named passes."""
    again = judgement(record, judged.laws, judged.declared | declared)
    passed = {verdict.id for verdict in again.verdicts if verdict.status == "passed"}
    return not (again.doubts or any(verdict.failure for verdict in again.verdicts)) and bool(passed & among)


def _if_meant(cause: str, setting: str) -> str:
    return f"{cause}. If that is meant, add {setting}"


def _remedies(judged: Judgement) -> Iterator[tuple[str, str, Record, Values]]:
    """Changes that could settle everything: a name, the hint, and the record and declarations to try."""
    record, wording = judged.record, judged.record.wording
    for convention in record.function.conventions:
        for value in convention.suggested:
            hint = _if_meant("it follows another convention", wording.declare(convention.name, value))
            yield convention.name, hint, record, {convention.name: value}
    if close_misses(judged.verdicts):
        hint = _if_meant("the job may have used float32", wording.declare("dtype", "float32"))
        yield "dtype", hint, record, {"dtype": "float32"}
    if not record.option:
        these = f"these {LABELS} fit" if record.outputs.keys() == {LABELS} else "this result fits"
        hint = _if_meant(f"{these} the standardized columns", wording.setting("standardize", True))
        for ddof in (0, 1):
            scaled = replace(record, arguments=record.arguments | {"X": standardized(record.X, ddof)})
            yield "standardized", hint, scaled, {}


def _explain(judged: Judgement, *, from_estimator: bool) -> list[str]:
    """Give the broken laws a remedy for all, or else each a known mistake. Returns further advice."""
    record, broken = judged.record, {verdict.id: verdict for verdict in judged.verdicts if verdict.failure}
    work = record.X.size * (len(record.X) if record.function.quadratic else record.arguments.get("k", 1))
    if not broken or work > _MOST_EXPLAINED or not record.plain:
        return []
    for name, hint, changed, declared in _remedies(judged):
        if _holds(judged, changed, declared, set(broken)):
            for verdict in broken.values():
                verdict.explain(mistake=name, hint=hint)
            return []
    for verdict in broken.values():
        failure = verdict.failure
        if failure and failure.kind == "wrong" and (known := hint_from_values(LAWS[verdict.id], [failure])):
            verdict.explain(mistake=known.mistake, hint=known.hint)
    if from_estimator or any(verdict.hint for verdict in broken.values()):
        return []
    auditing = record.function.auditing
    main = {law.id for law in judged.laws if law.on_values and not law.minor}
    return [
        f"if the job is {method}, add {record.wording.declare(name, value)}. "
        "That skips the laws on exact values."
        for method, name, value in auditing.methods
        if _holds(judged, record, {name: value}, main)
    ][:1]


def _remarks(judged: Judgement, *, from_estimator: bool) -> Iterator[str]:
    record, failed = judged.record, [verdict for verdict in judged.verdicts if verdict.status == "failed"]
    for name in dict.fromkeys(timing.convention for timing in record.function.auditing.timings):
        if judged.conventions.get(name) == "previous" and name not in judged.declared:
            yield (
                f"the saved parameters do not give the saved {name.removesuffix('_at')}, which could be from "
                f"one step earlier. That is checked loosely; "
                f"{record.wording.declare(name, 'final')} rules it out."
            )
    if not all(verdict.hint for verdict in failed):
        yield from _unsaid(
            record, {LAWS[verdict.id].name for verdict in failed}, from_estimator=from_estimator
        )
    if failed and not record.raw and judged.conventions["dtype"] == "float32":
        yield "the data lies too far from 0 for some formulas in float32. Center it, or fit in float64."
    if failed and record.names is not None and record.names.dtype.kind in "US":
        numbered = ", ".join(
            f"{number} is {name!r}" for number, name in enumerate(record.names[:10].tolist())
        )
        yield f"labels are shown as numbers, in alphabetical order: {numbered}."


def _unsaid(record: Record, failed: set[str], *, from_estimator: bool) -> Iterator[str]:
    """What the user may have left out, given the names of the laws that failed."""
    auditing, wording = record.function.auditing, record.wording
    if failed <= set(auditing.on_convergence) and CAP not in record.arguments and not from_estimator:
        cap = wording.param(CAP, Blank("N"))
        yield f"the job is taken to have converged. If it stopped at a cap, add {cap}."
    for argument, laws, condition in auditing.advice:
        if laws[0] in failed and failed <= set(laws) and argument not in record.arguments:
            if isinstance(record.function.form[argument], Numbers):
                yield f"{condition}, {wording.array(argument)}."
            else:
                yield f"{condition}, add {wording.param(argument, Blank('VALUE'))}."


def _meaning_of_a_pass(judged: Judgement) -> Iterator[str]:
    """Where it says less than a reader would think."""
    function, dtype = judged.record.function, judged.conventions["dtype"]
    if function.auditing.unjudged:
        yield f"{function.name}: one result does not show {function.auditing.unjudged}."
    if dtype != "float64" or judged.tightened:
        why = "on this ill-conditioned data" if dtype == "float64" else f"in {dtype}"
        yield (
            f"{function.name}: {why}, a pass means that each law holds to {CLOSE:.1%} or to rounding. "
            "A parameter that the other outputs hardly depend on may be further off."
        )
