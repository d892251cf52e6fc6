"""The large cases: which of them a subject is fast enough for, and whether a timeout was only slowness."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from unsupcheck._engine.judging import observe
from unsupcheck._engine.live import LiveSubject, TooLarge
from unsupcheck.fixtures.case import SMALL, Case
from unsupcheck.fixtures.sizes import Size
from unsupcheck.properties.evidence import Misbehaved
from unsupcheck.properties.law import Experiment

_NOTICEABLE = 0.02  # seconds. A shorter call is mostly overhead, and says little of how the time grows
_STEEPEST = 3  # no correct code is worse than cubic in a size
_NEXT_DOOR = 1.5  # times a size: even cubic code then takes under four times as long
_JUMP = 500  # times as long. That leaves a factor of 100 for a fit that happens to take more steps


@dataclass
class Pace:
    """How long the subject took on each size so far."""

    power: int  # of the rows, by which its time grows at the least
    seconds: dict[tuple[int, int, int], float] = field(default_factory=dict)

    def note(self, size: Size, seconds: float) -> None:
        self.seconds[_lengths(size)] = seconds

    def expected(self, size: Size) -> float:
        """The least that any size so far predicts, unless a smaller one already took longer."""
        m, d, k = lengths = _lengths(size)
        timed = self.seconds.items()
        smaller = [seconds for other, seconds in timed if all(a <= b for a, b in zip(other, lengths))]
        predictions = [
            seconds * max(1, m / rows) ** self._power() * max(1, d / columns) * max(1, k / clusters)
            for (rows, columns, clusters), seconds in timed
        ]
        return max([min(predictions, default=0.0), *smaller])

    def _power(self) -> float:
        """As measured on the two tallest narrow cases, where they took long enough to tell."""
        narrow = sorted((m, seconds) for (m, d, k), seconds in self.seconds.items() if d <= 8 and k <= 8)
        if len(narrow) < 2 or narrow[-1][1] < _NOTICEABLE or narrow[-1][0] < _NEXT_DOOR * narrow[-2][0]:
            return self.power
        (low, short), (high, long) = narrow[-2:]
        return min(max(math.log(long / max(short, 1e-6), high / low), self.power), _STEEPEST)


def _lengths(size: Size) -> tuple[int, int, int]:
    return size.rows, size.columns, size.k or 4


def jump(subject: LiveSubject, experiment: Experiment, case: Case) -> tuple[Case, Misbehaved] | None:
    """A part of this case that never ends or runs out of memory, where a little less takes milliseconds.

    Slow code slows down gradually, so it has no such part.
    """
    connection, (m, d, k) = subject.connection, subject.form.shape(case.values)
    quick = connection.timeout / _JUMP

    def attempt(part: Case, timeout: float) -> tuple[Any, float]:
        before = connection.seconds
        return observe(replace(subject, timeout=timeout), experiment, part), connection.seconds - before

    def along(size: str, length: int, most: int) -> tuple[Case, Misbehaved] | None:
        was_quick = False
        while True:
            part = case.having(subject.form.keeping(case.values, size, np.arange(min(length, most))))
            observed, seconds = attempt(part, 50 * quick)
            if isinstance(observed, TooLarge) and was_quick:
                observed = attempt(part, connection.timeout)[
                    0
                ]  # once more, with all the time that it may take
                return (part, observed.problem) if isinstance(observed, TooLarge) else None
            if isinstance(observed, TooLarge) or seconds > quick or length >= most:
                return None
            was_quick, length = not isinstance(observed, Exception), math.ceil(length * _NEXT_DOOR)

    sizes = [("m", max(SMALL, k), m), ("d", k + 1, d), ("k", 2, subject.form.length(case.values, "k"))]
    return next(filter(None, (along(*size) for size in sizes if size[1] < size[2])), None)
