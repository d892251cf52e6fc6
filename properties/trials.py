"""Laws that hold in most trials. Correct code with a plain random start does find local optima.

Each such law states the rate at which correct code may miss. It fails on a count of misses that has a
probability under FALSE_ALARM at that rate, and its trials end as soon as that count is out of reach.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.planted import Groups
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.evidence import (
    FALSE_ALARM,
    UNDECIDABLE,
    Evidence,
    Findings,
    Refused,
    allowed_misses,
)
from unsupcheck.properties.law import Experiment, Law, Subject

Missed = Callable[[Any, Any], bool]  # of a trial's observation, and what was planted in its data


class Trials(NamedTuple):
    planned: int
    rate: float
    hits: int
    misses: int
    refusals: int  # which are among the misses
    examples: list[Any]  # the observations of the first few misses


def planned_trials(draw: Draw, rate: float) -> int:
    """Enough that a subject which never succeeds is caught, with a few to spare."""
    return max(draw.trials, math.ceil(1.2 * math.log(FALSE_ALARM, rate)))


def planted_groups(draw: Draw, rate: float) -> Values:
    groups: Groups = draw.setting
    if groups.k * groups.rows > 1000:  # so many rows get no more trials than it takes
        draw.trials = 1
    X, planted = groups.draw(draw.rng, planned_trials(draw, rate))
    return {"X": X, "k": groups.k, "planted": planted, "seed": draw.seed()}


def groups_told_apart(labels: Labels, planted: Array) -> int:
    """How many of the groups have a commonest label of their own."""
    return len({np.bincount(labels[planted == group]).argmax() for group in np.unique(planted)})


def in_most_trials(
    law_id: str,
    what: str,
    *,
    cases: Callable[[Draw], Values],
    settings: Sequence[Any],
    rate: Callable[[Values], float],
    needs: str,
    if_approximate: Sequence[Any] = (),
    refusal_misses: bool = True,
    call: Callable[..., Any] = lambda subject, values, **changes: subject(values, **changes),
) -> Callable[[Missed], Law]:
    """Make a law of a function that says whether one trial missed. Its docstring is the statement."""

    def declare(missed: Missed) -> Law:
        def perform(subject: Subject, values: Values) -> Trials:
            datasets = values["X"]
            allowed, hits, misses, refusals = allowed_misses(len(datasets), rate(values)), 0, 0, 0
            examples: list[Any] = []
            for index, X in enumerate(datasets):
                seed = values["seed"] + 2 * index
                planted = values["planted"][index] if "planted" in values else None
                try:
                    fit = call(subject, values, X=X, seed=seed, entropy=seed)
                except Refused:
                    misses, refusals = misses + refusal_misses, refusals + refusal_misses
                    continue
                with suppress(*UNDECIDABLE):
                    miss = bool(missed(fit, planted))
                    hits, misses = hits + (not miss), misses + miss
                    examples += [fit] * (miss and len(examples) < 5)
                if hits >= len(datasets) - allowed:
                    break
            return Trials(len(datasets), rate(values), hits, misses, refusals, examples)

        def check(trials: Trials) -> Findings:
            planned, _, hits, misses, refusals, _ = trials
            allowed = allowed_misses(planned, trials.rate)
            if allowed < planned and (misses > allowed or hits >= planned - allowed):
                ratio = np.inf if misses > allowed else 0.0
                name = "trials that raised an exception" if 2 * refusals > misses else what
                yield Evidence(f"{name}, of {planned}", misses, allowed, ratio, ratio, "<=", yes_or_no=True)

        check.__doc__ = missed.__doc__
        name = law_id.partition(".")[2]
        experiment = Experiment(name, cases, perform, planted=True, repeated=True, settings=tuple(settings))
        experiment = replace(experiment, if_approximate=tuple(if_approximate))
        return Law(law_id, experiment, check, needs)

    return declare
