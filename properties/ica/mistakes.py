"""Mistakes in ICA."""

from typing import Any

import numpy as np

from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.common import Trials
from unsupcheck.properties.ica.model import ICAFit
from unsupcheck.properties.mistake import alike, mistake


@mistake(
    "sources",
    "mean of the sources",
    "correlations of the sources",
    "variances of the sources",
    declare={"centered": False},
)
def uncentered(fit: ICAFit) -> bool | None:
    """the data is not centered first."""
    if fit.has("sources", "unmixing"):
        return alike(fit, fit.sources, fit.X @ fit.unmixing.T) and not alike(
            fit, fit.sources, fit.Z @ fit.unmixing.T
        )
    if "sources" not in fit:
        return None
    return alike(fit, fit.X @ np.linalg.lstsq(fit.X, fit.sources)[0], fit.sources) and not alike(
        fit, pca.center(fit.sources), fit.sources
    )


@mistake("sources")
def unmixing_transposed(fit: ICAFit) -> Any:
    """the unmixing is transposed: sources = (X - mean) @ unmixing.T."""
    return fit.Z @ fit.unmixing if fit.k == fit.d else None


@mistake("sources")
def unmixing_lacks_whitening(fit: ICAFit) -> bool | None:
    """the unmixing is the rotation alone, without the whitening before it."""
    return alike(fit, fit.unmixing @ fit.unmixing.T, np.eye(fit.k)) if fit.k > 1 else None


@mistake("sources")
def sources_rescaled(fit: ICAFit) -> Array:
    """the sources and the unmixing differ by a factor: one of them was rescaled without the other."""
    implied = fit.Z @ fit.unmixing.T
    return implied * (implied * fit.sources).sum(axis=0) / (implied**2).sum(axis=0)


@mistake("unmixing @ mixing", "sources @ mixing.T")
def mixing_is_the_transpose(fit: ICAFit) -> bool:
    """the mixing is the transpose of the unmixing instead of its inverse."""
    return alike(fit, fit.mixing, fit.unmixing.T)


@mistake("independent sources", "correlations of the sources")
def same_source_twice(fit: ICAFit) -> bool:
    """the same source is returned twice: nothing keeps the rows of the unmixing apart."""
    return bool(np.abs(fit.correlations - np.eye(fit.k))[~np.eye(fit.k, dtype=bool)].max(initial=0) > 0.999)


@mistake("trials that left the sources mixed", "trials that ended away from the optimum", of_several=True)
def only_whitens(trials: Trials) -> bool:
    """the data is whitened but never rotated to independence."""

    def whitened(fit: ICAFit) -> bool:
        variances, axes = pca.principal_axes(pca.covariance(fit.Z))
        white = fit.Z @ axes[: fit.k].T / np.sqrt(variances[: fit.k])
        overlaps = (
            np.abs(found.T @ fit.S) / fit.m / fit.S.std(axis=0) for found in (white, white @ axes[: fit.k])
        )
        return any((overlap.max(axis=0) > 0.9999).all() for overlap in overlaps)

    return bool(trials.examples) and all(map(whitened, trials.examples))
