"""The declaration of `silhouette`: its fields, its conventions, and how other code is read."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from unsupcheck.oracle._inputs import Array
from unsupcheck.properties import scores
from unsupcheck.properties.auditing import Auditing, Sample
from unsupcheck.properties.common import well_behaved
from unsupcheck.properties.conventions import (
    declared,
)
from unsupcheck.properties.evidence import FALSE_ALARM, Undecided
from unsupcheck.properties.fields import (
    Numbers,
    Sizes,
)
from unsupcheck.properties.fit import OnSparseRows, dense
from unsupcheck.properties.function import BARE, Function
from unsupcheck.properties.law import Law, declared_in
from unsupcheck.properties.mistake import Mistake, works_in_place
from unsupcheck.properties.names import score_names
from unsupcheck.properties.scores import METRIC
from unsupcheck.properties.silhouette import laws, mistakes
from unsupcheck.properties.silhouette.model import Silhouette

# ---- What it takes to judge saved silhouettes.


def _sampling_error(size: int) -> float:
    """Hoeffding's bound for a mean of values in [-1, 1]."""
    return float(np.sqrt(2 * np.log(2 / FALSE_ALARM) / size))


def _some_rows(score: Silhouette, size: int, rng: np.random.Generator) -> Sample:
    chosen = np.isin(np.arange(score.m), rng.choice(score.m, size, replace=False))

    class Sampled(type(score)):  # type: ignore[misc]  # it may be the one for sparse rows
        def _block(self, rows: slice) -> tuple[Array, ...]:
            """A row outside the sample is taken at its word."""
            s = np.broadcast_to(self.values, self.m)[rows]
            parts = np.array([s, np.ones_like(s), np.ones_like(s), np.zeros_like(s)])
            for row in rows.start + np.flatnonzero(chosen[rows]):
                parts[:, row - rows.start] = np.concatenate(super()._block(slice(row, row + 1)))
            return tuple(parts)

        def as_reported(self, per_row: Array) -> Any:
            return per_row if np.ndim(self.values) else per_row[chosen].mean()

        @property
        def sampling_error(self) -> float:
            return 0.0 if np.ndim(self.values) else _sampling_error(size)

    note = "Each is measured against all the rows, and the other rows' values are not judged."
    if not np.ndim(score.values):
        note = f"Their mean settles the whole mean only to within {_sampling_error(size):.2g}."
    return Sample(score.arguments, score.returned, size, note, observation=Sampled)


class SparseSilhouette(OnSparseRows, Silhouette):
    one_point = False

    def _distances(self, rows: slice) -> Array:
        products, squares = dense(self.X[rows] @ self.X.T), self.squared_lengths
        if self.metric == "euclidean":
            found = np.sqrt(np.maximum(squares[rows, None] - 2 * products + squares, 0))
        elif self.metric == "cosine" and squares.all():
            found = np.maximum(1 - products / np.sqrt(np.outer(squares[rows], squares)), 0)
        else:
            raise Undecided("sparse rows are judged by Euclidean distance, or by the cosine if none is all 0")
        np.fill_diagonal(found[:, rows], 0)
        return found

    @property
    def distance_error(self) -> float:
        return 2 * self.eps * (self.longest_row + 2)


AUDITING = Auditing(most_rows=50_000, sample=_some_rows, minor=("range",), sparse=SparseSilhouette)


# ---- The declaration of `silhouette`.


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
    auditing=AUDITING,
    quadratic=True,
)
