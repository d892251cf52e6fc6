"""A whole audit: which laws, on which rows, and what the reader should be told besides the verdicts."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from unsupcheck._audit.job import Job
from unsupcheck._audit.sizes import MOST_ROWS, check_size, sampled
from unsupcheck._audit.verdicts import Audit, close_misses
from unsupcheck._errors import UsageError
from unsupcheck._report import Report
from unsupcheck._runner.hints import hint_from_values
from unsupcheck._runner.variants import checked_conventions, selected
from unsupcheck._runner.verdict import Verdict
from unsupcheck._text import suggestion
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.catalogue import LAWS
from unsupcheck.properties.law import Law
from unsupcheck.properties.progress import watcher
from unsupcheck.properties.run import Misbehaved

_MOST_COPIED = 10_000  # cells of the data in a JSON counterexample
_MOST_EXPLAINED = 30_000_000  # m d k, or m m d: a mistake's formula spares neither time nor memory
_LONG = 2000  # rows: fewer need no progress
_DECLARABLE: dict[str, tuple[Values, ...]] = {
    "kmeans": ({"distance": "unsquared"}, {"empty_cluster": "nan"}),
    "silhouette": ({"distance": "squared"},),
    "linkage": ({"distance": "unsquared"},),
    "factor_analysis": ({"scale": "correlation"},),
    "pca": ({"centered": False}, {"ddof": None}),
    "standardized_pca": ({"centered": False}, {"ddof": None}),
}


def audit(job: Job, report: Report, sample: int | None, advance: Callable[[str, int, int], None]) -> None:
    """Fill in the report."""
    laws, declared = _laws(job, report.options.only), _declared(job, report.options.declared)
    report.planned = [(law.id, job.kind) for law in laws]
    rows = None
    if sample is not None and job.function.name not in MOST_ROWS:
        report.warnings.append(f"--sample was not used: {job.function.name} is judged on every row.")
        sample = None
    check_size(job, sample)
    if sample is not None and sample < len(job.arguments["X"]):
        with suppress(Misbehaved):  # outputs that are not valid fail whole, and at once
            job, rows, note = sampled(job, sample, report.options.seed)
            report.warnings.append(note)
            report.subject += f" (a sample, seed {report.options.seed})"

    def starting(step: str) -> None:
        advance(step, 0, 1)
        watcher.set(partial(advance, step) if len(job.arguments["X"]) >= _LONG else None)

    judged, token = Audit(job, declared, starting), watcher.set(None)
    try:
        with np.errstate(all="ignore"):
            report.laws = judged.verdicts(laws)
            _explain(judged, laws, report.laws)
    finally:
        watcher.reset(token)
    for verdict in report.laws:
        _in_the_users_terms(verdict, judged)
        if rows is not None and verdict.offending_rows:
            verdict.offending_rows = rows[verdict.offending_rows].tolist()
    report.conventions[report.laws[0].key] = judged.conventions
    report.warnings += [*judged.warnings, *_remarks(judged, report.laws)]
    report.complete = True
    _require_a_verdict(report)


def _laws(job: Job, only: tuple[str, ...]) -> list[Law]:
    own = [law for law in LAWS.values() if law.function == job.function.name and law.on.name == "fit"]
    own = [law for law in own if law.name != "inputs-untouched"]
    for pattern in only:
        if not any(selected(law.id, job.kind, (pattern,)) for law in own):
            advice = suggestion(pattern, (law.id for law in own))
            raise UsageError(
                f"--only {pattern!r} selects no law that a saved result can be held to. {advice}"
            )
    return [law for law in own if selected(law.id, job.kind, only)]


def _declared(job: Job, declared: Values) -> Values:
    known = ("dtype", "approximate", *job.function.conventions)
    for name in checked_conventions("--declare", declared).keys() - known:
        raise UsageError(f"--declare: {job.function.name} has no {name}. Choose from: {', '.join(known)}.")
    # Labels that are only names have been numbered from 0.
    return {name: value for name, value in declared.items() if name != "label_base" or job.names is None}


def _explain(judged: Audit, laws: list[Law], verdicts: list[Verdict]) -> None:
    """A convention that would settle everything, or else a known mistake for each law."""
    job, broken = judged.job, {verdict.id: verdict for verdict in verdicts if verdict.breach}
    X = job.arguments["X"]
    work = X.size * (len(X) if job.function.quadratic else job.arguments.get("k", 1))
    if not broken or work > _MOST_EXPLAINED:
        return
    single = ({"dtype": "float32"},) if close_misses(verdicts) else ()
    for other in (*_DECLARABLE.get(job.function.name, ()), *single):
        again = Audit(job, judged.declared | other).verdicts(laws)
        if not any(v.breach for v in again) and any(v.status == "passed" for v in again if v.id in broken):
            ((name, value),) = other.items()
            how = "the job may have used float32" if other in single else "it follows another convention"
            for verdict in broken.values():
                verdict.mistake = name
                verdict.hint = f"{how}. If that is meant, add --declare {name}={value}"
            return
    for verdict in broken.values():
        breach = verdict.breach
        if breach and breach.kind == "wrong" and (hint := hint_from_values(LAWS[verdict.id], [breach])):
            verdict.mistake, verdict.hint = hint.name, hint.text.partition(" If that is meant")[0]


def _in_the_users_terms(verdict: Verdict, judged: Audit) -> None:
    """Labels as the file has them, where they are numbers, and the data itself where it is small."""
    if not (breach := verdict.breach):
        return
    job, values = judged.job, breach.case.values
    numbers = np.arange(values.get("k", len(values["X"]))) + judged.conventions.get("label_base", 0)
    if job.names is not None and job.names.dtype.kind in "iuf":
        numbers = job.names
    evidence = tuple(
        replace(e, got=numbers[e.got], expected=numbers[np.minimum(e.expected, len(numbers) - 1)])
        if e.what in ("labels", "predicted") and not e.exact
        else e
        for e in breach.evidence
    )
    if "labels" in values:
        values = values | {"labels": numbers[values["labels"]]}
    verdict.breach = replace(breach.plain(), evidence=evidence, case=breach.case.having(values))
    verdict.counterexample = values if values["X"].size <= _MOST_COPIED else None


def _remarks(judged: Audit, verdicts: list[Verdict]) -> Iterator[str]:
    job, failed = judged.job, {verdict.id for verdict in verdicts if verdict.status == "failed"}
    for name, what in (("assignments_at", "assignments"), ("objective_at", "objective")):
        if judged.conventions.get(name) == "previous" and name not in judged.declared:
            yield (
                f"the saved parameters do not give the saved {what}, which could be from one step earlier. "
                f"That is checked loosely; --declare {name}=final rules it out."
            )
    on_convergence = ("fixed-point", "reported-distortion", "reported-likelihood")
    unexplained = any(verdict.status == "failed" and not verdict.hint for verdict in verdicts)
    if (
        unexplained
        and all(law.endswith(on_convergence) for law in failed)
        and "max_iter" not in job.arguments
    ):
        yield "the job is taken to have converged. If it stopped at a cap, add --param max_iter=N."
    if "gmm.moments" in failed and "ridge" not in job.arguments:
        yield "if the job added more than 1e-4 to the covariances' diagonals, add --param ridge=VALUE."
    if failed and job.names is not None and job.names.dtype.kind in "US":
        numbered = ", ".join(f"{number} is {name!r}" for number, name in enumerate(job.names[:10].tolist()))
        yield f"labels are shown as numbers, in alphabetical order: {numbered}."


def _require_a_verdict(report: Report) -> None:
    """That the outputs are finite and well shaped is not yet an audit."""
    rest = [verdict for verdict in report.laws if not verdict.id.endswith(".valid-outputs")]
    if rest and all(v.status in ("skipped", "undecided") for v in rest) and not report.exit_code:
        first = min(rest, key=lambda verdict: verdict.status == "skipped")
        raise UsageError(f"no law was decided for {first.function}. {first.title}: {first.reason}")
