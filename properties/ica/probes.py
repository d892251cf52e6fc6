"""The probe for the conventions of an ICA."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.properties.ica.observation import ICAFit
from unsupcheck.properties.law import Subject
from unsupcheck.properties.probing import nearest, sample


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
