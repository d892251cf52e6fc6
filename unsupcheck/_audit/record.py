"""The call that a saved result answers, pieced together from the result and from --param."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from unsupcheck._audit.wording import FLAGS, Wording
from unsupcheck._messages import UsageError, suggestion
from unsupcheck.fixtures.case import Values, near_origin
from unsupcheck.oracle._inputs import Array, InvalidInput
from unsupcheck.properties.auditing import recorded_controls
from unsupcheck.properties.catalogue import FUNCTIONS
from unsupcheck.properties.evidence import Misbehaved, Refused
from unsupcheck.properties.fields import Clusters, Numbers
from unsupcheck.properties.fit import MOST_CELLS, Observation, is_sparse, roundings
from unsupcheck.properties.function import Function

LARGEST = 1e60  # in the data, so that products of squares stay finite


def _labels_of(function: Function) -> str | None:
    """The argument or output that holds a label for each row."""
    fields = {**function.arguments, **function.outputs}
    return next(
        (name for name, field in fields.items() if isinstance(field, Clusters) and field.by_row), None
    )


LABELS = next(filter(None, map(_labels_of, FUNCTIONS.values())))  # what --labels stands for


@dataclass(frozen=True)
class Budget:
    """How much rounding the error units allow for. The default is the worst case, as in a check."""

    typical_sums: bool = False
    stable_formulas: bool = False  # differences rather than expanded squares, and Cholesky's factors
    finer: float = 1  # each rounding is taken to be so many times smaller
    fails_past: float = 0  # the share by which a value must also be off, for the law to fail


WORST_CASE = Budget()


@dataclass(frozen=True)
class Record:
    function: Function
    arguments: Values
    outputs: Values
    names: Any = None  # of the clusters, where the labels had to be renumbered
    blur: Array | None = None  # how far each column may be from what the job saw
    budget: Budget = WORST_CASE
    wording: Wording = FLAGS

    @property
    def X(self) -> Array:
        return self.arguments["X"]

    @property
    def choice(self) -> str | None:
        return self.arguments.get(self.function.form.choice[0]) if self.function.form.choice else None

    @property
    def option(self) -> str | None:
        option = self.function.form.option
        value = option and self.arguments.get(option[0])
        return value if option and value != option[1].values[0] else None

    @property
    def label(self) -> str | None:
        return "__".join(filter(None, (self.choice, self.option))) or None

    @cached_property
    def raw(self) -> bool:
        return is_sparse(self.X) or near_origin(self.X)

    @property
    def plain(self) -> bool:
        """Whether its observation is that of a check, which is all that the known mistakes can read."""
        large = self.function.observation.takes_large and self.X.size > MOST_CELLS
        return not (large or is_sparse(self.X))

    def observed(self, conventions: Values) -> Observation:
        """Raises `Misbehaved` if the outputs are not valid."""
        controls = recorded_controls(self.arguments, self.outputs)
        # Sparse rows have no differences to work from.
        raw = self.raw and (is_sparse(self.X) or not self.budget.stable_formulas)
        fit = self.function.observe(self.arguments, conventions, controls, raw=raw)
        fit.recorded = True
        if self.budget.typical_sums:
            fit.hold_to(roundings(fit.m), self.budget.finer)
        try:
            fit.accept(self.outputs)
        except Refused:
            if self.function.auditing.may_be_undefined:
                raise
            raise Misbehaved("invalid", "the result holds NaN or infinity") from None
        return fit


def record_of(
    function: Function, X: Array, saved: Values, params: Values, wording: Wording = FLAGS
) -> Record:
    _check_data(X)
    if is_sparse(X) and not function.observation.takes_sparse:
        raise UsageError(f"{function.name} is judged on dense data only. Pass X.toarray(), if that fits.")
    if function.part_of:
        raise UsageError(
            f"{function.name} is a step, and an audit judges a whole fit, such as {function.part_of}."
        )
    _check_keys(function, saved, wording)
    outputs = {name: value for name, value in saved.items() if name in function.outputs}
    given = {name: value for name, value in saved.items() if name not in outputs}
    arguments = {"X": X} | _checked_params(function, params, wording) | _checked_arrays(function, given, X)
    if not outputs:
        raise UsageError(f"the result holds none of: {', '.join(function.outputs)}.")
    if LABELS in function.arguments and LABELS not in arguments:
        raise UsageError(
            f"{function.name} needs the labels: save them in the result{wording.other_way_to_label}."
        )
    for name in outputs:
        asked = function.outputs[name].answers
        if asked in _audited(function, arrays=True) and asked not in arguments:
            raise UsageError(f"{name} means nothing without the rows that it is for: save them as {asked}.")
    for name, value in outputs.items():  # a count that only an output's length tells
        if (asked := function.outputs[name].answers) in function.outputs[name].axes:
            arguments.setdefault(asked, len(value))
    record = _with_clusters(Record(function, arguments, outputs, wording=wording))
    if (
        record.option
        and not is_sparse(X)
        and not np.array_equal(function.form.sent(record.arguments)["X"], X)
    ):
        record = replace(record, arguments=record.arguments | {"X": _symmetric(X, record.option)})
    _check_shapes(record)
    return replace(
        record, arguments=function.auditing.implied(record.arguments, record.outputs) | record.arguments
    )


def _symmetric(D: Array, option: str) -> Array:
    """Distances without the rounding that sets their two halves apart, or their diagonal off 0."""
    if D.shape[0] == D.shape[1]:
        even = np.maximum(D + D.T, 0) / 2
        np.fill_diagonal(even, 0)
        if np.abs(even - D).max() <= np.sqrt(np.finfo(D.dtype).eps) * D.max():
            return even
    raise UsageError(f"with {option}, the data must be a symmetric matrix of distances with a diagonal of 0.")


def _audited(function: Function, *, arrays: bool) -> list[str]:
    """The inputs that an audit can be told of: arrays are saved with the result, and the rest are --param."""
    fields = function.form.inputs.items()
    return [name for name, field in fields if field.audited and isinstance(field, Numbers) == arrays]


def _check_data(X: Array) -> None:
    if len(X) < 2:
        raise UsageError("the data has one row, and an audit needs two or more.")
    if float(max(X.max(), -X.min())) > LARGEST:
        raise UsageError(f"the data holds values beyond the limit of {LARGEST:g}.")


def _check_keys(function: Function, saved: Values, wording: Wording) -> None:
    known = {*function.outputs, *_audited(function, arrays=True)}
    for key, value in saved.items():
        if key not in known:
            is_param = key in _audited(function, arrays=False)
            advice = f"Give it as {wording.param(key)}" if is_param else suggestion(key, known)
            raise UsageError(f"a result of {function.name} has no key {key!r}. {advice}")
        if value.dtype.kind not in ("biufUS" if key == LABELS else "biuf") or not value.size:
            raise UsageError(f"{key} in the result is not a regular array of real numbers.")
        if value.dtype.kind == "f" and 1e20 * LARGEST**2 < float(np.abs(value).max()) < np.inf:
            raise UsageError(f"{key} in the result is too large to compute with.")


def _checked_params(function: Function, params: Values, wording: Wording) -> Values:
    known, param = _audited(function, arrays=False), wording.setting("param")
    for name in sorted(params.keys() - known):
        advice = suggestion(name, known) if known else "It has none."
        raise UsageError(f"{param}: {function.name} has no argument {name!r} that matters here. {advice}")
    if choice := function.form.choice:
        name, values = choice[0], choice[1].every
        if (name in params or name in function.arguments) and params.get(name) not in values:
            raise UsageError(
                f"{function.name} needs {wording.param(name)}, with one of: {', '.join(values)}."
            )
    try:
        return {name: function.form[name].checked(name, value, {}) for name, value in params.items()}
    except InvalidInput as error:
        raise UsageError(f"{param} {error}.") from None


def _checked_arrays(function: Function, given: Values, X: Array) -> Values:
    sizes = {"m": len(X), "d": X.shape[1]}
    try:
        return {name: function.form[name].checked(name, value, sizes) for name, value in given.items()}
    except InvalidInput as error:
        raise UsageError(f"in the result, {error}.") from None


def _k_by_shape(record: Record) -> int | None:
    """The length that the data does not account for, so that a transposed array still tells k."""
    m, d = record.X.shape
    for name, field in record.function.outputs.items():
        if "k" in field.axes and name in record.outputs:
            lengths = list(record.outputs[name].shape)
            for length in ({"m": m, "d": d}.get(size) for size in field.axes):
                if length in lengths:
                    lengths.remove(length)
            return lengths[-1 if field.axes[-1] == "k" else 0] if lengths else 1
    return None


def _with_clusters(record: Record) -> Record:
    """Find k. Labels that point at no center or component are only names, and are numbered from 0."""
    function, arguments, outputs, names = record.function, dict(record.arguments), dict(record.outputs), None
    holder, k, m = outputs if LABELS in outputs else arguments, _k_by_shape(record), len(record.X)
    if LABELS in holder:
        labels = holder[LABELS] = holder[LABELS].squeeze()
        if labels.shape != (m,):
            count = f"{labels.size:,} labels" if labels.ndim < 2 else f"labels of shape {labels.shape}"
            raise UsageError(f"the data has {m:,} rows, but there are {count}.")
        if k is not None and labels.dtype.kind in "US":
            raise UsageError(f"labels must number the {k} clusters, but the first is {labels[0].item()!r}.")
        if k is None:
            _check_names(labels)
            names, holder[LABELS] = np.unique(labels, return_inverse=True)
            k = len(names)
            for name, other in outputs.items():
                if name != LABELS and isinstance(function.outputs[name], Clusters):
                    outputs[name] = np.where(np.isin(other, names), np.searchsorted(names, other), -1)
    if "k" in function.form.inputs:
        k, most = (
            arguments.setdefault("k", k or 1),
            (function.auditing.most_k or function.most_k)(*record.X.shape),
        )
        if k > most:
            raise UsageError(f"k = {k:,} is more than the {most:,} that data of this shape allows.")
    return replace(record, arguments=arguments, outputs=outputs, names=names)


def _check_names(labels: Any) -> None:
    if labels.dtype.kind == "f" and (odd := np.flatnonzero(labels % 1 != 0)).size:
        raise UsageError(f"the label of row {odd[0]} (from 0) is {labels[odd[0]]}, not a whole number.")


def _check_shapes(record: Record) -> None:
    """Outputs of another shape belong to other data, or were saved in another layout."""
    (m, d), form = record.X.shape, record.function.form
    sizes = {size: form.length(record.arguments, size) for size in ("m", "d", "k", "new")} | {"m-1": m - 1}
    sizes |= {name: value for name, value in record.arguments.items() if type(value) is int}
    for name, value in record.outputs.items():
        try:
            record.function.outputs[name].shaped(name, np.broadcast_to(0.0, value.shape), sizes)
        except Misbehaved as problem:
            advice = problem.slip.replace("Return", "Save") or "Is it a result for these rows and columns?"
            shape = f"The data has m = {m:,} rows and d = {d:,} columns."
            raise UsageError(f"in the result, {problem}. {shape} {advice}") from None
