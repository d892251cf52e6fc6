"""Experiments and laws that read the same for several functions."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import Findings, Refused, compare, exactly, rarely
from unsupcheck.properties.fields import Motion
from unsupcheck.properties.law import Experiment, Law, Subject
from unsupcheck.properties.observation import Observation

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
    yield exactly("overwritten", ", ".join(fit.overwritten) or "nothing", "nothing", not fit.overwritten)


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


def seed_honored(fits: tuple[Observation, Observation]) -> Findings:
    """The same seed gives the same result, whatever the global generators hold and whatever ran between."""
    first, second = fits
    for name, value in first.outputs.items():
        again = getattr(second, name)
        if np.shape(again) != np.shape(value):
            yield exactly(f"rows of {name}", len(again), len(value))
        else:
            # Threads may sum in another order, and a few steps can amplify that to half the digits.
            rounding = first.eps * (first.terms + first.d) * np.abs(value).max()
            yield compare(
                f"{name} again", again, value, rounding, np.sqrt(first.spacing) * np.abs(value).max()
            )


def seeded(function: str, cases: Callable[[Draw], Values]) -> Law:
    def with_seed(draw: Draw) -> Values:
        return cases(draw) | {"seed": draw.seed(), "between": draw.chance(0.3)}

    twice = Experiment("twice", with_seed, _twice, stressed=0)
    return Law(
        f"{function}.seed-honored", twice, seed_honored, "seed own-start", stands_alone=True, on_values=False
    )


def trials(subject: Subject, values: Values, offset: int = 0, **changes: Any) -> list[Any]:
    """One fit for each dataset stacked in X, with a seed of its own. None marks a refusal."""

    def each() -> Iterator[Observation | None]:
        for index, X in enumerate(values["X"]):
            seed = values["seed"] + offset + 2 * index
            try:
                yield subject(values, X=X, seed=seed, entropy=seed, **changes)
            except Refused:
                yield None

    return list(each())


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
    return Law(f"{function}.cap-honored", experiment, cap_honored, "max_iter own-start repeatable exact")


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
