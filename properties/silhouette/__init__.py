"""The declaration of `silhouette`: its fields, its conventions, and how other code is read."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from unsupcheck.oracle._inputs import Array
from unsupcheck.properties import scores
from unsupcheck.properties.auditing import Auditing, Sample
from unsupcheck.properties.common import well_behaved
from unsupcheck.properties.conventions import declared
from unsupcheck.properties.evidence import FALSE_ALARM
from unsupcheck.properties.fields import Numbers, Sizes
from unsupcheck.properties.function import BARE, Function
from unsupcheck.properties.law import Law, declared_in
from unsupcheck.properties.mistake import Mistake, works_in_place
from unsupcheck.properties.names import score_names
from unsupcheck.properties.scores import METRIC
from unsupcheck.properties.silhouette import laws, mistakes
from unsupcheck.properties.silhouette.model import Silhouette


def _sampling_error(size: int) -> float:
    """Hoeffding's bound for a mean of values in [-1, 1]."""
    return float(np.sqrt(2 * np.log(2 / FALSE_ALARM) / size))


def _some_rows(score: Silhouette, size: int, rng: np.random.Generator) -> Sample:
    chosen = np.isin(np.arange(score.m), rng.choice(score.m, size, replace=False))

    class Sampled(Silhouette):
        sampling_error = 0.0 if np.ndim(score.values) else _sampling_error(size)

        def _block(self, rows: slice) -> tuple[Array, ...]:
            """A row outside the sample is taken at its word."""
            s = np.broadcast_to(self.values, self.m)[rows]
            parts = np.array([s, np.ones_like(s), np.ones_like(s), np.zeros_like(s)])
            for row in rows.start + np.flatnonzero(chosen[rows]):
                parts[:, row - rows.start] = np.concatenate(super()._block(slice(row, row + 1)))
            return tuple(parts)

        def as_reported(self, per_row: Array) -> Any:
            return per_row if np.ndim(self.values) else per_row[chosen].mean()

    note = "Each is measured against all the rows, and the other rows' values are not judged."
    if not np.ndim(score.values):
        note = f"Their mean settles the whole mean only to within {_sampling_error(size):.2g}."
    return Sample(score.arguments, score.returned, size, note, observation=Sampled)


@dataclass(frozen=True)
class ByRowOrMean(Numbers):
    def expected_shape(self, value: Array, sizes: Sizes) -> tuple[int, ...]:
        return () if value.size == 1 else (sizes["m"],)


FUNCTION = Function(
    "silhouette",
    arguments=scores.ARGUMENTS,
    controls={"metric": METRIC},
    outputs={BARE: ByRowOrMean("m", about="one value for each row, or their mean")},
    quantities={"silhouette": Numbers("m"), "silhouette in range": Numbers("m")},
    observation=Silhouette,
    samples=scores.samples,
    conventions=[declared("distance", "squared", "The distances are squared.")],
    refusals="k = 1 or m; a row of zeros, for the cosine",
    names=score_names("silhouet", layouts={"": "{}"}),
    laws=[*well_behaved("silhouette", scores.single), *declared_in(Law, laws)],
    mistakes=[*declared_in(Mistake, mistakes), works_in_place],
    conditions=scores.CONDITIONS,
    auditing=Auditing(most_rows=50_000, sample=_some_rows),
    quadratic=True,
)
