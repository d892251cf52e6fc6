"""A counterexample as text: the rows, the controls, and expected beside got."""

import sys
from typing import Any

import numpy as np

from unsupcheck._model.text import aligned
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.evidence import LIMIT, Evidence
from unsupcheck.properties.fields import Numbers
from unsupcheck.properties.form import INPUT_FORMS, Form
from unsupcheck.properties.function import Function
from unsupcheck.properties.large import dense, is_sparse

MOST_ROWS, MOST_COLUMNS = 14, 6
_RELATIONS = {"=": "expected", "<=": "at most", ">=": "at least"}


def written(value: Any, digits: int) -> str:
    if isinstance(value, str):
        return value
    text = np.array2string(
        np.asarray(value, dtype=float) + 0.0,
        separator=", ",
        formatter={"all": lambda number: f"{number:.{digits}g}"},
        max_line_width=sys.maxsize,
        threshold=24,
        edgeitems=2,
    )
    return " ".join(text.split())


def _data_digits(X: Any) -> int:
    """Enough to see the spread behind an offset."""
    if is_sparse(X):
        return 6
    spread = np.ptp(X[:1000], axis=0).max()
    return int(np.clip(5 + np.log10(np.abs(X[:1000]).max() / spread), 6, 17)) if spread else 6


def _digits(evidence: Evidence) -> int:
    """Enough to see the difference."""
    if evidence.yes_or_no:
        return 12
    got, expected, ratios = np.broadcast_arrays(evidence.got, evidence.expected, evidence.ratios)
    a, b = (float(values.flat[ratios.argmax()]) for values in (got, expected))
    return int(np.clip(2.5 + np.log10(max(abs(a), abs(b)) / abs(a - b)), 4, 17)) if a != b else 4


def _worst(ratios: Any, count: int) -> Any:
    """All the places if they fit, else the worst of those past the limit, in order."""
    by_place = np.reshape(ratios, (count, -1)).max(axis=1)
    if count <= MOST_ROWS:
        return np.arange(count)
    past = np.flatnonzero(by_place > LIMIT)
    return np.sort(past[np.argsort(-by_place[past], kind="stable")[:MOST_ROWS]])


def _sides(evidence: Evidence, places: Any) -> dict[str, list[str]]:
    got, expected, _ = np.broadcast_arrays(evidence.got, evidence.expected, evidence.ratios)
    digits = _digits(evidence)
    sides = {_RELATIONS[evidence.relation]: expected, "got": got}
    return {name: [written(side[place], digits) for place in places] for name, side in sides.items()}


def _table(columns: dict[str, list[str]]) -> list[str]:
    return aligned([list(columns), *zip(*columns.values())], indent=6)


def _rows(form: Form, values: Values, evidence: Evidence | None) -> list[str]:
    X = values["X"]
    (m, d), digits = X.shape, _data_digits(X)
    shown = _worst(evidence.ratios, m) if evidence else np.arange(m if m <= MOST_ROWS else 5)
    columns = {"row": [str(row) for row in shown]} if len(shown) < m else {}
    cells = dense(X[shown][:, :MOST_COLUMNS])
    for j in range(d if d <= MOST_COLUMNS else 3):
        columns[f"x{j + 1}" if d > 1 else "x"] = [written(value, digits) for value in cells[:, j]]
    for _, field, array in form.given(values):
        if isinstance(field, Numbers) and field.heading:
            columns[field.heading] = [written(value, 12) for value in array[shown]]
    lines = _table(columns | (_sides(evidence, shown) if evidence else {}))
    partial = len(shown) < m or d > MOST_COLUMNS
    return lines + ([f"      (part of {m:,} rows and {d} column{'s' * (d > 1)})"] if partial else [])


def _controls(form: Form, values: Values, returned: Values) -> list[str]:
    X, given = values["X"], list(form.given(values))
    words = [f"{name}={value!r}" for name, field, value in given if not isinstance(field, Numbers)]
    words += [phrase for name, phrase in INPUT_FORMS.items() if name in values]
    words += [f"X is {X.dtype}"] if X.dtype != np.float64 else []
    arrays = {name: value for name, field, value in given if isinstance(field, Numbers) and not field.by_row}
    arrays |= {f"returned {name}": array for name, array in returned.items()}
    digits = _data_digits(X)
    lines = [f"{name} = {written(array, digits)}" for name, array in arrays.items()]
    return [f"      {line}" for line in (", ".join(words), *lines) if line]


def _compared(evidence: Evidence) -> list[str]:
    if np.ndim(evidence.ratios) == 0:
        expected, got = (written(side, _digits(evidence)) for side in (evidence.expected, evidence.got))
        return [f"      {evidence.what}: {_RELATIONS[evidence.relation]} {expected}, got {got}"]
    places = _worst(evidence.ratios, len(evidence.ratios))
    return _table({evidence.what: [f"[{place}]" for place in places]} | _sides(evidence, places))


def counterexample_lines(
    function: Function, values: Values, evidence: Evidence | None, returned: Values
) -> list[str]:
    X = values["X"]
    if X.ndim > 2:
        data = [f"      {len(X)} datasets of {X.shape[1]} rows and {X.shape[2]} columns"]
        beside = False
    else:
        beside = evidence is not None and function.by_row(evidence, len(X))
        data = _rows(function.form, values, evidence if beside else None)
    controls = _controls(function.form, values, returned)
    if evidence and beside and evidence.what != function.name:
        controls.insert(0, f"      (compared: {evidence.what})")
    below = ["", *_compared(evidence)] if evidence and not beside else []
    return [*data, *([""] if controls and X.ndim == 2 else []), *controls, *below]
