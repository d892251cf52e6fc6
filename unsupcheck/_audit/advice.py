"""What an audit tells its reader besides the verdicts. A remedy is tried before it is named."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from unsupcheck._audit.budgets import Settled
from unsupcheck._audit.judged import CLOSE, close_misses
from unsupcheck._audit.record import LABELS, Record
from unsupcheck._engine.hints import hint_from_values
from unsupcheck._model.errors import UsageError
from unsupcheck._model.magnitudes import check_magnitudes
from unsupcheck._model.results import Results
from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.auditing import advice_on
from unsupcheck.properties.catalogue import LAWS
from unsupcheck.properties.large import is_sparse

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
                verdict.mistake, verdict.hint = name, hint
            return []
    for verdict in broken.values():
        failure = verdict.failure
        if failure and failure.kind == "wrong" and (known := hint_from_values(LAWS[verdict.id], [failure])):
            verdict.mistake, verdict.hint = known.name, known.text
    if from_estimator or any(verdict.hint for verdict in broken.values()):
        return []
    auditing = record.function.auditing
    main = {law.id for law in judged.laws if law.on_values and law.name not in auditing.minor}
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
