"""What a law returns: expected, got, and their distance in units of rounding error."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar

import numpy as np
from scipy.special import bdtrc

from unsupcheck.oracle._inputs import InvalidInput
from unsupcheck.properties.quantity import Allowance, Quantity, quantity

T = TypeVar("T")
LIMIT = 30.0  # the engine's limit on a ratio; laws use it only to tell what rounding could have done
FALSE_ALARM = 1e-9  # of one statistical case
NO_ANSWER = "it returned None"


class Undecided(Exception):
    """The case decides nothing."""


class Refused(Undecided):
    """The subject raised an exception where the contract allows one."""

    how = "returned NaN"


class WrongType(Refused):
    """It raised on integer or float32 input, which it need not take."""


class Declined(Undecided):
    """The subject raised NotImplementedError."""


# A singular covariance, or a formula with no value, decides nothing either.
UNDECIDABLE = (Undecided, InvalidInput, np.linalg.LinAlgError)


class Misbehaved(Exception):
    """A call gave no valid outputs."""

    def __init__(self, kind: str, message: str, *, detail: str = "", slip: str = "") -> None:
        super().__init__(message)
        self.kind = kind  # invalid, raised, crashed, hung or exhausted
        self.detail = detail  # the traceback and the end of stderr
        self.slip = slip  # how to mend the adapter, where the shape gives it away
        self.call: Any = None  # that one call, as a case of its own
        self.fit: Any = None  # its observation, with whatever outputs there were
        self.unlucky = False  # its start emptied a cluster, which makes it an edge case on any data

    @property
    def how(self) -> str:
        if self.kind == "raised":
            return f"raised {str(self).partition(':')[0]}"
        return {"invalid": "returned NaN" if "NaN" in str(self) else "returned invalid outputs"}.get(
            self.kind, self.kind
        )


@dataclass(frozen=True)
class Evidence:
    what: str
    got: Any
    expected: Any
    ratios: Any  # one for each value compared
    ratio: float  # the largest; NaN if no value could be compared
    relation: str = "="  # how `got` should stand to `expected`
    yes_or_no: bool = False  # it holds or not: the ratio is 0 or infinite
    trials: int = 1
    excess: Any = 0.0  # the errors in the values' own units
    cannot_fail: str = ""  # why not, if so. That it holds then decides nothing
    warning: str = ""  # of something that correct code may do, and that the user would still want to know
    sizes: Any = None  # each entry's own, where they differ in scale
    edge: bool = False  # that it breaks is an edge case, whatever the data
    script: Sequence[str] = ()  # the calls that led to it, as Python, if they were a sequence

    @property
    def far_off(self) -> Any:
        """Which entries are off by over a tenth of their own size, however small beside the others."""
        return self.sizes is not None and self.excess > 0.1 * self.sizes

    @property
    def quantity(self) -> str:
        """What was compared, under the name that the function's declaration knows it by."""
        return self.what.removesuffix(" after the change").partition(", of ")[0]


Findings = Iterator[Evidence]  # a law that yields nothing leaves its case undecided


def _measured(
    what: str,
    got: Quantity,
    expected: Quantity,
    excess: Any,
    unit: Any,
    relation: str,
    allow: Allowance | None,
) -> Evidence:
    unit, sizes = unit + got.error + expected.error, got.size if expected.size is None else expected.size
    ratios = np.asarray(np.maximum(excess, 0) / (unit + 1e-300))[()]
    if not ratios.size:
        return Evidence(what, got.value, expected.value, ratios, np.nan, relation)
    if (ratio := float(ratios.max())) != ratio and not np.isnan(ratios).all():
        ratios = np.where(np.isnan(ratios), 0, ratios)  # an entry that decides nothing hides no other
        ratio = float(ratios.max())
    why = _why_it_cannot_fail(expected.value, unit, sizes, allow) if ratio <= LIMIT else ""
    return Evidence(
        what, got.value, expected.value, ratios, ratio, relation, excess=excess, cannot_fail=why, sizes=sizes
    )


def _why_it_cannot_fail(expected: Any, unit: Any, sizes: Any, allow: Allowance | None) -> str:
    """It can where some entry has a finite unit, and an allowance that is smaller than the quantity."""
    if not np.isfinite(unit).any():
        return "rounding could give any value"
    if allow is None or not np.any(amount := np.minimum(allow.under, allow.over)):
        return ""
    if sizes is None:  # where 0 is expected, the value says nothing of its scale
        sizes = np.abs(expected) if np.any(expected) else np.inf
    return "" if np.any(amount < sizes) else f"the allowance for {allow.name} is as large as the value itself"


def _named(allow: Any) -> Allowance | None:
    """A user's law may give a plain amount."""
    return allow if allow is None or isinstance(allow, Allowance) else Allowance("this law", allow, allow)


def compare(what: str, got: Any, expected: Any, unit: Any = 0.0, allow: Any = None) -> Evidence:
    """Equal within the errors that the two quantities carry. For plain numbers, `unit` is that error.

    `allow` is what else may differ. An allowance that is as large as the quantity decides nothing.
    """
    got, expected, allow = quantity(got), quantity(expected), _named(allow)
    if allow is None:
        return _measured(what, got, expected, np.abs(got.value - expected.value), unit, "=", allow)
    above = got.value - expected.value
    excess = np.maximum(above - allow.over, -above - allow.under)
    relation = "<=" if np.isinf(allow.under).all() else ">=" if np.isinf(allow.over).all() else "="
    return _measured(what, got, expected, excess, unit, relation, allow)


def at_most(what: str, got: Any, bound: Any, unit: Any = 0.0, allow: Any = None) -> Evidence:
    got, bound, allow = quantity(got), quantity(bound), _named(allow)
    excess = got.value - bound.value - (allow.over if allow else 0)
    return _measured(what, got, bound, excess, unit, "<=", allow)


def at_least(what: str, got: Any, bound: Any, unit: Any = 0.0, allow: Any = None) -> Evidence:
    got, bound, allow = quantity(got), quantity(bound), _named(allow)
    excess = bound.value - got.value - (allow.under if allow else 0)
    return _measured(what, got, bound, excess, unit, ">=", allow)


def choice(what: str, got: Any, best: Any, regret: Quantity, allow: Allowance | None = None) -> Evidence:
    """Labels, judged by how much worse each is than the best, so that any tie-break passes.

    The size of the `regret` is that of the worst label.
    """
    excess, size = regret.value - (allow.over if allow else 0), np.inf if regret.size is None else regret.size
    expected = Quantity(np.where(excess > LIMIT * regret.error, best, got), regret.error, size)
    return replace(_measured(what, Quantity(got), expected, excess, 0.0, "=", allow), sizes=None)


def exactly(what: str, got: Any, expected: Any, holds: Any = None, relation: str = "=") -> Evidence:
    ratios = np.where(np.equal(got, expected) if holds is None else holds, 0.0, np.inf)
    return Evidence(what, got, expected, ratios, float(ratios.max(initial=0)), relation, yes_or_no=True)


@cache
def allowed_misses(trials: int, rate: float) -> int:
    """Correct code that misses at this rate makes more with a probability under FALSE_ALARM."""
    return int((bdtrc(np.arange(trials + 1), trials, rate) > FALSE_ALARM).sum())


def rarely(what: str, misses: list[bool], rate: float) -> Findings:
    """Misses that correct code makes at no more than `rate`. Too few trials to tell decide nothing."""
    trials, allowed = len(misses), allowed_misses(len(misses), rate)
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
