"""A whole audit: which laws, on which rows, and what the reader should be told besides the verdicts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from unsupcheck._audit.judge import CLOSE, Settled, close_misses
from unsupcheck._audit.record import LABELS, Record
from unsupcheck._messages import UsageError, suggestion
from unsupcheck._run.explanation import hint_from_values
from unsupcheck._run.results import Results
from unsupcheck._run.subject import checked_conventions
from unsupcheck._run.verdict import Verdict, selected
from unsupcheck._tables.limits import check_magnitudes
from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.auditing import advice_on
from unsupcheck.properties.catalogue import LAWS
from unsupcheck.properties.evidence import Misbehaved, Refused, Undecided
from unsupcheck.properties.fields import Clusters
from unsupcheck.properties.fit import is_sparse, watcher
from unsupcheck.properties.law import Law

# ---- What an audit tells its reader besides the verdicts. A remedy is tried before it is named.

R = TypeVar("R", bound=Results)
_MOST_EXPLAINED = 30_000_000  # m d k, or m m d: a mistake's formula spares neither time nor memory


def standardized(X: Array, ddof: int) -> Array:
    """Each column less its mean, over its deviation with divisor m - ddof. A constant column becomes 0."""
    if is_sparse(X):
        raise UsageError("--standardize would make sparse data dense. Pass the rows as the job saw them.")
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


def _holds(judged: Settled, record: Record, declared: Values, among: set[str]) -> bool:
    """Whether with these changes nothing fails, and one of the laws named passes."""
    again = Settled(record, judged.laws, judged.declared | declared)
    passed = {verdict.id for verdict in again.verdicts if verdict.status == "passed"}
    return not (again.doubts or any(verdict.failure for verdict in again.verdicts)) and bool(passed & among)


def _remedies(judged: Settled) -> Iterator[tuple[str, str, Record, Values]]:
    """Changes that could settle everything: a name, the hint, and the record and declarations to try."""
    record = judged.record
    for convention in record.function.conventions:
        for value in convention.suggested:
            hint = f"it follows another convention. If that is meant, add --declare {convention.name}={value}"
            yield convention.name, hint, record, {convention.name: value}
    if close_misses(judged.verdicts):
        hint = "the job may have used float32. If that is meant, add --declare dtype=float32"
        yield "dtype", hint, record, {"dtype": "float32"}
    if not record.option:
        these = f"these {LABELS} fit" if record.outputs.keys() == {LABELS} else "this result fits"
        hint = f"{these} the standardized columns. If that is meant, add --standardize"
        for ddof in (0, 1):
            scaled = replace(record, arguments=record.arguments | {"X": standardized(record.X, ddof)})
            yield "standardized", hint, scaled, {}


def explain(judged: Settled, *, from_estimator: bool) -> list[str]:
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
        f"if the job is {method}, add --declare {name}={value}. That skips the laws on exact values."
        for method, name, value in auditing.methods
        if _holds(judged, record, {name: value}, main)
    ][:1]


def remarks(judged: Settled, *, from_estimator: bool) -> Iterator[str]:
    record, failed = judged.record, [verdict for verdict in judged.verdicts if verdict.status == "failed"]
    for name in dict.fromkeys(timing.convention for timing in record.function.auditing.timings):
        if judged.conventions.get(name) == "previous" and name not in judged.declared:
            yield (
                f"the saved parameters do not give the saved {name.removesuffix('_at')}, which could be from "
                f"one step earlier. That is checked loosely; --declare {name}=final rules it out."
            )
    names, explained = {LAWS[verdict.id].name for verdict in failed}, all(verdict.hint for verdict in failed)
    yield from advice_on(
        record.function.auditing, names, record.arguments, explained=explained, from_estimator=from_estimator
    )
    if failed and not record.raw and judged.conventions["dtype"] == "float32":
        yield "the data lies too far from 0 for some formulas in float32. Center it, or fit in float64."
    if failed and record.names is not None and record.names.dtype.kind in "US":
        numbered = ", ".join(
            f"{number} is {name!r}" for number, name in enumerate(record.names[:10].tolist())
        )
        yield f"labels are shown as numbers, in alphabetical order: {numbered}."


def meaning_of_a_pass(judged: Settled) -> Iterator[str]:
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


# ---- A whole audit: which laws, on which rows, and what the reader should be told besides the verdicts.

_MOST_COPIED = 10_000  # cells of the data in a JSON counterexample
_LONG = 2000  # rows: fewer need no progress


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
            judged = Settled(record, laws, declared, starting)
            advice = explain(judged, from_estimator=spared is not None)
    finally:
        watcher.reset(token)
    report.laws = sorted([*judged.verdicts, *skipped], key=lambda v: report.planned.index((v.id, v.variant)))
    for verdict in report.laws:
        _in_the_users_terms(verdict, judged)
        verdict.explain(
            same_calls_break=[other.id for other in report.laws if _outputs(verdict) & _outputs(other)]
        )
        if rows is not None and verdict.offending_rows:
            verdict.offending_rows = rows[verdict.offending_rows].tolist()
    report.conventions[report.laws[0].key] = judged.conventions
    report.warnings += [*judged.warnings, *remarks(judged, from_estimator=spared is not None), *advice]
    report.inferred += meaning_of_a_pass(judged)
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
            advice = suggestion(pattern, (law.id for law in own))
            raise UsageError(
                f"--only {pattern!r} selects no law that a saved result can be held to. {advice}"
            )
    return [law for law in own if selected(law.id, record.label, only)]


def _declared(record: Record, declared: Values) -> Values:
    function, known = record.function.name, record.function.all_conventions
    for name in checked_conventions("--declare", declared).keys() - known:
        raise UsageError(f"--declare: {function} has no {name}. Choose from: {', '.join(known)}.")
    # Labels that are only names have been numbered from 0.
    return {name: value for name, value in declared.items() if name != "label_base" or record.names is None}


def _within_limits(record: Record, size: int | None, report: Results) -> tuple[Record, Labels | None]:
    """The record or a sample of it, and the table's row for each of the sample's if they differ."""
    function, auditing, m, seed = (
        record.function,
        record.function.auditing,
        len(record.X),
        report.options.seed,
    )
    if problem := auditing.too_large(record.arguments):
        raise UsageError(problem)
    if not (auditing.sample and (most := auditing.most_rows)):
        report.warnings += [f"--sample was not used: {function.name} is judged on every row."] * (
            size is not None
        )
        return record, None
    if size is None and m > most:
        raise UsageError(
            f"{function.name} takes every pair of rows, so its limit is {most:,} rows, "
            f"and the data has {m:,}. "
            "Add --sample 2000 to judge a seeded sample."
        )
    if size is not None and (size < 2 or min(size, m) > most):
        raise UsageError(f"--sample must be from 2 to {most:,}, not {size}.")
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


def _in_the_users_terms(verdict: Verdict, judged: Settled) -> None:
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


def _why_no_verdict(judged: Settled, found: list[Verdict]) -> str | None:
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
    open_to_more = unsure or any(not verdict.reason.startswith("needs ") for verdict in main)
    if any(verdict.status == "passed" for verdict in (main if open_to_more else rest)):
        return None
    first, which = (
        (unsure or main or rest)[0],
        " on the main outputs" * any(v.status == "passed" for v in rest),
    )
    return f"no law{which} was decided for {first.function}. {first.title}: {first.reason}"
