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
    asking = replace(reading, after=(*reading.after, f"answer = {code}"), outputs={"answer": "answer"})
    return explorer.outputs(asking, values).get("answer")


def _retrains(explorer: Explorer, reading: Reading, values: Values, code: str) -> bool:
    """Whether the parameters, which come out the same each time, change when the code is run."""
    kept = {
        name: text for name, text in reading.outputs.items() if "d" in reading.function.outputs[name].axes
    }
    plain = replace(reading, outputs=kept)
    ways = (plain, plain, replace(plain, after=(*plain.after, code)))
    first, again, after = (explorer.outputs(way, values) for way in ways)
    return alike(first, again) and not alike(first, after)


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
    if field.shape:
        return None
    far = _value(explorer, reading, values | {NEW_ROWS: values[NEW_ROWS] * 1e3}, code)
    if far is None or not abs(far) > 10 * abs(value):
        return "it does not grow as the rows move away, so it means something else"
    return "it trains the model" if _retrains(explorer, reading, values, code) else None


def _chooses(explorer: Explorer, reading: Reading, values: Values) -> bool:
    """Whether the shapes of its outputs differ between data with one strong direction and with many."""
    X, shapes = values["X"] - values["X"].mean(axis=0), []
    d = X.shape[1]
    even = np.linalg.svd(X, full_matrices=False)[0] * np.linspace(2, 1, d) * X.std()
    for strong in (1, d - 1):
        found = explorer.outputs(reading, values | {"X": even * np.where(np.arange(d) < strong, 30, 1)})
        shapes.append([array.shape for array in found.values()])
    return all(shapes) and shapes[0] != shapes[1]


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
        if why:
            reading = reading.noting(f"{getattr(source, 'name', name)} is not checked: {why}.")
        elif why is None:
            if reading.function.outputs[name].answers:
                reading, code = reading.taking(NEW_ROWS), f"None if {NEW_ROWS} is None else {code}"
            reading = replace(reading, outputs={**reading.outputs, name: code})
    return _with_chosen_k(explorer, reading, values)
