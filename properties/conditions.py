"""Conditions under which code of any function may go wrong."""

from collections.abc import Iterator

import numpy as np

from unsupcheck.fixtures.case import SMALL, Values, distinct_rows, without
from unsupcheck.properties.form import Form
from unsupcheck.properties.law import Subject
from unsupcheck.properties.mistake import Condition
from unsupcheck.properties.observation import Observation
from unsupcheck.properties.probing import attempt

START_IGNORED = "start_ignored", "init is ignored."


def jittered(values: Values) -> Values:
    X = values["X"]
    return values | {"X": X + np.random.default_rng(0).normal(size=X.shape) * (X.std(axis=0).max() or 1) / 10}


def common_conditions(form: Form) -> list[Condition]:
    return [
        Condition(
            "integer_dtype",
            "integer input is not converted to floating point.",
            lambda values: values["X"].dtype.kind == "i",
            lambda values: values | {"X": values["X"].astype(float)},
            decisive=True,
        ),
        Condition(
            "single_precision",
            "float32 input is mishandled: the law holds for the same numbers in float64.",
            lambda values: values["X"].dtype == np.float32 and values["X"].ndim == 2,
            lambda values: values | {"X": values["X"].astype(float)},
            decisive=True,
        ),
        Condition(
            "memory_order",
            "X is assumed to lie in memory row by row.",
            lambda values: "order" in values,
            lambda values: without(values, "order"),
            decisive=True,
        ),
        Condition(
            "seed_zero",
            "a seed of 0 is taken for no seed, as by `if seed:`.",
            lambda values: values.get("seed") == 0 and "between" in values,
            lambda values: values | {"seed": 1},
            decisive=True,
        ),
        Condition(
            "duplicates",
            "equal rows, which are 0 apart, are mishandled.",
            lambda values: distinct_rows(values["X"]) < len(values["X"]),
            jittered,
        ),
        Condition(
            "constant_column",
            "a constant column is mishandled.",
            lambda values: not np.ptp(values["X"], axis=0).all(),
            jittered,
        ),
        Condition(
            "one_column",
            "data with a single column is mishandled.",
            lambda values: values["X"].shape[1] == 1 and "init" not in values,
            lambda values: jittered(form.keeping(values, "d", np.zeros(2, int))),
        ),
    ]


def past_a_size(form: Form, shrunk: Values, *, half: bool) -> Iterator[Condition]:
    """Shrinking leaves many rows or columns only where the fault needs them."""
    for size, word, many in (("m", "rows", SMALL + 1), ("d", "columns", 16)):
        if (length := form.length(shrunk, size)) >= many:
            found = _past(form, size, word, length)
            stalling = (
                f"a sum is kept in half precision, and loses the rows' digits from about {length:,} rows."
            )
            yield found._replace(text=stalling) if half and size == "m" else found


def _past(form: Form, size: str, word: str, length: int) -> Condition:
    def fewer(values: Values) -> Values:
        kept = min(max(length * 3 // 4, values.get("k", 0) + 1), form.length(values, size))
        return form.keeping(values, size, np.arange(kept))

    return Condition(
        f"many_{word}",
        f"the code takes another path, or stops short, from about {length:,} {word}.",
        lambda values: form.length(values, size) >= length,
        fewer,
    )


def has_a_start(subject: Subject, observed: object) -> bool:
    """Whether the call was given a start that matters, and could have done without."""
    given = isinstance(observed, Observation) and "init" in observed and observed.k > 1
    return given and "own-start" in subject.traits


def same_without_start(subject: Subject, values: Values, fit: Observation) -> bool:
    again = attempt(subject, values, init=None)
    return bool(again) and all(np.array_equal(v, again.outputs.get(n, ())) for n, v in fit.outputs.items())
