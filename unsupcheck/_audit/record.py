"""The call that a saved result answers, pieced together from the result and from --param."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from unsupcheck._files import read_json
from unsupcheck._messages import UsageError, suggestion
from unsupcheck._subject.worker.wire import decode_output
from unsupcheck._tables import TableOptions, read_labels
from unsupcheck.fixtures.case import Values, near_origin
from unsupcheck.oracle._inputs import Array, InvalidInput
from unsupcheck.properties.auditing import recorded_controls
from unsupcheck.properties.catalogue import FUNCTIONS
from unsupcheck.properties.evidence import LIMIT, UNDECIDABLE, Evidence, Misbehaved, Refused
from unsupcheck.properties.fields import Clusters, Numbers, Whole
from unsupcheck.properties.fit import MOST_CELLS, Observation, is_sparse, roundings
from unsupcheck.properties.function import Function
from unsupcheck.properties.law import Law

# ---- The call that a saved result answers, pieced together from the result and from --param.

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


def record_of(function: Function, X: Array, saved: Values, params: Values) -> Record:
    _check_data(X)
    if is_sparse(X) and not function.observation.takes_sparse:
        raise UsageError(f"{function.name} is judged on dense data only. Pass X.toarray(), if that fits.")
    _check_keys(function, saved)
    outputs = {name: value for name, value in saved.items() if name in function.outputs}
    given = {name: value for name, value in saved.items() if name not in outputs}
    arguments = {"X": X} | _checked_params(function, params) | _checked_arrays(function, given, X)
    if not outputs:
        raise UsageError(f"the result holds none of: {', '.join(function.outputs)}.")
    if LABELS in function.arguments and LABELS not in arguments:
        raise UsageError(f"{function.name} needs the labels: save them in the result, or give --labels.")
    for name in outputs:
        asked = function.outputs[name].answers
        if asked in _audited(function, arrays=True) and asked not in arguments:
            raise UsageError(f"{name} means nothing without the rows that it is for: save them as {asked}.")
    for name, value in outputs.items():  # a count that only an output's length tells
        if (asked := function.outputs[name].answers) in function.outputs[name].axes:
            arguments.setdefault(asked, len(value))
    record = _with_clusters(Record(function, arguments, outputs))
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


def _check_keys(function: Function, saved: Values) -> None:
    known = {*function.outputs, *_audited(function, arrays=True)}
    for key, value in saved.items():
        if key not in known:
            is_param = key in _audited(function, arrays=False)
            advice = f"Give it as --param {key}=..." if is_param else suggestion(key, known)
            raise UsageError(f"a result of {function.name} has no key {key!r}. {advice}")
        if value.dtype.kind not in ("biufUS" if key == LABELS else "biuf") or not value.size:
            raise UsageError(f"{key} in the result is not a regular array of real numbers.")
        if value.dtype.kind == "f" and 1e20 * LARGEST**2 < float(np.abs(value).max()) < np.inf:
            raise UsageError(f"{key} in the result is too large to compute with.")


def _checked_params(function: Function, params: Values) -> Values:
    known = _audited(function, arrays=False)
    for name in sorted(params.keys() - known):
        advice = suggestion(name, known) if known else "It has none."
        raise UsageError(f"--param: {function.name} has no argument {name!r} that matters here. {advice}")
    if choice := function.form.choice:
        name, values = choice[0], choice[1].every
        if (name in params or name in function.arguments) and params.get(name) not in values:
            raise UsageError(f"{function.name} needs --param {name}=, with one of: {', '.join(values)}.")
    try:
        return {name: function.form[name].checked(name, value, {}) for name, value in params.items()}
    except InvalidInput as error:
        raise UsageError(f"--param {error}.") from None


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
    return Record(function, arguments, outputs, names)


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


# ---- A saved result as named arrays. Nothing is ever unpickled.

SUFFIXES = (".npz", ".json")
MOST_BYTES = 2_000_000_000  # of an .npz file, unpacked


def read_result(path: Path) -> Values:
    return _read_json(path) if path.suffix.lower() == ".json" else _read_npz(path)


def labels_for(rows: int, path: Path, options: TableOptions) -> Any:
    """The table's options are for the data first, so they apply here only if the file needs them."""
    with suppress(UsageError):
        if len(labels := read_labels(path)) == rows:
            return labels
    if len(labels := read_labels(path, options)) != rows:
        advice = " If its first line is a header, add --header." * (len(labels) == rows + 1)
        raise UsageError(f"the data has {rows:,} rows, but {path} has {len(labels):,} labels.{advice}")
    return labels


def _read_npz(path: Path) -> Values:
    arrays = {}
    try:
        with zipfile.ZipFile(path) as archive:
            if (size := sum(member.file_size for member in archive.infolist())) > MOST_BYTES:
                raise UsageError(f"{path} unpacks to {size:,} bytes, and the limit is {MOST_BYTES:,}.")
            for name in archive.namelist():
                with archive.open(name) as file:
                    array = np.lib.format.read_array(file, allow_pickle=False)
                arrays[name.removesuffix(".npy")] = array
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror or error}") from None
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError, RuntimeError) as error:
        reason = "it holds Python objects, which are never unpickled" if "pickle" in str(error) else error
        raise UsageError(f"{path} is not an .npz file of plain arrays: {reason}.") from None
    return arrays


def _read_json(path: Path) -> Values:
    document = read_json(path)
    if not isinstance(document, dict):
        raise UsageError(f'{path} must hold one object, such as {{"labels": [0, 1, 1]}}.')
    arrays = {}
    for name, value in document.items():
        try:
            if name == LABELS and isinstance(value, list) and all(isinstance(v, str) for v in value):
                arrays[name] = np.array(value, str)
            elif value is not None:
                arrays[name] = decode_output(value)
        except ValueError as error:
            raise UsageError(f"{path}: {name!r} is not an array of numbers: {error}") from None
    return arrays


# ---- What saving did to a result's numbers: float32 written as text, or rounding to a few digits.

_FULL = 15  # significant digits
_FEWEST = 3  # a shorter number is more likely exact than rounded
_LOOKED_AT = 1000
_FEW_SHAKES, _MANY_SHAKES = 4, 16  # it takes many to tell how far each entry by itself can move


class Written(NamedTuple):
    """Some values of one output, as the shortest decimals that read back the same."""

    values: Array
    digits: int  # the most significant digits of any
    places: Array  # the size of each one's last digit
    fixed_point: bool  # all were cut at one decimal place, rather than after so many digits

    @property
    def fits_float32(self) -> bool:
        """Each is a float32 to all its digits."""
        return bool((np.abs(self.values.astype(np.float32) - self.values) <= 0.501 * self.places).all())

    @property
    def from_float32(self) -> bool:
        """They fit, and have enough digits for that to be no accident."""
        spacings = np.spacing(np.abs(self.values).astype(np.float32))
        chance = np.minimum(self.places / spacings, 1).prod()
        return self.digits < _FULL and self.fits_float32 and bool(chance < 0.01)


def written(record: Record) -> dict[str, Written]:
    found = {}
    for name, output in record.outputs.items():
        if output.dtype == np.float32 or (part := record.function.outputs[name].measured(output)) is None:
            continue
        values = part.flat[:: 1 + part.size // _LOOKED_AT].astype(float)
        if np.isfinite(values).all():
            decimals = [Decimal(repr(value)).normalize().as_tuple() for value in values.tolist()]
            places = 10.0 ** np.array([decimal.exponent for decimal in decimals])
            lengths = np.array([len(decimal.digits) for decimal in decimals])
            longest = places[lengths == lengths.max()]
            found[name] = Written(values, int(lengths.max()), places, longest.max() == places.min())
    return found


def rounded(record: Record) -> dict[str, Written]:
    return {name: found for name, found in written(record).items() if found.digits < _FULL}


def could_hide_float32(record: Record) -> bool:
    return all(found.fits_float32 for found in written(record).values())


def _shaken(record: Record, short: dict[str, Written]) -> Iterator[Record]:
    """Copies with each rounded number moved by half its last digit, and the data by its blur."""
    rng = np.random.default_rng(0)
    for _ in range(_MANY_SHAKES if record.X.size <= 200_000 else _FEW_SHAKES):
        copies = {name: record.outputs[name].astype(float, order="C") for name in short}
        for name, found in short.items():
            values: Any = record.function.outputs[name].measured(copies[name])
            significant = 10.0 ** (np.floor(np.log10(np.abs(values))) + 1 - max(found.digits, _FEWEST))
            last = np.maximum(
                significant, min(found.places.min(), 0.01) * (found.fixed_point or found.digits < _FEWEST)
            )
            moved = values + last * rng.choice([-0.5, 0.5], values.shape) * rng.uniform(0.7, 1, values.shape)
            values[...] = np.abs(moved) if values.min() >= 0 else moved
        X = record.X if record.blur is None else record.X + record.blur * rng.normal(size=record.X.shape)
        yield replace(record, arguments=record.arguments | {"X": X}, outputs=record.outputs | copies)


def beyond_rounding(
    record: Record, law: Law, fit: Observation, findings: Iterable[Evidence]
) -> tuple[Evidence, ...]:
    """What is broken by more than the result's rounding can explain."""
    broken, shaken = [evidence for evidence in findings if evidence.ratio > LIMIT], list[Evidence]()
    short = rounded(record) if broken else {}
    for other in _shaken(record, short) if short or (broken and record.blur is not None) else ():
        try:
            shaken.extend(law(other.observed(dict(fit.conventions))))
        except np.linalg.LinAlgError:  # the digits do not even tell a covariance from a singular one
            return ()
        except (Misbehaved, *UNDECIDABLE):
            continue
    left = (_without_noise(evidence, shaken, record.function.field_of(evidence)) for evidence in broken)
    return tuple(evidence for evidence in left if evidence.ratio > LIMIT)


def _without_noise(evidence: Evidence, shaken: list[Evidence], field: Numbers) -> Evidence:
    """Without the entries that are off by under five times the most that shaking the digits changed them."""

    def off(e: Evidence) -> Any:
        return e.ratios if isinstance(field, Whole) else e.got - e.expected

    if evidence.yes_or_no:
        return evidence
    alike = (e for e in shaken if (e.what, np.shape(e.ratios)) == (evidence.what, np.shape(evidence.ratios)))
    moves = np.array([np.abs(off(other) - off(evidence)) for other in alike])
    each_by_itself = len(moves) >= _MANY_SHAKES and not field.by_row and not isinstance(field, Whole)
    noise = moves.max(axis=0) if each_by_itself else moves.max(initial=0)
    ratios = np.where(np.abs(off(evidence)) <= 5 * noise, 0, evidence.ratios)
    return replace(evidence, ratios=ratios, ratio=float(ratios.max()))
