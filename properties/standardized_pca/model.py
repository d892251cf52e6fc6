"""What the laws of standardized PCA share: one result, with its error units."""

from functools import cached_property

import numpy as np

from unsupcheck.fixtures.case import Values, rank
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.common import nearest
from unsupcheck.properties.evidence import LIMIT
from unsupcheck.properties.law import Subject
from unsupcheck.properties.pca.model import PCAFit


class StandardizedFit(PCAFit):
    nothing_to_divide = "a constant column"

    def undefined(self) -> bool:
        return self.constant_column

    @property
    def above_the_rank(self) -> bool:
        return self.k > rank(self.Z, np.sqrt(LIMIT * self.eps))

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


def scale_ddof(subject: Subject, fits: list[StandardizedFit]) -> Values:
    fit = fits[0]
    shrunk, top = (fit.m - 1) / fit.m, fit.spectrum[0][0]
    if "scores" in fit and not fit.whitened:
        share = (fit.centered_scores[:, 0] ** 2).mean() / top
    elif "transformed" in fit and not fit.whitened:
        share = (fit.transformed[:, 0] ** 2).sum() / (
            (fit.prepared(fit.X_new) @ fit.spectrum[1][0]) ** 2
        ).sum()
    elif "variances" in fit:  # only the two divisors' quotient shows
        share = min(1, fit.variances[0] / (top * (fit.divisor if "ddof" in fit.conventions else 1)))
    else:
        return {}
    return {"scale_ddof": nearest(share, {0: 1, 1: shrunk}, within=max(0.005, 4 * fit.spacing))}
