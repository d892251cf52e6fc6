"""Two subjects on one case.

Rounding acts as a tiny change of the data would. So a difference counts only if it survives several such
changes, and is larger than what they do to either result. That rules out ties and ill-conditioning too.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from unsupcheck._engine.judging import observe
from unsupcheck._engine.live import LiveSubject, TooLarge
from unsupcheck._model.differences import Difference
from unsupcheck.fixtures.case import Case, Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import LIMIT, UNDECIDABLE, Declined, Misbehaved, Refused, Undecided
from unsupcheck.properties.names import START
from unsupcheck.properties.observation import Observation

_COPIES = 8
_MOST_NUDGE = 0.02  # of the spread: a larger one is other data


class Answer(NamedTuple):
    how: str  # "returned", or what it did instead
    outputs: Values
    fit: Observation | None = None


def answer(subject: LiveSubject, case: Case) -> Answer:
    """Raises `Undecided` where the mathematics leaves the outputs free."""
    observed = observe(subject, subject.function.single, case)
    if isinstance(observed, Observation):
        with np.errstate(all="ignore"):
            return Answer("returned", subject.function.comparing.outputs(observed), observed)
    if isinstance(observed, Declined):
        return Answer("declined", {})
    if isinstance(observed, Misbehaved | Refused):
        return Answer(observed.how, {})
    raise Undecided(str(observed.problem if isinstance(observed, TooLarge) else observed))


def _nudged(points: Array, size: float, rng: np.random.Generator, varying: Array) -> Array:
    """Equal rows stay equal, and a constant column constant."""
    distinct, rows = np.unique(points, axis=0, return_inverse=True)
    moved = points + size * varying * rng.uniform(-1, 1, size=distinct.shape)[rows.ravel()]
    return moved.astype(np.result_type(points, np.float32))


def _gaps(one: Values, other: Values, name: str) -> Array:
    same_shape = np.shape(one[name]) == np.shape(other[name])
    return np.abs(one[name] - other[name]) if same_shape else np.array(np.inf)


@dataclass(frozen=True)
class Pair:
    old: LiveSubject
    new: LiveSubject
    same_starts: bool = True  # the same seed leads both to the same random choices

    def answers(self, case: Case) -> tuple[Answer, Answer]:
        return answer(self.old, case), answer(self.new, case)

    def _rounding(self, case: Case) -> tuple[float, float]:
        """As a share of any value, and as a distance in the data."""
        fits = [subject.on(case).unanswered(case.values) for subject in (self.old, self.new)]
        fit, X = max(fits, key=lambda fit: fit.eps), case.X.astype(float)
        spread = float(X.std(axis=0).max())
        offset = float(np.abs(X).max()) / spread if spread else 0
        share = LIMIT * fit.eps * (fit.terms + fit.d) * (1 + offset ** (2 if fit.raw else 1))
        if share > _MOST_NUDGE * (1 + 4 * fit.half):
            raise Undecided("rounding could explain any difference")
        return share, share * spread

    def _copy(self, case: Case, distance: float, number: int) -> Case:
        rng, varying = np.random.default_rng(number), np.ptp(case.X, axis=0) > 0
        values = self.old.form.with_points(
            case.values, lambda points: _nudged(points, distance, rng, varying)
        )
        if self.same_starts:
            return case.having(values)
        seeds = {"seed": values["seed"] + 1 + number} if "seed" in values else {}
        return replace(case.having(values | seeds), seed=case.seed + 1 + number)

    def comparable(self, case: Case) -> bool:
        return self.same_starts or START in case.values or not self.old.function.comparing.trials

    def difference(self, case: Case) -> Difference | None:
        """Raises `Undecided`."""
        (share, distance), (old, new) = self._rounding(case), self.answers(case)
        if old.how == new.how and not old.outputs:
            return None
        smallest = min(1, distance / share, (distance / share) ** 2)

        def apart(one: Answer, other: Answer, name: str, moved: Array | float = 0) -> bool:
            if not (one.outputs and other.outputs):
                return False
            floor = share * max(np.abs(one.outputs[name]).max(), smallest)
            return bool((_gaps(one.outputs, other.outputs, name) > moved + floor).any())

        names = [name for name in old.outputs if name in new.outputs and apart(old, new, name)]
        if old.how == new.how and not names:
            return None
        copies = self._answers_nearby(case, distance, old, new)
        if old.how != new.how:
            return Difference("exception", "what the call does", old.how, new.how, case)
        for name in names:
            moved = [
                np.max([_gaps(first.outputs, pair[side].outputs, name).max() for pair in copies])
                for side, first in enumerate((old, new))
            ]
            if all(apart(*pair, name, 2 * sum(moved)) for pair in [(old, new), *copies]):
                return Difference("value", name, old.outputs[name], new.outputs[name], case)
        raise Undecided("a tie or rounding could explain the difference")

    def _answers_nearby(
        self, case: Case, distance: float, old: Answer, new: Answer
    ) -> list[tuple[Answer, Answer]]:
        if case.X.dtype.kind == "i":
            as_floats = case.having(case.values | {"X": case.X.astype(float)})
            if self.difference(as_floats) is None:  # it is the dtype, which no nudged copy could keep
                nearby = self._answers_nearby(as_floats, distance, *self.answers(as_floats))
                if not _steady(nearby):
                    raise Undecided("a tie could explain the difference")
                return [(old, new)]
        copies = []
        for number in range(_COPIES):
            copies.append(self.answers(self._copy(case, distance, number)))
            if (copies[-1][0].how, copies[-1][1].how) != (old.how, new.how):
                raise Undecided("a tie or rounding could explain the difference")
        return copies


def _steady(nearby: list[tuple[Answer, Answer]]) -> bool:
    """Whether the old one's result hardly depends on the nudge."""
    first = nearby[0][0].outputs
    return all(
        _gaps(first, old.outputs, name).max() <= 1e-6 * np.abs(first[name]).max()
        for old, _ in nearby
        for name in first
    )


def difference_on(pair: Pair, case: Case) -> Difference | None:
    """None also where the case decides nothing."""
    try:
        return pair.difference(case) if pair.comparable(case) else None
    except UNDECIDABLE:
        return None
