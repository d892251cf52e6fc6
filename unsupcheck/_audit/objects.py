"""`unsupcheck.audit`: fitted estimators, pipelines and dicts of results."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from unsupcheck._audit.audit import fill_report, standardized, with_either_divisor
from unsupcheck._audit.inputs import arrays_of, rows_of
from unsupcheck._audit.judge import undecided
from unsupcheck._audit.record import record_of
from unsupcheck._audit.stages import Stage, stages
from unsupcheck._audit.wording import ARGUMENTS
from unsupcheck._messages import UsageError, suggestion
from unsupcheck._report.report import Report
from unsupcheck._run.results import Results
from unsupcheck._run.verdict import selected
from unsupcheck._settings import Options
from unsupcheck._subject.worker.estimators import ESTIMATORS, usual
from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.catalogue import FUNCTIONS
from unsupcheck.properties.fields import Numbers
from unsupcheck.properties.fit import is_sparse
from unsupcheck.properties.function import Function

_MOST_NAMED = 10  # rows, by the frame's index


def _function(name: str | None) -> Function | None:
    if name is not None and name not in FUNCTIONS:
        raise UsageError(
            f"function={name!r} is not a function of the contract. {suggestion(str(name), FUNCTIONS)}"
        )
    return FUNCTIONS[name] if name else None


def _by_its_keys(outputs: Values) -> Function:
    wholes = [function for function in FUNCTIONS.values() if not function.part_of]
    fitting = [f for f in wholes if outputs.keys() <= {*f.outputs, *f.form.inputs}]
    fitting = [f for f in fitting if f.auditing.known_by in outputs] or fitting
    if len(fitting) != 1:
        names = ", ".join(function.name for function in fitting or wholes)
        raise UsageError(f"say what the result is of, with function= one of: {names}.")
    return fitting[0]


@dataclass(frozen=True)
class Request:
    report: Results
    params: Values
    sample: int | None
    ddof: int | None  # with which to standardize the columns, if at all

    def fill(self, X: Any, result: Any, function: str | None) -> None:
        asked, report = _function(function), self.report
        if isinstance(result, str | bytes) or hasattr(result, "__fspath__"):
            raise UsageError(
                "the result must be a dict or a fitted estimator. No file is opened here: load it first."
            )
        index = X.index if hasattr(type(X), "iloc") else None
        if self.ddof is not None:
            X = standardized(_dense_rows(X), self.ddof)
        if isinstance(result, Mapping):
            saved = arrays_of(result)
            self._judge(report, asked or _by_its_keys(saved), rows_of(X), saved, self.params)
        else:
            self._judge_stages(list(stages(result, X, asked)), asked)
        if report.causes:  # one stage's failure is a verdict, whatever another left open
            report.warnings += filter(None, [report.error])
            report.error = None
        self._name_rows(index)

    def _judge(
        self,
        report: Results,
        function: Function,
        X: Any,
        saved: Values,
        params: Values,
        stage: Stage | None = None,
    ) -> None:
        inputs = function.form.inputs
        arrays = {name: value for name, value in params.items() if isinstance(inputs.get(name), Numbers)}
        plain = {
            name: _plain(value) for name, value in params.items() if name not in arrays and value is not None
        }
        record = record_of(function, X, saved | arrays_of(arrays), plain, ARGUMENTS)
        if stage:
            fill_report(replace(record, blur=stage.blur), report, self.sample, spared=stage.fitted.spared)
        else:
            fill_report(record, report, self.sample)

    def _judge_stages(self, found: list[Stage], asked: Function | None) -> None:
        report, known = self.report, [stage.function for stage in found if stage.function]
        if not known:
            raise UsageError(_nothing_to_judge(found))
        if asked and asked not in known:
            raise UsageError(
                f"function={asked.name!r}, but the estimator is of {', '.join(f.name for f in known)}."
            )
        _require_takers("params", self.params, [function.form.inputs for function in known])
        _require_takers(
            "conventions", report.options.declared, [function.all_conventions for function in known]
        )
        counts = Counter(function.name for function in known)
        for stage in found:
            if not stage.function:
                report.warnings.append(f"{stage.title} is unchecked: {stage.unchecked}.")
            elif (part := self._part(stage, stage.function)) is not None:
                _add(report, part, stage.name if counts[stage.function.name] > 1 else None)
        if not report.laws:
            raise UsageError(
                f"only={list(report.options.only)} selects no law that this estimator can be held to."
            )
        report.complete = True

    def _part(self, stage: Stage, function: Function) -> Results | None:
        """One stage's own report, unless `only` leaves it out."""
        options, fitted = self.report.options, stage.fitted
        only = tuple(
            one for one in options.only if any(selected(law.id, None, (one,)) for law in function.laws)
        )
        if options.only and not only:
            return None
        declared = {
            name: value for name, value in options.declared.items() if name in function.all_conventions
        }
        part = Results(
            stage.title, replace(options, only=only, declared={**fitted.conventions, **declared}), audit=True
        )
        params = {name: value for name, value in self.params.items() if name in function.form.inputs}
        m, d = stage.X.shape
        part.inferred.append(f"{stage.title} is judged as {function.name}, on {m:,} rows and {d:,} columns.")
        self._judge(part, function, stage.X, arrays_of(fitted.outputs), {**fitted.arguments, **params}, stage)
        part.warnings += [f"{stage.title} {fitted.caveat}."] * bool(fitted.caveat)
        if stage.unsure_after and (broken := [verdict for verdict in part.laws if verdict.failure]):
            reason = (
                f"{stage.unsure_after} may have passed on other rows while it was fitted than it does now"
            )
            part.laws = [undecided(verdict, reason) if verdict.failure else verdict for verdict in part.laws]
            part.error = f"no verdict for {stage.title}. {broken[0].title} is off, but {reason}. "
            part.error += "Audit that stage alone, on the rows that it saw."
        return part

    def _name_rows(self, index: Any) -> None:
        """Where a frame calls them something else than their places."""
        rows = next((cause[0].offending_rows for cause in self.report.causes if cause[0].offending_rows), [])
        if index is not None and rows and rows[-1] < len(index):
            places, names = rows[:_MOST_NAMED], index[rows[:_MOST_NAMED]].tolist()
            named = ", ".join(f"{place} is {name!r}" for place, name in zip(places, names))
            if names != places:
                self.report.warnings.append(f"rows are counted from 0. In the frame's index, {named}.")


def _dense_rows(X: Any) -> Array:
    if is_sparse(rows := rows_of(X)):
        raise UsageError("standardize= would make sparse data dense. Pass the rows as the job saw them.")
    return rows


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _require_takers(argument: str, given: Values, taken: list[Mapping[str, Any]]) -> None:
    known = {name for names in taken for name in names}
    for name in sorted(given.keys() - known):
        raise UsageError(f"{argument}=: no stage has {name!r}. {suggestion(name, known)}")


def _nothing_to_judge(found: list[Stage]) -> str:
    reasons = " ".join(f"{stage.title} is unchecked: {stage.unchecked}." for stage in found)
    classes = ", ".join(name for name, one in ESTIMATORS.items() if one is usual(one.function))
    advice = f"Pass a dict of outputs with function=, or an estimator like these: {classes}."
    return f"there is nothing to judge. {reasons} {advice}"


def _add(report: Results, part: Results, variant: str | None) -> None:
    """Two stages of one function are told apart by their names."""
    (conventions,) = part.conventions.values()
    laws = [replace(verdict, variant=variant) if variant else verdict for verdict in part.laws]
    report.laws += laws
    report.conventions[laws[0].key] = conventions
    report.warnings += part.warnings
    report.inferred += part.inferred
    report.error = report.error or part.error
    report.unsettled |= {laws[0].key} if part.error else set()


def audit(
    X: Any,
    result: Any,
    function: str | None = None,
    *,
    params: Mapping[str, Any] | None = None,
    conventions: Mapping[str, Any] | None = None,
    standardize: bool = False,
    only: str | Iterable[str] = (),
    strict: bool = False,
    sample: int | None = None,
    seed: int = 0,
) -> Report:
    """Judge a result on the data that it was fitted on. The report is true when the result is right.

    `X` is an array, a data frame, a tensor or a SciPy sparse matrix. `result` is a fitted estimator, a
    pipeline, or a dict of the outputs of `function`. The estimator is not changed.

    The dicts `params` and `conventions` are `--param` and `--declare` of `unsupcheck audit`, and the other
    settings are its flags.

    Raises `UsageError` if the data, the result or a setting cannot be used.
    """
    started, only = perf_counter(), (only,) if isinstance(only, str) else tuple(only)
    options = Options(only=only, seed=seed, strict=strict, declared=dict(conventions or {}))
    title = "a result" if isinstance(result, Mapping) else type(result).__name__

    def audited(ddof: int | None) -> Report:
        filled = Report(title, options, audit=True)
        Request(filled, dict(params or {}), sample, ddof).fill(X, result, function)
        return filled

    with warnings.catch_warnings(action="ignore"):
        report = with_either_divisor(audited) if standardize else audited(None)
    report.finish(perf_counter() - started)
    return report
