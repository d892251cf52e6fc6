"""The probe for the divisor of a PCA."""

from unsupcheck.fixtures.case import Values
from unsupcheck.properties.law import Subject
from unsupcheck.properties.pca.observation import PCAFit
from unsupcheck.properties.probing import nearest, sample


def samples() -> list[Values]:
    shapes = ((7, 4, 2), (9, 2, 1), (8, 3, 3))
    return [{"X": sample(m, d), "k": k, "X_new": sample(5, d, 1)} for m, d, k in shapes]


def ddof(subject: Subject, fits: list[PCAFit]) -> Values:
    fit = fits[0]
    if "variances" not in fit:
        return {}
    return {"ddof": nearest(fit.variances[0] / fit.spectrum[0][0], {1: fit.m / (fit.m - 1), 0: 1})}
