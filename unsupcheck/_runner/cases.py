"""The cases that an experiment meets: fixed, generated, extreme, and the ladder of sizes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, cycle, islice
from zlib import crc32

import numpy as np

from unsupcheck._options import PROFILES, Options
from unsupcheck._runner.calling import Caller
from unsupcheck.fixtures import strategies
from unsupcheck.fixtures.case import SMALL, Case, Values, mapped, near_origin
from unsupcheck.fixtures.draw import Draw, Recipe
from unsupcheck.fixtures.families import ORDINARY
from unsupcheck.fixtures.fixed import FIXED
from unsupcheck.fixtures.stress import Stress, schedule
from unsupcheck.properties.law import Experiment

MOST_TRIALS = 200  # in one statistical case
MOST_QUADRATIC_ROWS = 5000
MOST_TABLE_ROWS = 50_000
_POINTS = ("X", "X_new", "init")


@dataclass(frozen=True)
class Supply:
    """Each case has its own generator, seeded by the run, the experiment and the case's place."""

    caller: Caller
    experiment: Experiment
    options: Options

    @property
    def goal(self) -> int:
        return self.options.goal(slow=self.caller.variant.function.slow) * self.experiment.effort

    @property
    def _name(self) -> str:
        return f"{self.caller.variant.function.name}.{self.experiment.name}"

    def _draw(self, recipe: Recipe, place: int, stress: Stress | None = None) -> Draw:
        rng = np.random.default_rng([self.options.seed, crc32(self._name.encode()), place, recipe.seed])
        table = None if self.experiment.planted else self.options.table
        trials = min(max(self.goal, self.experiment.fewest_trials), MOST_TRIALS)
        return Draw(recipe, rng, stress, table, trials)

    def _named(self, values: Values) -> Values:
        """Without the controls that the subject would never see. Experiments count their seeds from
        `seed`."""
        variant = self.caller.variant
        unnamed = set(variant.function.controls) - variant.signature.arguments - {"seed"}
        kept = {name: value for name, value in values.items() if name not in unnamed}
        return kept | (
            self.caller.completed(kept) if self.experiment.name == "fit" else variant.fixed_arguments
        )

    def _case(self, draw: Draw, tier: str) -> Case:
        values = self.experiment.cases(draw)
        if draw.stress:
            values = self._at_precision(values, draw.stress)
        elif not self.experiment.planted:
            values = _in_some_form(values, draw)
        raw = near_origin(draw.table) if draw.table is not None else tier != "extreme"
        return Case(self._named(values), tier, raw, draw.between(0, 9999))

    def _at_precision(self, values: Values, stress: Stress) -> Values:
        if stress.kind == "float32":
            return mapped(values, lambda name, array: array.astype(np.float32) if name in _POINTS else array)
        if self.caller.conventions.get("dtype") == "float32":  # what it cannot see is not its fault
            return values | {"X": values["X"].astype(np.float32).astype(float)}
        return values

    def fixed(self) -> list[Case]:
        if self.options.generated_only or self.options.table is not None:
            return []
        single = self.caller.conventions.get("dtype") == "float32"
        cases = [fixed.case for fixed in FIXED if fixed.experiment == self._name]
        held = [case for case in cases if not (single and np.abs(case.values["X"]).max() > 1e5)]
        return [case.having(self._named(case.values)) for case in held]

    def generated(self) -> Iterator[Case]:
        """Enough for a law that decides one case in six."""
        most = 1 + 2 * self.goal // MOST_TRIALS if self.experiment.repeated else 6 * self.goal + 12
        for place, recipe in enumerate(islice(strategies.stream(self.options.seed), most)):
            draw = self._draw(recipe, place)
            yield self._case(
                draw, "degenerate" if draw.degenerate and not self.experiment.planted else "ordinary"
            )

    def one(self, place: int) -> Case:
        return self._case(self._draw(Recipe("blobs", SMALL, 1, 0), place), "ordinary")

    def stressed(self, recipe: Recipe, place: int, stress: Stress) -> Case:
        return self._case(self._draw(recipe, place, stress), "extreme")

    def extreme(self) -> Iterator[tuple[Recipe, int, Stress]]:
        if self.experiment.planted or not self.experiment.stressed or self.options.table is not None:
            return iter(())
        recipes = (recipe for recipe in strategies.stream(self.options.seed) if recipe.family in ORDINARY)
        stresses = schedule(float32=self.caller.conventions.get("dtype") == "float32")
        wanted = max(5, round(self.goal * self.experiment.stressed))
        return islice(zip(recipes, count(10**7), cycle(stresses)), wanted)

    def ladder(self) -> Iterator[Case]:
        if not self.experiment.climbs:
            return
        most = MOST_QUADRATIC_ROWS if self.caller.variant.function.quadratic else MOST_TABLE_ROWS
        rungs = PROFILES[self.options.profile].ladder
        if (table := self.options.table) is not None:
            sizes = sorted({min(rows, len(table), most) for rows in (200, 1000, 5000, len(table))})
            rungs = tuple((rows, table.shape[1]) for rows in sizes)
        for place, (rows, columns) in enumerate(rungs, start=2 * 10**7):
            if rows <= most:
                yield from self._rung(Recipe("blobs", rows, columns, 0), place)

    def _rung(self, recipe: Recipe, place: int) -> Iterator[Case]:
        tier = "large" if self.options.table is None else "ordinary"
        yield self._case(self._draw(recipe, place), tier)
        if recipe.rows < 1000:
            yield self._case(self._draw(recipe._replace(family="unequal_sizes", seed=1), place), tier)
        elif tier == "large" and not self.caller.variant.function.quadratic:
            # The path for large data is often the one that expands its squares.
            single = self.caller.conventions.get("dtype") == "float32"
            yield self.stressed(recipe, place, Stress("offset", 1e4 if single else 1e9))


def _in_some_form(values: Values, draw: Draw) -> Values:
    """Now and then column-major, integer, or after a call on other data of the same shape."""
    X, form = values["X"], draw.rng.random()
    if form < 0.1:
        return values | {"order": "F"}
    if form < 0.16 and not draw.large:
        return values | {"earlier_X": draw.rng.permuted(X, axis=0) + X.std(axis=0)}
    if form < 0.32 and draw.table is None and (X.std(axis=0).min() > 8 or not (X % 1).any()):
        return values | {"X": X.round().astype(np.int64)}
    return values
