"""Experiments and laws that read the same for several functions."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.families import Groups
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.chance import REACH
from unsupcheck.properties.conventions import EXACT, OWN_START, REPEATABLE
from unsupcheck.properties.evidence import (
    FALSE_ALARM,
    UNDECIDABLE,
    Evidence,
    Findings,
    Refused,
    Undecided,
    allowed_misses,
    compare,
    exactly,
    rarely,
)
from unsupcheck.properties.fields import Motion
from unsupcheck.properties.fit import Observation
from unsupcheck.properties.law import Experiment, Law, Need, Subject, has
from unsupcheck.properties.quantity import Quantity, allowance

STRETCH = 1.5


def sometimes(draw: Draw, **options: tuple[float, Any]) -> Values:
    """Each value with its probability. A control left out tests the subject's own default."""
    return {name: value for name, (probability, value) in options.items() if draw.chance(probability)}


def reflection(d: int) -> Array:
    """An orthogonal map that mixes all the columns."""
    normal = np.arange(1.0, d + 1)
    return np.eye(d) - 2 * np.outer(normal, normal) / (normal @ normal)


def turning(X: Array) -> Motion:
    """Turn X about its first row, stretch it, and shift it by its spread."""
    return Motion(STRETCH * reflection(X.shape[1]), X[0], X[0] + X.std(axis=0))


def as_is_and_turned(subject: Subject, values: Values) -> tuple[Any, Any]:
    """The second call gets the rows and the clusters in reverse, and all points turned."""
    turned = subject.form.moved(values, turning(values["X"]))
    return subject(values), subject(subject.form.reversed(turned, "m", "k"))


def as_is_and_mirrored(subject: Subject, values: Values, shift: Array) -> tuple[Any, Any]:
    """The second call gets `shift - x` for each point, with rows, columns and components in reverse."""
    mirrored = subject.form.moved(values, Motion(-np.eye(len(shift)), shift=shift))
    return subject(values), subject(subject.form.reversed(mirrored, "m", "d", "k"))


def valid_outputs(fit: Observation) -> Findings:
    """The call returns, and its outputs are finite, of the right shapes and within their ranges."""
    # `Observation.accept` does the checking, since no other law could use a call that fails it.
    yield exactly("outputs returned", len(fit.outputs), 1, bool(fit.outputs), ">=")


def inputs_untouched(fit: Observation) -> Findings:
    """The caller's arrays are as they were before the call."""
    kept = exactly("overwritten", ", ".join(fit.overwritten) or "nothing", "nothing", not fit.overwritten)
    yield replace(kept, edge=True)  # where that spoils the result, the laws on the result say so


def well_behaved(function: str, single: Experiment) -> list[Law]:
    """The two laws that every function starts with."""
    return [
        Law(f"{function}.valid-outputs", single, valid_outputs, on_values=False),
        Law(f"{function}.inputs-untouched", single, inputs_untouched, stands_alone=True, on_values=False),
    ]


def _twice(subject: Subject, values: Values) -> tuple[Observation, Observation]:
    first = subject(values)
    if values["between"]:
        subject(values, X=values["X"][::-1] * 2)
    return first, subject(values, entropy=1)


def _summed(fit: Observation, value: Array) -> Quantity:
    """An output, with the rounding of a sum over the rows and the columns."""
    return Quantity(value, fit.eps * (fit.terms + fit.d) * np.abs(value).max())


@allowance
def order_of_summation(fit: Observation, value: Array) -> float:
    """Threads may sum in another order, and a few steps can amplify that to half the digits."""
    return np.sqrt(fit.spacing) * np.abs(value).max()


def same_output(name: str, fit: Observation, got: Any, expected: Any) -> Evidence:
    """As two runs of the same computation give it."""
    if np.shape(got) != np.shape(expected):
        return exactly(f"the shape of {name}", str(np.shape(got)), str(np.shape(expected)), holds=False)
    return compare(name, got, _summed(fit, expected), allow=order_of_summation(fit, expected))


def seed_honored(first: Observation, second: Observation) -> Findings:
    """The same seed gives the same result, whatever the state of the global generators or the calls in
    between."""
    for name, value in first.outputs.items():
        yield same_output(f"{name} again", first, getattr(second, name), value)


def seeded(function: str, cases: Callable[[Draw], Values]) -> Law:
    def with_seed(draw: Draw) -> Values:
        return cases(draw) | {"seed": draw.seed(), "between": draw.chance(0.3)}

    twice = Experiment("twice", with_seed, _twice, stressed=0)
    return Law(
        f"{function}.seed-honored",
        twice,
        seed_honored,
        [has.seed, OWN_START],
        stands_alone=True,
        on_values=False,
    )


def _trial_calls(values: Values, offset: int = 0) -> list[tuple[Values, int]]:
    seeds = count(values["seed"] + offset, 2)
    return [(values | {"X": X, "seed": seed}, seed) for X, seed in zip(values["X"], seeds)]


def trials(subject: Subject, values: Values, offset: int = 0, **changes: Any) -> list[Any]:
    """One fit for each dataset stacked in X, with a seed of its own. None marks a refusal."""

    calls, fits = _trial_calls(values | changes, offset), list[Any]()
    for index, (trial, seed) in enumerate(calls):
        subject.expect(calls[index:])
        try:
            fits.append(subject(trial, entropy=seed))
        except Refused:
            fits.append(None)
    return fits


def pairs(first: list[Any], second: list[Any]) -> list[tuple[Any, Any]]:
    return [(a, b) for a, b in zip(first, second) if a is not None and b is not None]


def _short_and_longer(subject: Subject, values: Values) -> list[tuple[Observation, Observation]]:
    return pairs(trials(subject, values, max_iter=1), trials(subject, values, max_iter=values["longer"]))


def cap_honored(fits: list[tuple[Observation, Observation]]) -> Findings:
    """On data that takes many steps, one step and several give different results in at least 40% of
    trials."""
    same = [
        all(np.array_equal(b.outputs.get(name, ()), a.outputs[name]) for name in a.outputs) for a, b in fits
    ]
    yield from rarely("trials where max_iter changed nothing", same, rate=0.6)


def capped(function: str, cases: Callable[[Draw], Values]) -> Law:
    experiment = Experiment("capped", cases, _short_and_longer, planted=True, repeated=True, fewest_trials=50)
    return Law(
        f"{function}.cap-honored", experiment, cap_honored, [has.max_iter, OWN_START, REPEATABLE, EXACT]
    )


def one_start_and_six(subject: Subject, values: Values) -> list[tuple[Any, Any]]:
    """The seeds differ, so that a subject which ignores n_init loses half the time instead of tying."""
    return pairs(trials(subject, values, n_init=1), trials(subject, values, offset=1, n_init=6))


def uniform_trials(draw: Draw, m: int, d: int) -> Values:
    """Unclustered datasets: many local optima, and many steps to reach one."""
    return {"X": draw.rng.uniform(0, 100, size=(draw.trials, m, d)).round(1), "seed": draw.seed()}


def first_step(arguments: Values) -> Values | None:
    """The first step of a call that was given its start."""
    return arguments | {"max_iter": 1} if "init" in arguments else None


def consecutive(subject: Subject, values: Values) -> tuple[Any, Any]:
    """The same call, capped at t steps and at t + 1."""
    return subject(values), subject(values, max_iter=values["max_iter"] + 1)


def steps_within_cap(fit: Observation, fewest: int = 1) -> Findings:
    """n_iter counts steps, give or take the one that noticed convergence."""
    yield exactly("n_iter", fit.n_iter, fit.highest_n_iter, fit.n_iter <= fit.highest_n_iter, "<=")
    yield exactly("n_iter", fit.n_iter, fewest, fit.n_iter >= fewest and fit.n_iter % 1 == 0, ">=")


# Laws that hold in most trials. Correct code with a plain random start does find local optima.
#
# Each such law states the rate at which correct code may miss. It fails on a count of misses that has a
# probability under FALSE_ALARM at that rate, and its trials end as soon as that count is out of reach.

Missed = Callable[[Any, Any], bool]  # of a trial's observation, and what was planted in its data


class Trials(NamedTuple):
    planned: int
    rate: float
    hits: int
    misses: int
    refusals: int  # which are among the misses
    examples: list[Any]  # the observations of the first few misses
    undecided: str = ""  # why the last trial that decided nothing did not
    needs_small_units: bool = False  # most misses are refusals, which end once the spread is 1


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
    needs: Sequence[Need] = (),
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
            undecided, refused = "", list[tuple[Array, int]]()
            calls = _trial_calls(values)
            for index, (trial, seed) in enumerate(calls):
                subject.expect(calls[index:][: len(datasets) - allowed - hits])  # it cannot end sooner
                planted = values["planted"][index] if "planted" in values else None
                try:
                    fit = call(subject, values, X=trial["X"], seed=seed, entropy=seed)
                except Refused:
                    misses, refusals = misses + refusal_misses, refusals + refusal_misses
                    refused.append((trial["X"], seed))
                    continue
                try:
                    miss = bool(missed(fit, planted))
                except UNDECIDABLE as reason:
                    undecided = str(reason)
                    continue
                hits, misses = hits + (not miss), misses + miss
                examples += [fit] * (miss and len(examples) < 5)
                if hits >= len(datasets) - allowed:
                    break
            scale = 2 * refusals > misses > allowed and holds_in_small_units(subject, values, refused[:9])
            return Trials(len(datasets), rate(values), hits, misses, refusals, examples, undecided, scale)

        def holds_in_small_units(subject: Subject, values: Values, refused: list[tuple[Array, int]]) -> bool:
            """Components that start at a width of 1 reach no row of wide data, which is an edge case."""
            answers = 0
            for X, seed in (trial for trial in refused if np.ptp(trial[0]) > REACH):
                with suppress(Refused):
                    call(subject, values, X=X / X.std(), seed=seed, entropy=seed)
                    answers += 1
            return 2 * answers > len(refused)

        def check(trials: Trials) -> Findings:
            planned, miss_rate, hits, misses, refusals, _, undecided, edge = trials
            allowed = allowed_misses(planned, miss_rate)
            if allowed < planned and (misses > allowed or hits >= planned - allowed):
                ratio = np.inf if misses > allowed else 0.0
                name = "trials that raised an exception" if 2 * refusals > misses else what
                yield Evidence(
                    f"{name}, of {planned}", misses, allowed, ratio, ratio, "<=", yes_or_no=True, edge=edge
                )
            elif undecided:
                raise Undecided(undecided)

        check.__doc__ = missed.__doc__
        vars(check)["premises"] = getattr(missed, "premises", ())
        name = law_id.partition(".")[2]
        experiment = Experiment(name, cases, perform, planted=True, repeated=True, settings=tuple(settings))
        experiment = replace(experiment, if_approximate=tuple(if_approximate))
        return Law(law_id, experiment, check, needs)

    return declare
