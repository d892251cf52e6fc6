"""A few small calls that learn what a variant returns and which conventions it follows."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unsupcheck._errors import UsageError
from unsupcheck._runner.calling import Caller, Line
from unsupcheck._runner.judging import Breach, misbehavior
from unsupcheck._runner.variants import Variant
from unsupcheck.fixtures.case import Case, Values
from unsupcheck.properties.probing import attempt, close, sample
from unsupcheck.properties.run import UNDECIDABLE, Declined, Misbehaved, Run, Undecided


@dataclass(frozen=True)
class Probed:
    variant: Variant
    conventions: dict[str, Any]
    traits: frozenset[str]
    declined: bool = False  # every sample
    fatal: Breach | None = None  # it hung or died on the first, so nothing more is tried

    def caller(self, line: Line) -> Caller:
        return Caller(line, self.variant, self.conventions, self.traits)


def single_precision(runs: list[Run]) -> bool:
    """Some output has the dtype float32, or only values that fit it exactly and are not just round."""
    for name in {name for run in runs for name in run.returned} - {
        "labels",
        "predicted",
        "n_iter",
        "converged",
    }:
        outputs = [run.returned[name] for run in runs if name in run.returned]
        values = np.concatenate([output.ravel() for output in outputs])
        unround = (np.frexp(values)[0] * 2**14 % 1).any()
        if outputs[0].dtype == np.float32 or (unround and (values.astype(np.float32) == values).all()):
            return True
    return False


def first_conventions(variant: Variant, runs: list[Run]) -> Values:
    found: Values = {"dtype": "float32" if single_precision(runs) else "float64"}
    labels = [run.outputs[name] for run in runs for name in ("labels", "predicted") if name in run.outputs]
    if labels:
        found["label_base"] = int(np.concatenate(labels).min() >= 1)
    return found | variant.declared


def traits_of(variant: Variant, conventions: Values, outputs: set[str]) -> frozenset[str]:
    exact = not conventions.get("approximate")
    flags = {
        "exact": exact,
        "textbook": exact and conventions.get("algorithm") != "other",
        "own-start": "init" not in variant.signature.required,
        "full": variant.fixed_arguments.get("covariance_type", "full") == "full",
        "white": conventions.get("white", True),
    }
    return frozenset(
        {*variant.signature.arguments, *outputs, *(flag for flag, holds in flags.items() if holds)}
    )


def _repeatable(caller: Caller) -> bool:
    """On data with many local optima, so that a different start would show."""
    if "max_iter" not in caller.traits:
        return False
    calls = [
        {"X": sample(50, 5, seed)[:, : 5 if caller.variant.function.slow else 2], "seed": 1, "max_iter": 1}
        for seed in range(4)
    ]
    k = 2 if caller.variant.function.slow else 4
    pairs = [(attempt(caller, values, k=k), attempt(caller, values, k=k)) for values in calls]
    same = [all(close(a, b.outputs.get(n), v) for n, v in a.outputs.items()) for a, b in pairs if a and b]
    return bool(same) and all(same)


def probe(line: Line, variant: Variant) -> Probed:
    function = variant.function
    caller = Caller(line, variant, variant.declared | {"label_base": None}, frozenset())
    runs, declined = [], 0
    for index, values in enumerate(samples := function.samples()):
        try:
            runs.append(caller(values))
        except Misbehaved as problem:
            first = index == declined
            if first and problem.slip:
                raise UsageError(
                    f"{variant.name}: {problem}. This is a slip in the adapter, not in the mathematics. "
                    + problem.slip
                ) from None
            if (
                first
                and problem.kind in ("hung", "crashed", "exhausted")
                and _always(caller, samples[-1], problem)
            ):
                traits = traits_of(variant, variant.declared, {*function.run.shapes, "repeatable"})
                return Probed(
                    variant,
                    variant.declared,
                    traits,
                    fatal=misbehavior(Case(caller.completed(values)), problem),
                )
        except Undecided as refusal:
            declined += isinstance(refusal, Declined)

    # A subject that never answered may return anything, and fails each law that it cannot serve.
    outputs = caller.seen or set(function.run.shapes)
    conventions = first_conventions(variant, runs)
    caller = replace(caller, conventions=conventions, traits=traits_of(variant, conventions, outputs))
    for detect in function.probes:
        with suppress(*UNDECIDABLE, Misbehaved):
            held = [_under(run, caller) for run in runs]
            conventions |= (detect(caller, held) if held else {}) | variant.declared
    repeatable = {"repeatable"} if not runs or _repeatable(caller) else set()
    return Probed(
        variant, conventions, traits_of(variant, conventions, outputs | repeatable), declined == len(samples)
    )


def _always(caller: Caller, other: Values, problem: Misbehaved) -> bool:
    """A hang is too dear to confirm. A crash on one shape alone leaves the other cases worth running."""
    return problem.kind == "hung" or attempt(caller, other) is None


def _under(run: Run, caller: Caller) -> Run:
    """The same reply, read under the conventions found so far."""
    again = caller.unanswered(run.arguments)
    again.accept(run.returned)
    return again
