"""The cases that an experiment meets: fixed, generated, extreme, and ever larger ones."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, cycle, islice
from typing import Any, NamedTuple

import numpy as np

from unsupcheck._run.judge import observe
from unsupcheck._run.subject import LiveSubject, Probed, TooLarge
from unsupcheck._settings import Options
from unsupcheck.fixtures.case import SMALL, Case
from unsupcheck.fixtures.draw import Choices, Recipe
from unsupcheck.fixtures.extremes import REACH, SIZES, Size, Stress, just_past, near_limits, schedule
from unsupcheck.fixtures.families import ORDINARY
from unsupcheck.fixtures.fixed import FIXED
from unsupcheck.fixtures.strategies import stream_of_choices
from unsupcheck.properties.evidence import Misbehaved
from unsupcheck.properties.fit import HALF
from unsupcheck.properties.function import Function
from unsupcheck.properties.law import Experiment

MOST_TRIALS = 200  # in one statistical case
MOST_QUADRATIC_ROWS = 5000
_MOST_ROWS_OTHERWISE = 1500  # where all their distances may be sent, or a sum over them may overflow
_STALLS_FLOAT16 = Size(9001, 2, 1)
MOST_TABLE_ROWS = 50_000
_REDRAWS = 10


class Stressed(NamedTuple):
    """What an extreme case is made from, so that it can be made again under a milder stress."""

    choices: Choices
    stress: Stress


@dataclass(frozen=True)
class Cases:
    """They depend on the seed and the experiment alone, so neither `-j` nor `--only` changes them."""

    probed: Probed
    experiment: Experiment
    options: Options

    @property
    def _function(self) -> Function:
        return self.probed.variant.function

    @property
    def _single_precision(self) -> bool:
        return self.probed.conventions.get("dtype") == "float32"

    @property
    def _half_precision(self) -> bool:
        return self.probed.conventions.get("dtype") in HALF

    @property
    def _settings(self) -> tuple[Any, ...]:
        experiment = self.experiment
        further = () if "exact" in self.probed.traits else experiment.if_approximate
        return experiment.settings + further + experiment.drawn * min(self._effort // 3, MOST_TRIALS)

    @property
    def goal(self) -> int:
        """The decided cases that each law should get."""
        return len(self._settings) or self._effort

    @property
    def _effort(self) -> int:
        return self.options.goal(slow=self._function.slow) * self.experiment.effort

    def made_from(self, choices: Choices, stress: Stress | None = None, setting: Any = None) -> Case:
        trials, table = min(self._effort, MOST_TRIALS), self.options.table
        draw = choices.draw(f"{self._function.name}.{self.experiment.name}")
        case = self._function.case(
            self.experiment, draw, stress=stress, table=table, trials=trials, setting=setting
        )
        case = self.probed.fitted(self.experiment, case)
        return replace(case, stressed=Stressed(choices, stress)) if stress else case

    def fixed(self) -> list[Case]:
        if self.options.generated_only or self.options.table is not None or self._half_precision:
            return []
        name = f"{self._function.name}.{self.experiment.name}"
        cases = [fixed.case for fixed in FIXED if fixed.experiment == name]
        held = [case for case in cases if not (self._single_precision and np.abs(case.X).max() > 1e5)]
        return [self.probed.fitted(self.experiment, case) for case in held]

    def generated(self) -> Iterator[Case]:
        """Enough for a law that decides one case in six."""
        if settings := self._settings:
            drawn = zip(settings, stream_of_choices(self.options.seed))
            return (self.made_from(choices, setting=setting) for setting, choices in drawn)
        most = 1 + 2 * self.goal // MOST_TRIALS if self.experiment.repeated else 6 * self.goal + 12
        return map(self.made_from, islice(stream_of_choices(self.options.seed), most))

    @property
    def _stressed(self) -> bool:
        unstressed = self.experiment.planted or not self.experiment.stressed or self._half_precision
        return not (unstressed or self.probed.variant.swept) and self.options.table is None

    def extreme(self) -> Iterator[Stressed]:
        if not self._stressed:
            return iter(())
        ordinary = (
            chosen for chosen in stream_of_choices(self.options.seed) if chosen.recipe.family in ORDINARY
        )
        stresses = cycle(schedule(float32=self._single_precision))
        return islice(map(Stressed, ordinary, stresses), max(5, round(self.goal * self.experiment.stressed)))

    def near_limits(self) -> Iterator[Case]:
        """One plain call at each magnitude near a limit of float32 or float64."""
        if self._stressed and self.experiment is self._function.single:
            choices = Choices(Recipe("blobs", 20, 2, self.options.seed), size=Size(20, 2, 2))
            past_squares = self._function.past_squares and self.probed.variant.is_usual
            for stress in near_limits(float32=self._single_precision):
                if past_squares or not stress.squares_overflow:
                    yield self.made_from(choices, stress)

    def sizes(self) -> list[Size]:
        """Those of the large cases."""
        if not self.experiment.grows:
            return []
        function, table = self._function, self.options.table
        most = MOST_QUADRATIC_ROWS if function.quadratic else np.inf
        if not self.probed.variant.is_usual or self._half_precision:
            most = _MOST_ROWS_OTHERWISE
        if table is not None:
            heights = {min(rows, len(table), most) for rows in (200, 1000, 5000, MOST_TABLE_ROWS)}
            return [Size(int(rows), table.shape[1], family="blobs") for rows in sorted(heights)]
        # The path for large data is often the one that expands its squares, but a quadratic one is too slow.
        usual = (size for size in SIZES[self.options.profile] if size.rows <= most)
        usual = (size for size in usual if not (size.far and function.quadratic))
        sizes: Iterable[Size] = sorted([*usual, *self._past_constants(most)], key=lambda size: size.rows)
        if self._half_precision:
            sizes = (size for size in sizes if size.columns <= 8 and (size.k or 0) <= 8)
            sizes = chain(sizes, [_STALLS_FLOAT16] * (not function.quadratic))
        return [function.resized(size) for size in sizes]

    def _past_constants(self, most_rows: float) -> list[Size]:
        """Code branches at the numbers that it holds."""
        reach = REACH[self.options.profile]
        found = (size for constant in self.probed.constants for size in just_past(constant, reach))
        sizes = {size[:3]: size for size in found if size.rows <= most_rows}.values()
        # The usual sizes have rows enough for a small block, so those for a large one must not be cut.
        tallest = max(size.rows for size in SIZES[self.options.profile])
        return sorted(sizes, key=lambda size: size.past < tallest)[: reach.cases]

    def of_size(self, size: Size) -> Iterator[Case]:
        """A large case. Another that is no edge case follows, for where the first fails as one."""
        yield self._large(size, 0)
        others = (self._large(size._replace(k=size.k and max(size.k, 2)), n) for n in range(1, _REDRAWS))
        yield from islice((other for other in others if not other.edge), 1)

    def _large(self, size: Size, attempt: int) -> Case:
        seed = self.options.seed * 1_000_003 + size.rows + len(size.family) + attempt
        choices = Choices(Recipe(size.family, size.rows, size.columns, seed), size=size)
        if size.far:
            far = self.made_from(choices, Stress("offset", 1e4 if self._single_precision else 1e9))
            return replace(far, stressed=None)  # too slow to repeat at each milder offset
        return replace(self.made_from(choices), tier="large" if self.options.table is None else "ordinary")


# The large cases: which of them a subject is fast enough for, and whether a timeout was only slowness.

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
        """As measured on the tallest narrow case and a lower one, where they took long enough to tell."""
        narrow = sorted((m, seconds) for (m, d, k), seconds in self.seconds.items() if d <= 8 and k <= 8)
        lower = [(m, seconds) for m, seconds in narrow if _NEXT_DOOR * m <= narrow[-1][0]]
        if not lower or narrow[-1][1] < _NOTICEABLE:
            return self.power
        (low, short), (high, long) = lower[-1], narrow[-1]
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
                observed, _ = attempt(part, connection.timeout)  # with all the time that it may take
                return (part, observed.problem) if isinstance(observed, TooLarge) else None
            if isinstance(observed, TooLarge) or seconds > quick or length >= most:
                return None
            was_quick, length = not isinstance(observed, Exception), math.ceil(length * _NEXT_DOOR)

    sizes = [("m", max(SMALL, k), m), ("d", k + 1, d), ("k", 2, subject.form.length(case.values, "k"))]
    return next(filter(None, (along(*size) for size in sizes if size[1] < size[2])), None)
