"""The probes for the conventions of an ICA."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.ica.chance import SEPARATED, Design, crosstalk, independent_sources, separate
from unsupcheck.properties.ica.observation import ICAFit
from unsupcheck.properties.law import Subject
from unsupcheck.properties.probing import nearest, sample

_MIXING = np.array([[1, 0.5, -0.3], [-0.4, 1, 0.6], [0.7, -0.2, 1]])


def samples() -> list[Values]:
    """k = d comes first: there a transposed unmixing is wrong mathematics rather than a wrong shape."""
    return [{"X": sample(m, d), "k": k, "seed": 1} for m, d, k in ((41, 3, 3), (43, 2, 2), (47, 4, 2))]


def whiteness(subject: Subject, fits: list[ICAFit]) -> Values:
    """Maximum-likelihood sources keep correlations of a few percent on a small sample; whitened ones
    have none."""
    white = all(np.abs(fit.correlations - np.eye(fit.k)).max() < 1e-3 for fit in fits)
    fit = fits[0]
    variances = fit.S.var(axis=0)
    ddofs = {
        nearest(variance, {None: np.inf, 0: 1, 1: (fit.m - 1) / fit.m}, within=1e-3) for variance in variances
    }
    if not white or ddofs not in ({0}, {1}):
        return {"white": white, "source_variance": "free"}
    return {"white": white, "source_variance": "unit", "ddof": ddofs.pop()}


def _likelihood_slope(sources: Array) -> float:
    """At a maximum of a likelihood, E[g(s_i) s_j] = 0 for i != j, with g the slope of the log-density.

    Each source is tried with densities of many widths, from the logistic one to Laplace's and Student's.
    """
    S = pca.standardize(sources)
    wide = S * np.geomspace(0.8, 50, 16)[:, None, None]
    moments = np.r_[np.tanh(wide), wide / (1 + wide**2)].mT @ S
    slopes = moments / np.diagonal(moments, axis1=1, axis2=2)[:, :, None] - np.eye(S.shape[1])
    return float(np.abs(slopes).max(axis=2).min(axis=0).max())


def tails(subject: Subject, fits: list[ICAFit]) -> Values:
    """Only code that maximizes a heavy-tailed likelihood may leave light-tailed sources mixed.

    A few bursts in all three sources at once tell: that maximum is then far from any white result.
    """
    if fits[0].white:
        return {}
    rng, values = np.random.default_rng(0), {"k": 3, "seed": 1}
    light = separate(subject, values, X=independent_sources(rng, Design(3, 0)) @ _MIXING.T)
    if crosstalk(light, _MIXING) < SEPARATED:
        return {"tails": "any"}
    bursts = independent_sources(rng, Design(0, 3))
    bursts[:4] += 10
    bursts[4:8] -= 10
    fit = separate(subject, values, X=bursts @ _MIXING.T)
    far_from_white = np.abs(fit.correlations - np.eye(3)).max() > 0.08
    return {"tails": "heavy" if far_from_white and _likelihood_slope(fit.S) < 0.12 else "any"}
