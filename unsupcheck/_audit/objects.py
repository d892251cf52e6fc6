"""`unsupcheck.audit`: fitted estimators, pipelines and dicts of results."""

import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from unsupcheck._audit.audit import fill_report, standardized, with_either_divisor
from unsupcheck._audit.estimators import Fitted, read
from unsupcheck._audit.judge import undecided
from unsupcheck._audit.record import record_of
from unsupcheck._messages import UsageError, suggestion
from unsupcheck._report.report import Report
from unsupcheck._run.results import Results
from unsupcheck._run.verdict import selected
from unsupcheck._settings import Options
from unsupcheck._subject.worker.estimators import ESTIMATORS, Estimator, of, usual
from unsupcheck._subject.worker.wire import as_array
from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array, InvalidInput
from unsupcheck.properties.catalogue import FUNCTIONS
from unsupcheck.properties.evidence import Undecided
from unsupcheck.properties.fields import Numbers
from unsupcheck.properties.fit import dense, is_sparse
from unsupcheck.properties.function import Function

# ---- An audit words its advice for the command line. In Python, arguments take the place of the flags.

_ARGUMENTS = {"declare": "conventions", "param": "params"}


def in_pythons_words(text: str) -> str:
    def as_a_dict(flag: re.Match[str]) -> str:
        value = flag[3] or "..."
        literal = value in ("True", "False", "None", "...") or value.isupper()
        return f'{_ARGUMENTS[flag[1]]}={{"{flag[2]}": {value if literal else json.dumps(value)}}}'

    text = re.sub(r"--(declare|param) (\w+)=(\.\.\.|\w*)", as_a_dict, text)
    text = re.sub(r"--sample (\d+)", r"sample=\1", text).replace("add --standardize", "add standardize=True")
    text = re.sub(r"save them in the result as (\w+)", r'add params={"\1": ...}', text)
    text = text.replace(", or give --labels", "")
    return re.sub(
        r"--(declare|param|sample|only|standardize)\b",
        lambda flag: f"{_ARGUMENTS.get(flag[1], flag[1])}=",
        text,
    )


# ---- The data and the outputs of `unsupcheck.audit`, from whatever holds them to NumPy's and SciPy's arrays.


class SparseRows(sparse.csr_array):
    def __len__(self) -> int:
        return self.shape[0]


def _sparse_rows(X: Any) -> SparseRows:
    if hasattr(X, "to_sparse_coo"):  # PyTorch
        entries = X.detach().cpu().to_sparse_coo().coalesce()
        if entries.dense_dim():  # whole rows are stored
            return SparseRows(as_array(entries.to_dense()))
        X = sparse.coo_array((as_array(entries.values()), tuple(entries.indices().numpy())), shape=X.shape)
    rows = SparseRows(X)
    if not rows.has_canonical_format:
        rows = rows.copy()  # the user's own stays as it is
        rows.sum_duplicates()
    return rows


def _holds_numbers(column: Any) -> bool:
    """As objects or categories too."""
    return column.dtype.kind in "biuf" or (
        column.dtype.kind == "O" and as_array(column.tolist()).dtype != object
    )


def _of_a_frame(frame: Any) -> Array:
    if words := [str(name) for name, column in frame.items() if not _holds_numbers(column)]:
        raise UsageError(
            f"X has columns that are not numbers: {', '.join(words[:10])}. Pass only those that the job saw."
        )
    single = all(dtype.kind == "f" and str(dtype).lower() == "float32" for dtype in frame.dtypes)
    return frame.to_numpy(np.float32 if single else float, na_value=np.nan)


def rows_of(X: Any) -> Array:
    """In float32 or float64, and not copied if it is one of these already."""
    rows: Any
    if sparse.issparse(X) or "sparse" in str(getattr(type(X), "layout", None) and X.layout):
        rows = _sparse_rows(X)
    elif hasattr(type(X), "iloc") and X.ndim == 2:
        rows = _of_a_frame(X)
    else:
        rows = np.asarray(X) if isinstance(X, np.ndarray) and X.dtype != object else as_array(X)
    if rows.dtype.kind not in "biuf" or rows.ndim != 2 or 0 in rows.shape:
        what = f"has the shape {rows.shape} and the dtype {rows.dtype}" if rows.ndim else f"is {rows}"
        raise UsageError(f"X must be rows of real numbers, but it {what}.")
    rows = rows.astype(np.float32 if rows.dtype in (np.float16, np.float32) else float, copy=False)
    if not np.isfinite([rows.min(), rows.max()]).all():
        row = np.flatnonzero(~np.isfinite(dense(abs(rows).sum(axis=1))))[0]
        raise UsageError(f"X holds NaN or infinity, first in row {row} (from 0).")
    return rows


def arrays_of(values: Mapping[str, Any]) -> Values:
    """Names of clusters stay text."""
    arrays = {}
    for name, value in values.items():
        if isinstance(value, np.ndarray) and value.dtype != object:
            arrays[name] = np.asarray(value)
        elif value is not None:
            arrays[name] = as_array(value)
            if arrays[name].dtype == object and np.iterable(value) and all(isinstance(v, str) for v in value):
                arrays[name] = np.array(list(value), str)
    return arrays


# ---- A fitted estimator or pipeline, as stages, each with the rows that it was fitted on.
#
# Only `transform`, `predict` and the like are called on it, so it is not changed.

# Their own `fit_transform` only saves time, or hands the work to their parts.
_FAITHFUL = {
    *("TransformerMixin", "Pipeline", "ColumnTransformer", "FeatureUnion"),
    *("PowerTransformer", "CountVectorizer", "TfidfVectorizer", "HashingVectorizer", "MissingIndicator"),
}


class Stage(NamedTuple):
    name: str
    title: str
    unchecked: str = ""  # why, if it is
    function: Function | None = None
    X: Any = None
    fitted: Fitted = Fitted()
    blur: Array | None = None  # how far each column of X may be from what it was fitted on
    unsure_after: str = ""  # an earlier stage that may have passed on other rows than its `transform` gives


def _is_frozen(step: Any) -> bool:
    return any(kind.__name__ == "FrozenEstimator" for kind in type(step).__mro__)


def _steps(model: Any, name: str = "", last: bool = True) -> Iterator[tuple[str, Any]]:
    # A frozen stage that feeds others is there because it was fitted on other rows.
    while last and _is_frozen(model):
        model = model.estimator
    model = getattr(model, "best_estimator_", model)  # a search fits that one on all the rows
    if not isinstance(getattr(model, "steps", None), list):
        yield name, model
        return
    for place, (own_name, step) in enumerate(model.steps, 1):
        if step is not None and not isinstance(step, str):  # "passthrough"
            full_name = f"{name}__{own_name}" if name else own_name
            yield from _steps(step, full_name, last and place == len(model.steps))


def _estimator(step: Any, asked: Function | None) -> Estimator | None:
    """One of an unknown class is read as the usual one of the function asked for."""
    return of(step) or (usual(asked.name) if asked else None)


def _parts(step: Any) -> list[Any]:
    for name in ("steps", "transformers_", "transformer_list"):
        if isinstance(parts := getattr(step, name, None), list):
            return [part[1] for part in parts]
    return []


def _faithful(step: Any) -> bool:
    """Whether `transform` gives the training rows just what `fit_transform` gave them."""
    owner = next((kind.__name__ for kind in type(step).__mro__ if "fit_transform" in vars(kind)), None)
    return (owner is None or owner in _FAITHFUL) and all(map(_faithful, _parts(step)))


def _in_its_order(step: Any, data: Any) -> Any:
    """The columns of a frame that the step was fitted on."""
    names = list(getattr(step, "feature_names_in_", ()))
    if not (names and hasattr(type(data), "columns")) or list(data.columns) == names:
        return data
    if missing := [str(name) for name in names if name not in data.columns]:
        raise UsageError(f"X lacks columns that the estimator was fitted on: {', '.join(missing[:10])}.")
    return data[names]


def _read(stage: Stage, step: Any, data: Any, asked: Function | None) -> Stage:
    if _is_frozen(step):
        return stage._replace(unchecked="it is frozen, so it may have been fitted on other rows")
    if not (estimator := _estimator(step, asked)):
        return stage._replace(unchecked="it is none of the algorithms that unsupcheck knows")
    X = rows_of(data)
    try:
        # With copy=False its methods may overwrite what they are given.
        fitted = read(estimator, step, X.copy() if getattr(step, "copy", True) is False else X)
    except Undecided as reason:
        return stage._replace(unchecked=str(reason))
    except InvalidInput as error:
        raise UsageError(f"{stage.title}: {error}. Pass the rows that it was fitted on.") from None
    except Exception as error:  # other people's code
        raise UsageError(
            f"{stage.title} cannot be read. Is it fitted, and on this data? {_said(error)}"
        ) from error
    return stage._replace(function=FUNCTIONS[estimator.function], X=X, fitted=fitted)


def _said(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def _transformed(title: str, step: Any, data: Any) -> Any:
    try:
        return step.transform(deepcopy(data) if getattr(step, "copy", True) is False else data)
    except Exception as error:
        raise UsageError(
            f"{title} cannot transform the data. Is it fitted, and on this data? {_said(error)}"
        ) from error


def _fitted_again(stage: Stage, step: Any, data: Any) -> Any:
    """What a copy passes on while it is fitted, or None unless it ends up just as the stage did."""
    copy = deepcopy(step)
    rows = copy.fit_transform(deepcopy(data))
    again = _read(stage, copy, data, stage.function).fitted.outputs
    same = all(np.array_equal(value, again.get(name, ())) for name, value in stage.fitted.outputs.items())
    return rows if same else None


def _blur(data: Any, nearby: Any) -> Array | None:
    if nearby is None or is_sparse(data):
        return None
    return np.sqrt(((rows_of(nearby) - rows_of(data)) ** 2).mean(axis=0, dtype=float))


def stages(model: Any, X: Any, asked: Function | None) -> Iterator[Stage]:
    """`asked` is what the last stage computes, where its class does not tell."""
    steps, data, unsure_after, lost = list(_steps(model)), X, "", ""
    nearby: Any = None  # rows as far from `data` as those that the stage was fitted on
    for place, (name, step) in enumerate(steps, 1):
        title = f"{name} ({type(step).__name__})" if name else type(step).__name__
        if lost:
            yield Stage(name, title, unchecked=f"{lost} cannot give the rows again that it passed on")
            continue
        data = _in_its_order(step, data)
        stage = Stage(name, title, blur=_blur(data, nearby), unsure_after=unsure_after)
        yield (stage := _read(stage, step, data, asked if place == len(steps) else None))
        if not any(_estimator(later, asked) for _, later in steps[place:]):
            data = nearby = None  # no later stage needs them
            continue
        if not hasattr(step, "transform"):
            lost = title
            continue
        rows = _fitted_again(stage, step, data) if stage.fitted.arbitrary else None
        sure = rows is not None if stage.fitted.arbitrary else stage.function or _faithful(step)
        unsure_after = unsure_after or ("" if sure else title)
        data = _transformed(title, step, data) if rows is None else rows
        nearby = None if nearby is None else _transformed(title, step, nearby)
        if stage.fitted.blur is not None:
            noise = stage.fitted.blur * np.random.default_rng(0).normal(size=np.shape(data))
            nearby = (data if nearby is None else nearby) + noise.astype(rows_of(data).dtype)


# ---- An audit of objects in memory: a dict of outputs, or each known stage of a fitted estimator.

_MOST_NAMED = 10  # rows, by the frame's index


def _function(name: str | None) -> Function | None:
    if name is not None and name not in FUNCTIONS:
        raise UsageError(
            f"function={name!r} is not a function of the contract. {suggestion(str(name), FUNCTIONS)}"
        )
    return FUNCTIONS[name] if name else None


def _by_its_keys(outputs: Values) -> Function:
    fitting = [f for f in FUNCTIONS.values() if outputs.keys() <= {*f.outputs, *f.form.inputs}]
    if len(fitting) != 1:
        names = ", ".join(function.name for function in fitting or FUNCTIONS.values())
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
            X = standardized(rows_of(X), self.ddof)
        if isinstance(result, Mapping):
            saved = arrays_of(result)
            self._judge(report, asked or _by_its_keys(saved), rows_of(X), saved, self.params)
        else:
            self._judge_stages(list(stages(result, X, asked)), asked)
        if report.causes:  # one stage's failure is a verdict, whatever another left open
            report.warnings += filter(None, [report.error])
            report.error = None
        self._name_rows(index)
        report.warnings = list(map(in_pythons_words, report.warnings))
        report.error = report.error and in_pythons_words(report.error)
        for verdict in report.laws:
            verdict.explain(hint=verdict.hint and in_pythons_words(verdict.hint))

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
        record = record_of(function, X, saved | arrays_of(arrays), plain)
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
        for verdict in part.laws:
            if verdict.status == "skipped" and verdict.reason.startswith("needs "):
                verdict.reason = "it is on an output that is not read from this estimator"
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


# ---- `unsupcheck.audit`.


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

    try:
        with warnings.catch_warnings(action="ignore"):
            report = with_either_divisor(audited) if standardize else audited(None)
    except UsageError as error:
        raise UsageError(in_pythons_words(str(error))) from error.__cause__
    report.finish(perf_counter() - started)
    return report
