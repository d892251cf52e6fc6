"""Mistakes in ICA."""

from typing import Any

import numpy as np

from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.ica.run import ICARun
from unsupcheck.properties.mistakes.mistake import alike, mistake


@mistake("ica", "sources", "mean of the sources", "correlations of the sources", "variances of the sources")
def uncentered(run: ICARun) -> bool | None:
    """the data is not centered first."""
    if run.has("sources", "unmixing"):
        return alike(run, run.sources, run.X @ run.unmixing.T) and not alike(
            run, run.sources, run.Z @ run.unmixing.T
        )
    if "sources" not in run:
        return None
    return alike(run, run.X @ np.linalg.lstsq(run.X, run.sources)[0], run.sources) and not alike(
        run, pca.center(run.sources), run.sources
    )


@mistake("ica", "sources")
def unmixing_transposed(run: ICARun) -> Any:
    """the unmixing is transposed: sources = (X - mean) @ unmixing.T."""
    return run.Z @ run.unmixing if run.k == run.d else None


@mistake("ica", "sources")
def unmixing_lacks_whitening(run: ICARun) -> bool | None:
    """the unmixing is the rotation alone, without the whitening before it."""
    return alike(run, run.unmixing @ run.unmixing.T, np.eye(run.k)) if run.k > 1 else None


@mistake("ica", "sources")
def sources_rescaled(run: ICARun) -> Array:
    """the sources and the unmixing differ by a factor: one of them was rescaled without the other."""
    implied = run.Z @ run.unmixing.T
    return implied * (implied * run.sources).sum(axis=0) / (implied**2).sum(axis=0)


@mistake("ica", "unmixing @ mixing", "sources @ mixing.T")
def mixing_is_the_transpose(run: ICARun) -> bool:
    """the mixing is the transpose of the unmixing instead of its inverse."""
    return alike(run, run.mixing, run.unmixing.T)


@mistake("ica", "independent sources", "correlations of the sources")
def same_source_twice(run: ICARun) -> bool:
    """the same source is returned twice: nothing keeps the rows of the unmixing apart."""
    return bool(np.abs(run.correlations - np.eye(run.k))[~np.eye(run.k, dtype=bool)].max(initial=0) > 0.999)


@mistake("ica", "trials that left the sources mixed", of_runs=True)
def only_whitens(runs: list[tuple[ICARun | None, Array]]) -> bool:
    """the data is whitened but never rotated to independence."""

    def whitened(run: ICARun) -> bool:
        variances, axes = pca.principal_axes(pca.covariance(run.Z))
        white = run.Z @ axes[: run.k].T / np.sqrt(variances[: run.k])
        overlaps = (
            np.abs(found.T @ run.S) / run.m / run.S.std(axis=0) for found in (white, white @ axes[: run.k])
        )
        return any((overlap.max(axis=0) > 0.9999).all() for overlap in overlaps)

    return all(run is not None and whitened(run) for run, _ in runs)
