"""What a law returns: expected, got, and their distance in units of rounding error."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from scipy.special import bdtrc

from unsupcheck.properties.run import UNDECIDABLE

T = TypeVar("T")
LIMIT = 30.0  # the runner's limit on a ratio; laws use it only to tell what rounding could have done
FALSE_ALARM = 1e-9  # of one statistical case
_ROW_WISE = (
    *("labels", "responsibilities", "sum of the responsibilities", "silhouette", "silhouette in range"),
    *("scores", "Z Z^T s / m", "sources", "sources @ mixing.T"),
)


@dataclass(frozen=True)
class Evidence:
    what: str
    got: Any
    expected: Any
    ratios: Any  # one for each value compared
    ratio: float  # the largest; NaN decides nothing
    relation: str = "="  # how `got` should stand to `expected`
    exact: bool = False  # it holds or not: the ratio is 0 or infinite
    trials: int = 1
    excess: Any = 0.0  # the errors in the values' own units

    def of_rows(self, m: int) -> bool:
        """Whether it holds one entry for each of the data's m rows."""
        return self.what.removesuffix(" after the change") in _ROW_WISE and np.shape(self.ratios)[:1] == (m,)


Findings = Iterator[Evidence]  # a law that yields nothing leaves its case undecided


def _measured(what: str, got: Any, expected: Any, excess: Any, unit: Any, relation: str) -> Evidence:
    ratios = np.maximum(excess, 0) / (unit + 1e-300)
    return Evidence(what, got, expected, ratios, float(ratios.max()), relation, excess=excess)


def compare(what: str, got: Any, expected: Any, unit: Any, slack: Any = 0.0) -> Evidence:
    """`unit` is the rounding error. `slack` is what else may differ, as a stopping tolerance allows."""
    return _measured(what, got, expected, np.abs(got - expected) - slack, unit, "=")


def at_most(what: str, got: Any, bound: Any, unit: Any, slack: Any = 0.0) -> Evidence:
    return _measured(what, got, bound, got - bound - slack, unit, "<=")


def at_least(what: str, got: Any, bound: Any, unit: Any, slack: Any = 0.0) -> Evidence:
    return _measured(what, got, bound, bound - got - slack, unit, ">=")


def choice(what: str, got: Any, best: Any, regret: Any, unit: Any) -> Evidence:
    """Labels, judged by how much worse each is than the best, so that any tie-break passes."""
    return _measured(what, got, np.where(regret > LIMIT * unit, best, got), regret, unit, "=")


def exactly(what: str, got: Any, expected: Any, holds: Any = None, relation: str = "=") -> Evidence:
    ratios = np.where(np.equal(got, expected) if holds is None else holds, 0.0, np.inf)
    return Evidence(what, got, expected, ratios, float(ratios.max()), relation, exact=True)


def rarely(what: str, misses: list[bool], rate: float) -> Findings:
    """Misses that correct code makes at no more than `rate`. Too few trials to tell decide nothing."""
    trials = len(misses)
    allowed = int((bdtrc(np.arange(trials + 1), trials, rate) > FALSE_ALARM).sum())
    if allowed < trials:
        ratio = 0.0 if sum(misses) <= allowed else np.inf
        yield Evidence(f"{what}, of {trials}", sum(misses), allowed, ratio, ratio, "<=", True, trials)


def worst(findings: Iterable[Evidence]) -> float:
    return max((evidence.ratio for evidence in findings), default=0.0)


def either(*readings: Iterable[Evidence]) -> Findings:
    """The first reading that holds. If none does, the one that breaks least."""
    tried = []
    for reading in readings:
        tried.append(list(reading))
        if worst(tried[-1]) <= LIMIT:
            return iter(tried[-1])
    return iter(min(tried, key=worst, default=[]))


def first_seen(labels: Any) -> Any:
    """Labels renamed in order of appearance, so that equal partitions are equal arrays."""
    _, first, renumbered = np.unique(labels, return_index=True, return_inverse=True)
    return first.argsort().argsort()[renumbered]


def decided(misses: Callable[[T], bool], trials: Iterable[T]) -> list[bool]:
    """Whether each trial misses, without those that decide nothing."""
    verdicts = []
    for trial in trials:
        with suppress(*UNDECIDABLE):
            verdicts.append(misses(trial))
    return verdicts
