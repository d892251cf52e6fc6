"""Mistakes in standardizing the columns."""

from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import pca
from unsupcheck.properties.mistake import mistake
from unsupcheck.properties.pca.mistakes import SPECTRUM, decomposes, projected
from unsupcheck.properties.pca.model import PCAFit


def _scaled(fit: PCAFit, scale: Any) -> bool:
    return decomposes(fit, pca.center(fit.X) / scale)


@mistake("transformed")
def new_rows_own_scale(fit: PCAFit) -> Values:
    """new rows are standardized by their own mean and deviation instead of the training rows'."""
    return projected(fit, None, pca.standardize(fit.X_new))


@mistake(*SPECTRUM)
def never_scaled(fit: PCAFit) -> bool:
    """the columns are not each divided by their own deviation."""
    return _scaled(fit, 1)


@mistake(*SPECTRUM)
def divided_by_variance(fit: PCAFit) -> bool:
    """the columns are divided by their variances instead of their deviations."""
    return _scaled(fit, fit.X.var(axis=0))


@mistake(*SPECTRUM)
def divided_by_range(fit: PCAFit) -> bool:
    """the columns are divided by their ranges instead of their deviations."""
    return _scaled(fit, np.ptp(fit.X, axis=0))


@mistake("scores", "transformed")
def projected_unscaled(fit: PCAFit) -> Values:
    """rows are centered but not scaled before they are projected."""
    return projected(fit, pca.center(fit.X), pca.center(fit.X, fit.X_new) if "X_new" in fit else None)
