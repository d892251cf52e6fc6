"""What the laws of truncated SVD share: one result, with its error units."""

from functools import cached_property

import numpy as np

from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import LIMIT, Undecided
from unsupcheck.properties.pca.model import PCAFit


class SVDFit(PCAFit):
    def undefined(self) -> bool:
        return self.magnitude == 0

    @property
    def above_the_rank(self) -> bool:
        return self.undefined() or bool(self.spectrum[0][self.k - 1] <= LIMIT * self.eps * self.total)

    @property
    def mean_is_zero(self) -> bool:
        return False

    def prepared(self, rows: Array | None = None) -> Array:
        return self.X if rows is None else np.asarray(rows, dtype=float)

    @cached_property
    def Z(self) -> Array:
        if self.undefined():
            raise Undecided("all the data is 0")
        return self.X
