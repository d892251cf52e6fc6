"""What the probes for conventions share. A probe asks how a subject works, and judges nothing."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import (
    Misbehaved,
    Undecided,
)
from unsupcheck.properties.fields import Clusters, Numbers
from unsupcheck.properties.fit import Observation
from unsupcheck.properties.law import Subject

T = TypeVar("T")


def sample(m: int, d: int, seed: int = 0) -> Array:
    """Ordinary data that never changes: RandomState's stream is frozen."""
    rng = np.random.RandomState(seed)
    return rng.laplace(size=(m, d)) @ (np.eye(d) + rng.uniform(0, 0.6, size=(d, d))) + 1


def attempt(subject: Subject, values: Values, **changes: Any) -> Any:
    """The observation, or None: a probe leaves it to the laws to judge a call that goes wrong."""
    try:
        return subject(values, **changes)
    except (Misbehaved, Undecided):
        return None


def close(fit: Observation, got: Any, expected: Any) -> bool:
    """Equal within 10,000 roundings: probes use data of unit scale."""
    if np.shape(got) != np.shape(expected):
        return False
    return bool(
        np.abs(got - expected).max()
        <= max(min(1e4 * fit.eps, 1e-4), 4 * fit.spacing) * max(np.abs(expected).max(), 1)
    )


def nearest(got: float, candidates: Mapping[T, float], within: float = 0.005) -> T:
    """The convention that explains the value, else the first: then the laws will say what is wrong."""
    best = min(candidates, key=lambda name: abs(got - candidates[name]))
    return best if abs(got - candidates[best]) <= within * abs(got) else next(iter(candidates))


def timing(
    fits: Iterable[Observation], is_final: Callable[[Any], bool], is_previous: Callable[[Any], bool]
) -> str:
    """Whether an output of fits that stopped at their cap belongs to the final parameters or the previous."""
    stopped = list(fits)
    return "previous" if not all(map(is_final, stopped)) and all(map(is_previous, stopped)) else "final"


def step_count(after_one_step: Iterable[Observation]) -> Values:
    """Some loops count the step at which they notice the cap."""
    counts = {int(fit.n_iter) for fit in after_one_step if "n_iter" in fit}
    return {"n_iter_extra": int(2 in counts)} if counts else {}


def single_precision(fields: Mapping[str, Numbers], replies: list[Values]) -> bool:
    """Some output has the dtype float32, or only values that fit it exactly and are not just round."""
    for name, field in fields.items():
        outputs = [
            part for reply in replies if name in reply and (part := field.measured(reply[name])) is not None
        ]
        if outputs:
            values = np.concatenate([output.flat[:: 1 + output.size // 10_000] for output in outputs])
            unround = (np.frexp(values)[0] * 2**14 % 1).any()
            if outputs[0].dtype == np.float32 or (unround and (values.astype(np.float32) == values).all()):
                return True
    return False


def half_precision(fields: Mapping[str, Numbers], replies: list[Values]) -> str | None:
    """The same for the narrower types, whose values need all their bits too often for that to be chance."""
    for name, field in fields.items():
        parts = [p for reply in replies if name in reply and (p := field.measured(reply[name])) is not None]
        if parts and parts[0].dtype == np.float16:
            return "float16"
        values = np.unique(np.concatenate([part.ravel() for part in parts])) if parts else np.zeros(0)
        fractions = np.frexp(values.astype(float))[0]
        for dtype, bits in (("bfloat16", 8), ("float16", 11)):
            if (
                len(values) >= 3
                and not (fractions * 2**bits % 1).any()
                and (fractions * 2 ** (bits - 3) % 1).any()
            ):
                return dtype
    return None


def all_labels(fields: Mapping[str, Numbers], replies: list[Values]) -> Array | None:
    """Every label among the outputs, from which the first label can be told."""
    found = [
        v.ravel() for reply in replies for name, v in reply.items() if isinstance(fields[name], Clusters)
    ]
    return np.concatenate(found) if found else None


def repeatable(subject: Subject, *, slow: bool) -> bool:
    """Whether a seed gives the same first step twice, on data where another start would show."""
    if "max_iter" not in subject.traits:
        return False
    d, k = (5, 2) if slow else (2, 4)
    calls = [{"X": sample(50, 5, seed)[:, :d], "k": k, "seed": 1, "max_iter": 1} for seed in range(4)]
    pairs = [(attempt(subject, values), attempt(subject, values)) for values in calls]
    same = [all(close(a, b.outputs.get(n), v) for n, v in a.outputs.items()) for a, b in pairs if a and b]
    return bool(same) and all(same)


def may_vary(subject: Subject) -> bool:
    """Whether the same case can go right on one call and wrong on the next."""
    return "seed" in subject.form.inputs and "repeatable" not in subject.traits
