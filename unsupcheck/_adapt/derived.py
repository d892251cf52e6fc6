"""Results that go by scikit-learn's names alone, such as `score`, and its ways to have k chosen.

That library's estimators mean what it documents. Other code may mean something else, so it is tried first.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from unsupcheck._adapt.calls import bind, unknown_in
from unsupcheck._adapt.explorer import Explorer, alike
from unsupcheck._adapt.reading import DATA, Reading
from unsupcheck._subject.worker.estimators import ESTIMATORS, Attribute, Derived, Method, usual
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.names import NEW_ROWS


def derived_of(reading: Reading) -> Mapping[str, Attribute | Method | Derived]:
    style = ESTIMATORS.get(reading.target.estimator) or usual(reading.function.name)
    derived = style.derived if style and reading.has_model else {}
    return {name: source for name, source in derived.items() if name in reading.function.outputs}


def _code(reading: Reading, source: Attribute | Method | Derived) -> str | None:
    """None if the model has no such thing, or a method needs more than the rows."""
    if isinstance(source, Attribute):
        return f'None if not hasattr(model, "{source.name}") else model.{source.name}'
    if isinstance(source, Derived):
        return f"estimators.{source.function.__name__}(model)" if reading.target.estimator else None
    method = next((method for method in reading.target.methods if method.name == source.name), None)
    if not method or unknown_in(call := bind(reading.function, method, "model", {}, ["X"])):
        return None
    if list(call.arguments.values()) != [DATA] * bool(source.given):
        return None
    text = call.text({}, reading.form.format(NEW_ROWS))
    return f"estimators.or_nan(lambda: {text})" if source.inverts else text


def _value(explorer: Explorer, reading: Reading, values: Values, code: str) -> Any:
    return explorer.outputs(
        replace(reading, after=(*reading.after, f"answer = {code}"), outputs={"": "answer"}), values
    ).get("")


def _why_not(explorer: Explorer, reading: Reading, values: Values, name: str, code: str) -> str | None:
    """None if it means the output. Empty if there is nothing to speak of."""
    field, value = reading.function.outputs[name], _value(explorer, reading, values, code)
    sizes = {"new": len(values[NEW_ROWS]), "d": values["X"].shape[1], "k": values["k"]}
    if value is None:
        return "" if "hasattr" in code else "it gave no numbers on a probe"
    if code.startswith("estimators.or_nan") and field.shape and not np.isfinite(value).all():
        return None  # it went wrong, and its name means nothing else
    if value.shape != field.expected_shape(value, sizes):
        return f"its shape is not ({', '.join(field.axes)})"
    if field.answers and not field.shape:
        kept = {n: text for n, text in reading.outputs.items() if "d" in reading.function.outputs[n].axes}
        before, after = (
            explorer.outputs(replace(reading, outputs=kept, after=(*reading.after, *lines)), values)
            for lines in ((), (code,))
        )
        if (
            before
            and not alike(before, after)
            and alike(before, explorer.outputs(replace(reading, outputs=kept), values))
        ):
            return "it trains the model"
        far = _value(explorer, reading, values | {NEW_ROWS: values[NEW_ROWS] * 1e3}, code)
        if far is None or not abs(far) > 10 * abs(value):
            return "it does not grow as the rows move away, so it means something else"
    return None


def _chooses(explorer: Explorer, reading: Reading, values: Values) -> bool:
    """Whether it keeps fewer components where one direction dominates than where all but one do."""
    X, counts = values["X"] - values["X"].mean(axis=0), []
    even = np.linalg.svd(X, full_matrices=False)[0] * np.linspace(2, 1, X.shape[1]) * X.std()
    for strong in (1, X.shape[1] - 1):
        rows = even * np.where(np.arange(X.shape[1]) < strong, 30, 1)
        found = explorer.outputs(reading, values | {"X": rows})
        fields = {name: reading.function.outputs[name] for name in found}
        counts += [
            f.length(found[n], "k")
            for n, f in fields.items()
            if "k" in f.axes and found[n].ndim == len(f.axes)
        ][:1]
    return len(counts) == 2 and counts[0] != counts[1]


def _with_chosen_k(explorer: Explorer, reading: Reading, values: Values) -> Reading:
    for control, (default, value, code) in reading.function.names.choosing_k.items():
        if control in reading.function.controls:
            trying = replace(reading, before=(*reading.before, f"k = {code}")).taking(control, default)
            if reading.target.estimator == "PCA" or _chooses(explorer, trying, values | {control: value}):
                reading = trying
    return reading


def with_derived(explorer: Explorer, reading: Reading, values: Values) -> Reading:
    """`values` are a probe's, with new rows."""
    estimator = ESTIMATORS.get(reading.target.estimator)
    if estimator and estimator.function == reading.function.name:
        reading = reading.declaring(estimator.documented)
    for name, source in derived_of(reading).items():
        if not (code := _code(reading, source)):
            continue
        why = None if estimator else _why_not(explorer, reading, values, name, code)
        if why is not None:
            reading = (
                reading.noting(f"{getattr(source, 'name', name)} is not checked: {why}.") if why else reading
            )
        elif reading.function.outputs[name].answers:
            asked = f"None if {NEW_ROWS} is None else {code}"
            reading = replace(reading, outputs={**reading.outputs, name: asked}).taking(NEW_ROWS)
        else:
            reading = replace(reading, outputs={**reading.outputs, name: code})
    return _with_chosen_k(explorer, reading, values)
