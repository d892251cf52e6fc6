"""What a function declares for audits, where there is one recorded result and no way to call again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Labels
from unsupcheck.properties.fit import Observation

CAP = "max_iter"


class Sample(NamedTuple):
    """The part of a result that is judged in place of the whole."""

    arguments: Values
    outputs: Values
    size: int
    note: str  # what the sample does and does not show
    rows: Labels | None = None  # the table's row for each of its own, if they differ
    observation: type[Observation] | None = None  # in place of the function's


class Timing(NamedTuple):
    """How to tell from one result that some outputs are a step behind the parameters."""

    convention: str
    law: str  # they break this law when read as final, and not when read as previous
    plausible: Callable[[Any], bool] = lambda fit: True  # and one step could account for it


class Unsaid(NamedTuple):
    """An argument that the user may have left out."""

    argument: str
    laws: tuple[str, ...]  # the first is then broken, and the others may be
    condition: str  # under which it should have been given


@dataclass(frozen=True)
class Auditing:
    implied: Callable[[Values, Values], Values] = lambda arguments, outputs: {}  # arguments that go unsaid
    probes: Sequence[Callable[[Any], Values]] = ()  # for conventions that otherwise take more calls
    parameters: tuple[str, ...] = ()  # the outputs that timings are relative to
    timings: Sequence[Timing] = ()
    too_large: Callable[[Values], str | None] = lambda arguments: None  # the limit that is passed
    most_rows: int | None = None  # past which only a sample can be judged
    sample: Callable[[Any, int, np.random.Generator], Sample] | None = None
    most_k: Callable[[int, int], int] | None = None  # where libraries allow more than cases ask for
    may_be_undefined: bool = True  # NaN is no failure where the mathematics has no answer
    advice: Sequence[Unsaid] = ()
    on_convergence: tuple[str, ...] = ()  # laws that a job which stopped at its cap may break
    known_by: str = ""  # the output that tells it from other functions whose fields a result also fits
    unjudged: str = ""  # what a reader would take a pass to cover, and it does not
    methods: Sequence[tuple[str, str, Any]] = ()  # what the job may be by design, and what to declare for it


def stopped_at_cap(arguments: Values, outputs: Values) -> bool:
    """A job that names no max_iter is taken to have converged."""
    if "converged" in outputs:
        return not outputs["converged"].all()
    cap = arguments.get(CAP)
    return cap is not None and bool(np.all(outputs.get("n_iter", cap) >= cap - 1))


def recorded_controls(arguments: Values, outputs: Values) -> frozenset[str]:
    """To the laws, a job that converged is a subject without a cap."""
    return frozenset(arguments.keys() - {CAP} | ({CAP} if stopped_at_cap(arguments, outputs) else set()))
