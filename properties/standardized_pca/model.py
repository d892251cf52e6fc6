"""What the laws of standardized PCA share: one result, and the errors that scaling adds."""

from functools import cached_property

import numpy as np

from unsupcheck.fixtures.case import rank
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import LIMIT
from unsupcheck.properties.pca.model import PCAFit


class StandardizedFit(PCAFit):
    takes_sparse = False
    nothing_to_divide = "a constant column"

    def undefined(self) -> bool:
        return self.constant_column

    @property
    def above_the_rank(self) -> bool:
        if not self.large:
            return self.k > rank(self.decomposed(self.X), np.sqrt(LIMIT * self.eps))
        return super().above_the_rank

    def excuse(self) -> str | None:
        return "a constant column" if self.undefined() else super().excuse()

    @cached_property
    def scale(self) -> Array:
        return self.deviations * np.sqrt(self.m / (self.m - self.conventions.get("scale_ddof", 0)))

    @property
    def scale_error(self) -> float:
        return self.u

    @cached_property
    def column_errors(self) -> Array:
        """An error in one column's deviation reaches all its correlations, so each gets the largest."""
        return np.full(self.d, super().column_errors.max())
