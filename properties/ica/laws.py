"""Laws of ICA. Order, sign and scale are free, so they are certificates and recovery."""

import numpy as np

from unsupcheck.fixtures.case import Values, rank
from unsupcheck.fixtures.draw import Draw
from unsupcheck.properties.common_laws import sometimes
from unsupcheck.properties.evidence import LIMIT, Findings, compare, either, exactly
from unsupcheck.properties.ica.observation import ICAFit
from unsupcheck.properties.law import Experiment, law


def cases(draw: Draw) -> Values:
    X = draw.data(rows=8, columns=draw.pick((1, 2, 2, 2)), family="correlated" if draw.large else None)
    most = min(max(1, rank(X)), 3 if draw.large else 5)
    k = most if draw.chance(0.6) else draw.between(1, most)
    return {"X": X, "k": draw.given_k or k} | sometimes(draw, seed=(0.9, draw.seed()))


single = Experiment("fit", cases, grows=True, stressed=0.25, effort=3)


@law("ica.unmixes", on=single, needs="sources")
def unmixes(fit: ICAFit) -> Findings:
    """sources = (X - mean) @ unmixing.T. Without an unmixing, the sources are some linear map of X - mean."""
    unit = fit.u * np.abs(fit.returned["sources"]).reshape(fit.m, -1).max(axis=0)
    if "unmixing" in fit:
        unit = unit + fit.eps * (fit.terms + fit.d) * np.abs(fit.unmixing) @ fit.top
        yield compare("sources", fit.sources, fit.Z @ fit.unmixing.T, unit)
    else:
        axes, singular, _ = np.linalg.svd(fit.Z, full_matrices=False)
        span = axes[:, singular > fit.eps * singular[0]]
        yield compare("mean of the sources", fit.sources.mean(axis=0), np.zeros(fit.k), unit)
        yield compare("sources", fit.sources, span @ (span.T @ fit.sources), unit * np.sqrt(fit.m))


@law("ica.mixing-inverts", on=single, needs="mixing unmixing|sources")
def mixing_inverts(fit: ICAFit) -> Findings:
    """unmixing @ mixing is the identity, and at k = d the mixing turns the sources back into X - mean. Below
    d it does that best, or is the pseudo-inverse of the unmixing."""
    A, scales = fit.mixing, fit.S.std(axis=0) + 1e-150
    if "unmixing" in fit:
        lengths = np.outer(np.linalg.norm(fit.unmixing, axis=1), np.linalg.norm(A, axis=0))
        unit = fit.u * np.outer(scales, 1 / scales) + fit.eps * (fit.terms + fit.d) * lengths
        yield compare("unmixing @ mixing", fit.unmixing @ A, np.eye(fit.k), unit)
    elif fit.k == fit.d:
        unit = fit.u * (np.abs(fit.sources) @ np.abs(A).T).max(axis=0)
        yield compare("sources @ mixing.T", fit.sources @ A.T, fit.Z, unit)
    if fit.k < fit.d and fit.exact:  # the identity says little of a column that the unmixing barely reads
        W = fit.unmixing if "unmixing" in fit else np.linalg.lstsq(fit.Z, fit.sources)[0].T
        weakest = np.linalg.svd(fit.Z, compute_uv=False)[fit.k - 1] / np.sqrt(fit.m)
        summed = fit.u * (fit.deviations + weakest * fit.top / fit.magnitude)  # into a row of the covariance
        solved = fit.eps * fit.d * fit.spread**2 / weakest  # an eigensolver errs alike in every column
        unit = np.outer(summed + solved, 1 / scales) * np.linalg.cond(fit.correlations)
        yield from either(
            *([compare("mixing", A, best, unit)] for best in (fit.regression, np.linalg.pinv(W)))
        )


@law("ica.whiteness", on=single, needs="sources|unmixing|mixing white")
def whiteness(fit: ICAFit) -> Findings:
    """The sources are uncorrelated and, unless their scale is free, have unit variance."""
    yield compare("correlations of the sources", fit.correlations, np.eye(fit.k), fit.u)
    if fit.unit_variance:
        yield compare("variances of the sources", fit.source_variances, np.ones(fit.k), fit.u)


@law("ica.distinct-sources", on=single, needs="sources|unmixing|mixing")
def distinct_sources(fit: ICAFit) -> Findings:
    """No source is constant, or a combination of the others."""
    independent = int((np.linalg.eigvalsh(fit.correlations) > min(LIMIT * fit.u, 1e-9)).sum())
    yield exactly("independent sources", independent, fit.k)
