"""The call that a saved result answers, pieced together from the result and from --param."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from unsupcheck._errors import UsageError
from unsupcheck._text import suggestion
from unsupcheck.fixtures.case import Values, near_origin
from unsupcheck.oracle import gmm
from unsupcheck.oracle._inputs import Array, InvalidInput, finite, row_weights
from unsupcheck.properties.law import Function
from unsupcheck.properties.run import Misbehaved, Refused, Run

LARGEST = 1e60  # in the data, so that products of squares stay finite
_PARAMS = ("k", "method", "covariance_type", "max_iter", "ridge")
_SAVED_ARGUMENTS = ("labels", "sample_weight", "X_new")


@dataclass(frozen=True)
class Job:
    function: Function
    arguments: Values
    outputs: Values
    names: Any = None  # of the clusters, where the labels had to be renumbered

    @property
    def kind(self) -> str | None:
        return self.arguments.get(self.function.kinds[0]) if self.function.kinds else None

    @cached_property
    def raw(self) -> bool:
        return near_origin(self.arguments["X"])

    @property
    def controls(self) -> frozenset[str]:
        """The laws take a job without a max_iter to have converged."""
        cap = self.arguments.get("max_iter")
        if "converged" in self.outputs:
            capped = not self.outputs["converged"].all()
        else:
            capped = cap is not None and bool(np.all(self.outputs.get("n_iter", cap) >= cap - 1))
        return frozenset(self.arguments.keys() - {"max_iter"} | ({"max_iter"} if capped else set()))

    def run(self, conventions: Values) -> Run:
        """Raises `Misbehaved` if the outputs are not valid."""
        run = self.function.run(self.arguments, conventions, self.controls, raw=self.raw)
        try:
            run.accept(self.outputs)
        except Refused:  # any mixture may collapse, but one that did is no result to keep
            if self.function.name != "gmm":
                raise
            raise Misbehaved("invalid", "the result holds NaN or infinity") from None
        return run


def job_of(function: Function, X: Array, saved: Values, params: Values) -> Job:
    contract = (*function.arguments, *function.controls)
    _check_keys(function, saved, {*function.run.shapes, *(n for n in _SAVED_ARGUMENTS if n in contract)})
    _check_params(function, params, [name for name in _PARAMS if name in contract])
    outputs = {name: value for name, value in saved.items() if name in function.run.shapes}
    arguments = {"X": X, **params} | {name: v for name, v in saved.items() if name not in outputs}
    job = Job(function, _checked(arguments), outputs)
    if not outputs.keys() & function.run.shapes.keys():
        raise UsageError(f"the result holds none of: {', '.join(function.run.shapes)}.")
    if "labels" in function.arguments and "labels" not in arguments:
        raise UsageError(f"{function.name} needs the labels: save them in the result, or give --labels.")
    for name in {"predicted", "transformed"} & outputs.keys() if "X_new" not in arguments else ():
        raise UsageError(f"{name} means nothing without the rows that it is for: save them as X_new.")
    job = _with_clusters(job)
    _check_shapes(job)
    return _with_kind(job)


def _check_keys(function: Function, saved: Values, known: set[str]) -> None:
    for key, value in saved.items():
        if key not in known:
            advice = f"Give it as --param {key}=..." if key in _PARAMS else suggestion(key, known)
            raise UsageError(f"a result of {function.name} has no key {key!r}. {advice}")
        if value.dtype.kind not in ("biufUS" if key == "labels" else "biuf") or not value.size:
            raise UsageError(f"{key} in the result is not a regular array of real numbers.")
        if value.dtype == np.float16:
            raise UsageError(f"{key} in the result is float16, and the laws need float32 or float64.")
        if value.dtype.kind == "f" and 1e20 * LARGEST**2 < float(np.abs(value).max()) < np.inf:
            raise UsageError(f"{key} in the result is too large to compute with.")


def _check_params(function: Function, params: Values, known: list[str]) -> None:
    for name, value in params.items():
        if name not in known:
            advice = suggestion(name, known) if known else "It has none."
            raise UsageError(f"--param: {function.name} has no argument {name!r} that matters here. {advice}")
        if name in ("k", "max_iter") and not (type(value) is int and value >= 1):
            raise UsageError(f"--param {name} must be a whole number from 1, not {value!r}.")
        if name == "ridge" and not (type(value) in (int, float) and 0 <= value < np.inf):
            raise UsageError(f"--param ridge must be a number from 0, not {value!r}.")
    if function.kinds:
        name, kinds = function.kinds
        if (name in params or name in function.arguments) and params.get(name) not in kinds:
            raise UsageError(f"{function.name} needs --param {name}=, with one of: {', '.join(kinds)}.")


def _checked(arguments: Values) -> Values:
    X, checked = arguments["X"], {}
    if len(X) < 2:
        raise UsageError("the data has one row, and an audit needs two or more.")
    if float(max(X.max(), -X.min())) > LARGEST:
        raise UsageError(f"the data holds values beyond the limit of {LARGEST:g}.")
    try:
        if "sample_weight" in arguments:
            checked["sample_weight"] = row_weights(arguments["sample_weight"], len(X))
        if "X_new" in arguments:
            checked["X_new"] = finite(arguments["X_new"], "X_new", None, X.shape[1])
    except InvalidInput as error:
        raise UsageError(f"in the result, {error}.") from None
    return arguments | checked


def _k_by_shape(job: Job) -> int | None:
    """The length that the data does not account for, so that a transposed array still tells k."""
    m, d = job.arguments["X"].shape
    for name, shape in job.function.run.shapes.items():
        if "k" in shape.split() and name in job.outputs:
            lengths = list(job.outputs[name].shape)
            for length in ({"m": m, "d": d}.get(size) for size in shape.split()):
                if length in lengths:
                    lengths.remove(length)
            return lengths[-1 if shape.endswith("k") else 0] if lengths else 1
    return None


def _with_clusters(job: Job) -> Job:
    """Find k. Labels that point at no center or component are only names, and are numbered from 0."""
    arguments, outputs, names = dict(job.arguments), dict(job.outputs), None
    holder, k, m = outputs if "labels" in outputs else arguments, _k_by_shape(job), len(arguments["X"])
    if "labels" in holder:
        labels = holder["labels"] = holder["labels"].squeeze()
        if labels.shape != (m,):
            count = f"{labels.size:,} labels" if labels.ndim < 2 else f"labels of shape {labels.shape}"
            raise UsageError(f"the data has {m:,} rows, but there are {count}.")
        if k is not None and labels.dtype.kind in "US":
            raise UsageError(f"labels must number the {k} clusters, but the first is {labels[0].item()!r}.")
        if k is None:
            _check_names(labels)
            names, holder["labels"] = np.unique(labels, return_inverse=True)
            k = len(names)
            if "predicted" in outputs:
                known = np.isin(outputs["predicted"], names)
                outputs["predicted"] = np.where(known, np.searchsorted(names, outputs["predicted"]), -1)
    if "k" in (*job.function.arguments, *job.function.controls):
        k = arguments.setdefault("k", k or 1)
        if k > (
            most := job.function.most_k(*arguments["X"].shape) + (job.function.name == "factor_analysis")
        ):
            raise UsageError(f"k = {k:,} is more than the {most:,} that data of this shape allows.")
    return Job(job.function, arguments, outputs, names)


def _check_names(labels: Any) -> None:
    if labels.dtype.kind == "f" and (odd := np.flatnonzero(labels % 1 != 0)).size:
        raise UsageError(f"the label of row {odd[0]} (from 0) is {labels[odd[0]]}, not a whole number.")


def _check_shapes(job: Job) -> None:
    """Outputs of another shape belong to other data, or were saved in another layout."""
    X = job.arguments["X"]
    blank = job.function.run(job.arguments | {"X": np.broadcast_to(0.0, X.shape)}, {}, job.controls, raw=True)
    for name, value in job.outputs.items():
        try:
            blank._shaped(name, value)
        except Misbehaved as problem:
            advice = problem.slip.replace("Return", "Save") or "Is it a result for these rows and columns?"
            raise UsageError(
                f"in the result, {problem}. The data has m = {len(X):,} rows and d = {X.shape[1]:,} columns. "
                f"{advice}"
            ) from None


def _with_kind(job: Job) -> Job:
    """A mixture's covariance type is the narrowest that its covariances have."""
    if "covariances" not in job.outputs or job.kind:
        return job
    k, d = job.arguments["k"], job.arguments["X"].shape[1]
    S = job.outputs["covariances"].reshape(k, d, d).astype(float)
    kinds = ("spherical", "diag", "tied") if k > 1 else ("spherical", "diag")
    fitting = (t for t in kinds if np.allclose(gmm.constrain(S, np.full(k, 1 / k), t), S, 1e-12, 0))
    kind = next(fitting, "full") if d > 1 else "tied" if k > 1 and np.ptp(S) == 0 else "full"
    return replace(job, arguments=job.arguments | {"covariance_type": kind})
