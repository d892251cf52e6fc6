"""What the probes for conventions share."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.law import Subject
from unsupcheck.properties.run import Misbehaved, Run, Undecided

T = TypeVar("T")


def sample(m: int, d: int, seed: int = 0) -> Array:
    """Ordinary data that never changes: RandomState's stream is frozen."""
    rng = np.random.RandomState(seed)
    return rng.laplace(size=(m, d)) @ (np.eye(d) + rng.uniform(0, 0.6, size=(d, d))) + 1


def attempt(subject: Subject, values: Values, **changes: Any) -> Any:
    """The run, or None: a probe leaves it to the laws to judge a call that goes wrong."""
    try:
        return subject(values, **changes)
    except (Misbehaved, Undecided):
        return None


def close(run: Run, got: Any, expected: Any) -> bool:
    """Equal within 10,000 roundings: probes use data of unit scale."""
    if np.shape(got) != np.shape(expected):
        return False
    return bool(np.abs(got - expected).max() <= min(1e4 * run.eps, 1e-4) * max(np.abs(expected).max(), 1))


def nearest(got: float, candidates: Mapping[T, float], within: float = 0.005) -> T:
    """The convention that explains the value, else the first: then the laws will say what is wrong."""
    best = min(candidates, key=lambda name: abs(got - candidates[name]))
    return best if abs(got - candidates[best]) <= within * abs(got) else next(iter(candidates))


def timing(runs: Iterable[Run], is_final: Callable[[Any], bool], is_previous: Callable[[Any], bool]) -> str:
    """Whether an output of runs stopped at their cap belongs to the final parameters or the previous."""
    stopped = list(runs)
    return "previous" if not all(map(is_final, stopped)) and all(map(is_previous, stopped)) else "final"


def likelihood_conventions(run: Any, rough_total: float, stopped: list[Any]) -> Values:
    """Sum or mean, which differ m-fold; and, from runs stopped at their cap, whose likelihood is reported."""
    mean = abs(run.log_likelihood * run.m - rough_total) < abs(run.log_likelihood - rough_total)
    found = {"objective": "mean" if mean else "sum"}

    def total(run: Any) -> float:
        return run.log_likelihood * (run.m if mean else 1)

    def is_final(run: Any) -> bool:
        return close(run, total(run), run.at_end.likelihood)

    def is_previous(run: Any) -> bool:
        if "init" in run:
            return close(run, total(run), run.at_start.likelihood)
        return bool(total(run) < run.at_end.likelihood + 1e-3 * run.m)

    return found | ({"objective_at": timing(stopped, is_final, is_previous)} if stopped else {})
