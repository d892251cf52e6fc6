"""The cases that an experiment meets: fixed, generated, extreme, and ever larger ones."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, cycle, islice
from typing import Any, NamedTuple

import numpy as np

from unsupcheck._engine.subject import Probed
from unsupcheck._model.options import Options
from unsupcheck.fixtures.case import Case
from unsupcheck.fixtures.draw import Choices, Recipe
from unsupcheck.fixtures.families import ORDINARY
from unsupcheck.fixtures.fixed import FIXED
from unsupcheck.fixtures.sizes import SIZES, Size
from unsupcheck.fixtures.strategies import stream_of_choices
from unsupcheck.fixtures.stress import Stress, schedule
from unsupcheck.properties.function import Function
from unsupcheck.properties.law import Experiment
from unsupcheck.properties.observation import HALF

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
        return experiment.settings + (() if "exact" in self.probed.traits else experiment.if_approximate)

    @property
    def goal(self) -> int:
        """The decided cases that each law should get."""
        return len(self._settings) or self._effort

    @property
    def _effort(self) -> int:
        return self.options.goal(slow=self._function.slow) * self.experiment.effort

    def made_from(self, choices: Choices, stress: Stress | None = None, setting: Any = None) -> Case:
        trials, table = min(self._effort, MOST_TRIALS), self.options.table
        case = self._function.case(
            self.experiment, choices, stress=stress, table=table, trials=trials, setting=setting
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

    def extreme(self) -> Iterator[Stressed]:
        unstressed = self.experiment.planted or not self.experiment.stressed or self._half_precision
        if unstressed or self.options.table is not None:
            return iter(())
        ordinary = (
            chosen for chosen in stream_of_choices(self.options.seed) if chosen.recipe.family in ORDINARY
        )
        stresses = cycle(schedule(float32=self._single_precision))
        return islice(map(Stressed, ordinary, stresses), max(5, round(self.goal * self.experiment.stressed)))

    def sizes(self) -> list[Size]:
        """Those of the large cases."""
        if not self.experiment.grows:
            return []
        function, table = self._function, self.options.table
        most = MOST_QUADRATIC_ROWS if function.quadratic else np.inf
        if self.probed.variant.option or self._half_precision:
            most = _MOST_ROWS_OTHERWISE
        if table is not None:
            heights = {min(rows, len(table), most) for rows in (200, 1000, 5000, MOST_TABLE_ROWS)}
            return [Size(int(rows), table.shape[1], family="blobs") for rows in sorted(heights)]
        # The path for large data is often the one that expands its squares, but a quadratic one is too slow.
        usual = (size for size in SIZES[self.options.profile] if size.rows <= most)
        sizes: Iterator[Size] = (size for size in usual if not (size.far and function.quadratic))
        if self._half_precision:
            sizes = (size for size in sizes if size.columns <= 8 and (size.k or 0) <= 8)
            sizes = chain(sizes, [_STALLS_FLOAT16] * (not function.quadratic))
        return [function.resized(size) for size in sizes]

    def of_size(self, size: Size) -> Iterator[Case]:
        """A large case. If it is an edge case, an ordinary one of that size follows."""
        yield (case := self._large(size, 0))
        others = (self._large(size._replace(k=size.k and max(size.k, 2)), n) for n in range(1, _REDRAWS))
        yield from islice((other for other in others if not other.edge), int(case.edge))

    def _large(self, size: Size, attempt: int) -> Case:
        seed = self.options.seed * 1_000_003 + size.rows + len(size.family) + attempt
        choices = Choices(Recipe(size.family, size.rows, size.columns, seed), size=size)
        if size.far:
            far = self.made_from(choices, Stress("offset", 1e4 if self._single_precision else 1e9))
            return replace(far, stressed=None)  # too slow to repeat at each milder offset
        return replace(self.made_from(choices), tier="large" if self.options.table is None else "ordinary")
