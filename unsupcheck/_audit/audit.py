"""A whole audit: which laws, on which rows, and what the reader should be told besides the verdicts."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from unsupcheck._audit.judged import Judged, close_misses
from unsupcheck._audit.record import LABELS, Record
from unsupcheck._engine.hints import hint_from_values
from unsupcheck._engine.variants import checked_conventions
from unsupcheck._model.errors import UsageError
from unsupcheck._model.results import Results
from unsupcheck._model.text import suggestion
from unsupcheck._model.verdict import Verdict, selected
from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Labels
from unsupcheck.properties.auditing import advice_on
from unsupcheck.properties.catalogue import LAWS
from unsupcheck.properties.evidence import Misbehaved, Refused, Undecided
from unsupcheck.properties.fields import Clusters
from unsupcheck.properties.law import Law
from unsupcheck.properties.progress import watcher

_MOST_COPIED = 10_000  # cells of the data in a JSON counterexample
_MOST_EXPLAINED = 30_000_000  # m d k, or m m d: a mistake's formula spares neither time nor memory
_LONG = 2000  # rows: fewer need no progress


def audit(
    record: Record, report: Results, sample: int | None, advance: Callable[[str, int, int], None]
) -> None:
    """Fill in the report."""
    laws, declared = _laws(record, report.options.only), _declared(record, report.options.declared)
    report.planned = [(law.id, record.label) for law in laws]
    record, rows = _within_limits(record, sample, report)

    def starting(step: str) -> None:
        advance(step, 0, 1)
        watcher.set(partial(advance, step) if len(record.X) >= _LONG else None)

    token = watcher.set(None)
    try:
        with np.errstate(all="ignore"):
            judged = Judged(record, laws, declared, starting)
            _explain(judged)
    finally:
        watcher.reset(token)
    report.laws = judged.verdicts
    for verdict in report.laws:
        _in_the_users_terms(verdict, judged)
        verdict.waivable = True  # one result cannot tell an approximation from a mistake
        if rows is not None and verdict.offending_rows:
            verdict.offending_rows = rows[verdict.offending_rows].tolist()
    report.conventions[report.laws[0].key] = judged.conventions
    report.warnings += [*judged.warnings, *_remarks(judged)]
    report.complete = True
    _require_a_verdict(report)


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
    return Record(function, sample.arguments, sample.outputs, record.names), sample.rows


def _explain(judged: Judged) -> None:
    """A convention that would settle everything, or else a known mistake for each law."""
    record, broken = judged.record, {verdict.id: verdict for verdict in judged.verdicts if verdict.failure}
    work = record.X.size * (len(record.X) if record.function.quadratic else record.arguments.get("k", 1))
    if not broken or work > _MOST_EXPLAINED:
        return
    others = [(c.name, value) for c in record.function.conventions for value in c.suggested]
    for name, value in others + [("dtype", "float32")] * close_misses(judged.verdicts):
        again = Judged(record, judged.laws, judged.declared | {name: value}).verdicts
        if not any(v.failure for v in again) and any(v.status == "passed" for v in again if v.id in broken):
            how = "the job may have used float32" if name == "dtype" else "it follows another convention"
            for verdict in broken.values():
                verdict.mistake = name
                verdict.hint = f"{how}. If that is meant, add --declare {name}={value}"
            return
    for verdict in broken.values():
        failure = verdict.failure
        if failure and failure.kind == "wrong" and (hint := hint_from_values(LAWS[verdict.id], [failure])):
            verdict.mistake, verdict.hint = hint.name, hint.text


def _in_the_users_terms(verdict: Verdict, judged: Judged) -> None:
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
    verdict.failure = replace(failure.plain(), evidence=evidence, case=failure.case.having(values))
    verdict.counterexample = values if record.X.size <= _MOST_COPIED else None


def _remarks(judged: Judged) -> Iterator[str]:
    record, failed = judged.record, [verdict for verdict in judged.verdicts if verdict.status == "failed"]
    for name in dict.fromkeys(timing.convention for timing in record.function.auditing.timings):
        if judged.conventions.get(name) == "previous" and name not in judged.declared:
            yield (
                f"the saved parameters do not give the saved {name.removesuffix('_at')}, "
                "which could be from one "
                f"step earlier. That is checked loosely; --declare {name}=final rules it out."
            )
    names, explained = {LAWS[verdict.id].name for verdict in failed}, all(verdict.hint for verdict in failed)
    yield from advice_on(record.function.auditing, names, record.arguments, explained=explained)
    if failed and record.names is not None and record.names.dtype.kind in "US":
        numbered = ", ".join(
            f"{number} is {name!r}" for number, name in enumerate(record.names[:10].tolist())
        )
        yield f"labels are shown as numbers, in alphabetical order: {numbered}."


def _require_a_verdict(report: Results) -> None:
    """That the outputs are finite and well shaped is not yet an audit."""
    rest = [verdict for verdict in report.laws if not verdict.id.endswith(".valid-outputs")]
    if rest and all(v.status in ("skipped", "undecided") for v in rest) and not report.exit_code:
        first = min(rest, key=lambda verdict: verdict.status == "skipped")
        raise UsageError(f"no law was decided for {first.function}. {first.title}: {first.reason}")
