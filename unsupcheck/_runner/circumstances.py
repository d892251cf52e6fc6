"""What the failing cases have in common, confirmed by taking it away and seeing the law hold."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from unsupcheck._runner import edits
from unsupcheck._runner.calling import Caller
from unsupcheck._runner.judging import Breach, examine
from unsupcheck.fixtures.case import Values, distinct_rows
from unsupcheck.properties.evidence import first_seen
from unsupcheck.properties.law import Law
from unsupcheck.properties.probing import attempt
from unsupcheck.properties.run import Run

_CONFIRMATIONS = 4
_CHANCE_ENDS = 5  # failing cases: fewer could share a common trait of the data by chance


class Circumstance(NamedTuple):
    name: str
    text: str
    present: Callable[[Values], bool]
    removed: Callable[[Values], Values]


def _without(name: str) -> Callable[[Values], Values]:
    return lambda values: {key: value for key, value in values.items() if key != name}


def _jittered(values: Values) -> Values:
    X = values["X"]
    return values | {"X": X + np.random.default_rng(0).normal(size=X.shape) * (X.std(axis=0).max() or 1) / 10}


def _singletons(values: Values) -> np.ndarray:
    groups = first_seen(values["labels"])
    return np.bincount(groups)[groups] == 1


def _with_company(values: Values) -> Values:
    alone = _singletons(values)
    rows, labels = _jittered(values)["X"][alone], values["labels"][alone]
    return {"X": np.r_[values["X"], rows], "labels": np.r_[values["labels"], labels]}


# These change nothing in the mathematics, so they settle the matter before any value is compared.
_FORMS = [
    Circumstance(
        "integer_dtype",
        "integer input is not converted to floating point.",
        lambda values: values["X"].dtype.kind == "i",
        lambda values: values | {"X": values["X"].astype(float)},
    ),
    Circumstance(
        "memory_order",
        "X is assumed to lie in memory row by row.",
        lambda values: "order" in values,
        _without("order"),
    ),
    Circumstance(
        "labels_assumed_consecutive",
        "the labels are assumed to be 0 to k - 1.",
        lambda values: "labels" in values and values["labels"].max() >= len(set(values["labels"])),
        lambda values: values | {"labels": first_seen(values["labels"])},
    ),
    Circumstance(
        "seed_zero",
        "a seed of 0 is taken for no seed, as by `if seed:`.",
        lambda values: values.get("seed") == 0 and "between" in values,
        lambda values: values | {"seed": 1},
    ),
]
_TRAITS = [
    Circumstance(
        "sample_weights",
        "sample_weight is mishandled: the law holds without it.",
        lambda values: "sample_weight" in values,
        lambda values: values | {"sample_weight": np.ones(len(values["X"]))},
    ),
    Circumstance(
        "singleton",
        "a cluster of one row is mishandled.",
        lambda values: "labels" in values and bool(_singletons(values).any()),
        _with_company,
    ),
    Circumstance(
        "duplicates",
        "equal rows, which are 0 apart, are mishandled.",
        lambda values: distinct_rows(values["X"]) < len(values["X"]),
        _jittered,
    ),
    Circumstance(
        "constant_column",
        "a constant column is mishandled.",
        lambda values: not np.ptp(values["X"], axis=0).all(),
        _jittered,
    ),
    Circumstance(
        "one_column",
        "data with a single column is mishandled.",
        lambda values: values["X"].shape[1] == 1 and "init" not in values,
        lambda values: _jittered(edits.keeping(values, "columns", np.zeros(2, int))),
    ),
]


def _past_a_size(shown: Values, axis: str, least: int) -> Iterator[Circumstance]:
    """Shrinking leaves a long axis only where the fault needs it."""
    if (size := edits.length(shown, axis)) >= least:
        yield Circumstance(
            f"many_{axis}",
            f"the code takes another path, or stops short, from about {size:,} {axis}.",
            lambda values: edits.length(values, axis) >= size,
            lambda values: edits.keeping(values, axis, np.arange(max(size * 3 // 4, values.get("k", 0) + 1))),
        )


def _needs_an_earlier_call(caller: Caller, law: Law, shown: Breach) -> bool:
    if "earlier_X" not in shown.case.values:
        return False
    caller.line.transport.restart()
    alone = examine(caller, [law], shown.case.having(_without("earlier_X")(shown.case.values)))[0]
    return bool(alone.trials and not alone.breach)


def _ignores_the_start(caller: Caller, breaches: list[Breach]) -> bool:
    """Without its start, each failing call gives the very same outputs."""

    def same(breach: Breach) -> bool:
        again = attempt(caller.on(breach.case), breach.case.values, init=None)
        return bool(again) and all(
            np.array_equal(v, again.outputs.get(n, ())) for n, v in breach.run.outputs.items()
        )

    started = [b for b in breaches if isinstance(b.run, Run) and "init" in b.run and b.run.k > 1]
    return "own-start" in caller.traits and len(started) >= _CHANCE_ENDS and all(map(same, started))


def circumstance(
    caller: Caller, law: Law, breaches: list[Breach], shown: Breach, *, decisive: bool
) -> tuple[str, str] | None:
    """The decisive ones are forms of the same input. The others are traits of the data, which say less."""
    if law.on.planted or shown.kind in ("hung", "crashed", "exhausted"):
        return None
    if decisive and _needs_an_earlier_call(caller, law, shown):
        return "state_kept", "something is kept from an earlier call."
    if decisive and _ignores_the_start(caller, breaches):
        return "start_ignored", "init is ignored."
    sizes = [*_past_a_size(shown.case.values, "rows", 20), *_past_a_size(shown.case.values, "columns", 16)]
    for name, text, present, removed in (
        _FORMS if decisive else sizes + _TRAITS * (len(breaches) >= _CHANCE_ENDS)
    ):
        if all(present(breach.case.values) for breach in breaches):
            cases = [breach.case.having(removed(breach.case.values)) for breach in breaches[:_CONFIRMATIONS]]
            outcomes = [examine(caller, [law], case)[0] for case in cases]
            if not any(outcome.breach for outcome in outcomes) and sum(o.trials for o in outcomes) >= 2:
                return name, text
    return None
