"""Experiments and laws that read the same for several functions."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import Findings, compare, exactly, rarely
from unsupcheck.properties.law import Experiment, Subject, law
from unsupcheck.properties.run import Refused, Run

UNCAPPED = 300
TINY_TOL = 1e-12
# For a control that has no default of its own, where the case does not care.
SOLVER_DEFAULTS: dict[str, Callable[[Values], Any]] = {
    "max_iter": lambda values: UNCAPPED,
    "tol": lambda values: 1e-6,
    "seed": lambda values: 1,
    "n_init": lambda values: 1,
    "X_new": lambda values: values["X"][:2].astype(float),
}


def sometimes(draw: Draw, **options: tuple[float, Any]) -> Values:
    """Each value with its probability. A control left out tests the subject's own default."""
    return {name: value for name, (probability, value) in options.items() if draw.chance(probability)}


def reflection(d: int) -> Array:
    """An orthogonal map that mixes all the columns."""
    normal = np.arange(1.0, d + 1)
    return np.eye(d) - 2 * np.outer(normal, normal) / (normal @ normal)


def moved(points: Array, X: Array) -> Array:
    """The points after X is turned about its first row, stretched by 1.5 and shifted by its spread."""
    turned = 1.5 * (points - X[0]) @ reflection(X.shape[1])
    return (X[0] + X.std(axis=0) + turned).astype(np.result_type(X, np.float32))


def valid_outputs(run: Run) -> Findings:
    """The call returns, and its outputs are finite, of the right shapes and within their ranges."""
    # `Run.accept` does the checking, since no other law could use a call that fails it.
    yield exactly("outputs returned", len(run.outputs), 1, bool(run.outputs), ">=")


def inputs_untouched(run: Run) -> Findings:
    """The caller's arrays are as they were before the call."""
    yield exactly("overwritten", ", ".join(run.overwritten) or "nothing", "nothing", not run.overwritten)


def well_behaved(function: str, fit: Experiment) -> None:
    law(f"{function}.valid-outputs", on=fit)(valid_outputs)
    law(f"{function}.inputs-untouched", on=fit)(inputs_untouched)


def _twice(subject: Subject, values: Values) -> tuple[Run, Run]:
    first = subject(values)
    if values["between"]:
        subject(values, X=values["X"][::-1] * 2)
    return first, subject(values, entropy=1)


def seed_honored(runs: tuple[Run, Run]) -> Findings:
    """The same seed gives the same result, whatever the global generators hold and whatever ran between."""
    first, second = runs
    for name, value in first.outputs.items():
        again = getattr(second, name)
        if np.shape(again) != np.shape(value):
            yield exactly(f"rows of {name}", len(again), len(value))
        else:
            # Threads may sum in another order, and a few steps can amplify that to half the digits.
            rounding = first.eps * (first.m + first.d) * np.abs(value).max()
            yield compare(f"{name} again", again, value, rounding, np.sqrt(first.eps) * np.abs(value).max())


def seeded(function: str, cases: Callable[[Draw], Values]) -> None:
    def with_seed(draw: Draw) -> Values:
        return cases(draw) | {"seed": draw.seed(), "between": draw.chance(0.3)}

    twice = Experiment("twice", with_seed, _twice, stressed=0)
    law(f"{function}.seed-honored", on=twice, needs="seed own-start")(seed_honored)


def trials(subject: Subject, values: Values, offset: int = 0, **changes: Any) -> list[Any]:
    """One run for each dataset stacked in X, with a seed of its own. None marks a refusal."""

    def each() -> Iterator[Run | None]:
        for index, X in enumerate(values["X"]):
            seed = values["seed"] + offset + 2 * index
            try:
                yield subject(values, X=X, seed=seed, entropy=seed, **changes)
            except Refused:
                yield None

    return list(each())


def trials_with_truth(subject: Subject, values: Values) -> list[tuple[Any, Array]]:
    return list(zip(trials(subject, values), values["planted"]))


def pairs(first: list[Any], second: list[Any]) -> list[tuple[Any, Any]]:
    return [(a, b) for a, b in zip(first, second) if a is not None and b is not None]


def _short_and_longer(subject: Subject, values: Values) -> list[tuple[Run, Run]]:
    return pairs(trials(subject, values, max_iter=1), trials(subject, values, max_iter=values["longer"]))


def cap_honored(runs: list[tuple[Run, Run]]) -> Findings:
    """On data that takes many steps, one step and several give different results in at least 40% of
    trials."""
    same = [
        all(np.array_equal(b.outputs.get(name, ()), a.outputs[name]) for name in a.outputs) for a, b in runs
    ]
    yield from rarely("trials where max_iter changed nothing", same, rate=0.6)


def capped(function: str, cases: Callable[[Draw], Values]) -> None:
    experiment = Experiment("capped", cases, _short_and_longer, planted=True, repeated=True, fewest_trials=50)
    law(f"{function}.cap-honored", on=experiment, needs="max_iter own-start repeatable exact")(cap_honored)


def one_start_and_six(subject: Subject, values: Values) -> list[tuple[Any, Any]]:
    """The seeds differ, so that a subject which ignores n_init loses half the time instead of tying."""
    return pairs(trials(subject, values, n_init=1), trials(subject, values, offset=1, n_init=6))


def uniform_trials(draw: Draw, m: int, d: int) -> Values:
    """Unclustered datasets: many local optima, and many steps to reach one."""
    return {"X": draw.rng.uniform(0, 100, size=(draw.trials, m, d)).round(1), "seed": draw.seed()}


def two_far_groups(draw: Draw, m: int, d: int) -> Values:
    """Two equal groups, 20 of their deviations apart on a diagonal, at scales from 1 to 100."""
    planted = draw.rng.permuted(np.tile(np.arange(m) % 2, (draw.trials, 1)), axis=1)
    X = draw.rng.normal(size=(draw.trials, m, d)) + 20 * planted[:, :, None] / np.sqrt(d) + 5
    scales = 10.0 ** draw.rng.integers(3, size=(draw.trials, 1, 1))
    return {"X": (X * scales).round(2), "k": 2, "planted": planted, "seed": draw.seed()}


def consecutive(subject: Subject, values: Values) -> tuple[Any, Any]:
    """The same call, capped at t steps and at t + 1."""
    return subject(values), subject(values, max_iter=values["max_iter"] + 1)


def steps_within_cap(run: Run) -> Findings:
    """n_iter counts steps, give or take the one that noticed convergence."""
    cap = run.arguments.get("max_iter", np.inf)
    yield exactly("n_iter", run.n_iter, cap + 1, run.n_iter <= cap + 1, "<=")
    yield exactly("n_iter", run.n_iter, 0, run.n_iter >= 0 and run.n_iter % 1 == 0, ">=")
