"""The probes for the divisors of a PCA."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import pca
from unsupcheck.properties.law import Subject
from unsupcheck.properties.pca.observation import PCAFit
from unsupcheck.properties.probing import attempt, nearest, sample


def samples() -> list[Values]:
    shapes = ((7, 4, 2), (9, 2, 1), (8, 3, 3))
    return [{"X": sample(m, d), "k": k, "X_new": sample(5, d, 1)} for m, d, k in shapes]


def ddof(subject: Subject, fits: list[PCAFit]) -> Values:
    fit, values = fits[0], fits[0].spectrum[0]
    if "variances" in fit:
        stretch = fit.variances[0] / values[0]
    elif "covariance" in fit:
        stretch = np.linalg.eigvalsh(fit.covariance)[-1] / values[0]
    elif "noise" in fit and pca.noise(values, fit.k):
        stretch = fit.noise / pca.noise(values, fit.k)
    else:
        return {}
    return {"ddof": nearest(stretch, {1: fit.m / (fit.m - 1), 0: 1}, within=max(0.005, 8 * fit.spacing))}


def whiten_ddof(subject: Subject, fits: list[PCAFit]) -> Values:
    """Whether whitened scores have a variance of 1 over m rows or over m - 1."""
    asks = "whiten" in subject.traits and not fits[0].whitened
    fit = attempt(subject, fits[0].arguments, whiten=True) if asks else fits[0]
    if not fit or not fit.whitened or not {"scores", "transformed"} & fit.outputs.keys():
        return {}
    if "scores" in fit:
        share = fit.centered_scores[:, 0].var() / fit.spectrum[0][0]
    else:
        share = (fit.transformed[:, 0] ** 2).sum() / (
            (fit.prepared(fit.X_new) @ fit.spectrum[1][0]) ** 2
        ).sum()
    candidates = {1: (fit.m - 1) / fit.m, 0: 1}
    return {"whiten_ddof": nearest(share / fit.whitening_divisor, candidates, max(0.005, 8 * fit.spacing))}
