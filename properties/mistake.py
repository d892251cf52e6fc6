"""What can explain a failure: a known mistake, a condition that its cases share, or a step."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from unsupcheck.fixtures.case import SMALL, Values, distinct_rows, without
from unsupcheck.properties.evidence import UNDECIDABLE, Evidence
from unsupcheck.properties.fields import Form
from unsupcheck.properties.fit import Observation
from unsupcheck.properties.law import Subject, sentence
from unsupcheck.properties.probes import attempt

MISBEHAVIOR = "misbehavior"  # in place of evidence, where the call raised, hung or returned NaN
# A wrong subject's outputs can be anything, and a hint that cannot be worked out must not end the run.
_NO_PREDICTION = (*UNDECIDABLE, ValueError, IndexError, ArithmeticError, AttributeError)


def instead(got: Any, predicted: Any, right: Any) -> bool:
    """Whether the prediction accounts for all but a thousandth of the error, whatever the precision."""
    if np.shape(got) != np.shape(predicted):
        return False
    return bool(np.abs(got - predicted).max() < 1e-3 * np.abs(got - right).max())


def alike(fit: Observation, got: Any, predicted: Any) -> bool:
    """Equal to half the digits."""
    return bool(np.abs(got - predicted).max() <= np.sqrt(fit.eps) * np.abs(predicted).max())


@dataclass(frozen=True)
class Mistake:
    """`predict` takes the observation. It returns the wrong value, a list of candidates for it, a dict of
    these by `Evidence.what`, or outright whether the mistake was made. None means that it cannot tell."""

    of: tuple[str, ...]  # the evidence that it can explain, by `Evidence.what`
    predict: Callable[[Any], Any]
    declare: dict[str, Any] | None  # the convention that makes it legitimate
    of_several: bool  # it takes the observation of an experiment with several calls, not a single call

    @property
    def name(self) -> str:
        return self.predict.__name__

    @property
    def text(self) -> str:
        return sentence(self.predict)

    def explains(self, observed: Any, evidence: Evidence | None) -> bool | None:
        what = evidence.what.partition(", of ")[0] if evidence else MISBEHAVIOR
        if what not in self.of or isinstance(observed, Observation) == self.of_several:
            return None
        try:
            predicted = self.predict(observed)
        except _NO_PREDICTION:
            return None
        predicted = predicted.get(what) if isinstance(predicted, dict) else predicted
        if predicted is None or isinstance(predicted, bool | np.bool_) or not evidence:
            return None if predicted is None else bool(predicted)
        candidates = predicted if isinstance(predicted, list) else [predicted]
        return any(instead(evidence.got, candidate, evidence.expected) for candidate in candidates)


def mistake(
    *of: str, declare: Values | None = None, of_several: bool = False
) -> Callable[[Callable[[Any], Any]], Mistake]:
    """Make a mistake of a prediction. Its docstring is the hint."""
    return lambda predict: Mistake(of, predict, declare, of_several)


class Condition(NamedTuple):
    """What failing cases may have in common. It is named if the law holds once it is removed."""

    name: str
    text: str
    present: Callable[[Values], bool]
    removed: Callable[[Values], Values]
    decisive: bool = False  # it changes nothing in the mathematics, so no value needs comparing


class Step(NamedTuple):
    """A part of the algorithm, and the verdicts that put a fault there. Laws go by their short names."""

    text: str
    failing: str  # any of these
    holding: str = ""  # while one of these, if any are given, has passed


# Mistakes that are made alike in several functions: in the loop, and in the handling of arguments.


@mistake("overwritten")
def works_in_place(fit: Observation) -> bool:
    """an argument is changed in place, as by `X -= mean`. Work on a copy."""
    return bool(fit.overwritten)


@mistake("trials where max_iter changed nothing", of_several=True)
def cap_ignored(fits: list[tuple[Observation, Observation]]) -> bool:
    """max_iter makes no difference: it is ignored, or the loop always ends after one step."""
    return all(
        np.array_equal(value, b.outputs.get(name, ())) for a, b in fits for name, value in a.outputs.items()
    )


def _share_worse(fits: list[tuple[Any, Any]]) -> float:
    if any(one.mostly_wrong for one, _ in fits):  # the fault is in the steps, not in the restarts
        return 0.0
    return float(np.mean([six.loss > one.loss for one, six in fits]))


@mistake("trials where six starts did worse than one", of_several=True)
def worst_restart_kept(fits: list[tuple[Observation, Observation]]) -> bool:
    """the worst of the restarts is kept instead of the best."""
    return _share_worse(fits) > 0.7


@mistake("trials where six starts did worse than one", of_several=True)
def best_restart_not_kept(fits: list[tuple[Observation, Observation]]) -> bool:
    """n_init is ignored, or some other restart than the best is returned."""
    return _share_worse(fits) > 0.35


FOR_RESTARTS = (worst_restart_kept, best_restart_not_kept)


# Conditions under which code of any function may go wrong.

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
    return given and {"init", "own-start"} <= subject.traits


def same_without_start(subject: Subject, values: Values, fit: Observation) -> bool:
    again = attempt(subject, values, init=None)
    return bool(again) and all(np.array_equal(v, again.outputs.get(n, ())) for n, v in fit.outputs.items())
