"""The probes for the conventions of a factor analysis."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import factor_analysis, pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.allowances import MOST_RIDGE
from unsupcheck.properties.evidence import LIMIT, worst
from unsupcheck.properties.factor_analysis.chance import AT_REST
from unsupcheck.properties.factor_analysis.laws import scores_are_final, scores_are_previous
from unsupcheck.properties.factor_analysis.observation import FactorFit
from unsupcheck.properties.law import Subject
from unsupcheck.properties.likelihood import likelihood_conventions
from unsupcheck.properties.probing import attempt, nearest, timing


def _factored(m: int, d: int, seed: int = 0) -> Array:
    rng = np.random.RandomState(seed)
    return rng.randn(m, 2) @ rng.uniform(-1, 1.5, size=(2, d)) + 0.8 * rng.randn(m, d) + 1


def samples() -> list[Values]:
    """On these no objective takes a noise to 0 or below."""
    return [
        {"X": _factored(m, d, seed), "k": k, "max_iter": 300, "seed": 1}
        for m, d, k, seed in ((23, 6, 2, 0), (19, 4, 1, 5))
    ]


def default_start(values: Values) -> Values:
    X, k = values["X"].astype(float), values["k"]
    deviations = np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    variances, axes = pca.principal_axes(pca.covariance(pca.center(X) / deviations))
    return {
        "loadings": deviations[:, None] * axes[:k].T * np.sqrt(variances[:k] / 2 + 0.01),
        "noise": deviations**2 / 2,
    }


def _one_step(subject: Subject, X: Array, k: int) -> FactorFit | None:
    values = {"X": X, "k": k, "max_iter": 1, "seed": 1}
    return attempt(subject, values, init=default_start(values))


def _objective(subject: Subject, fits: list[FactorFit]) -> Values:
    """Two factors are asked of three, with unequal noise, so that each objective has an optimum of its own.

    Only a result that is at rest under least squares, and plainly not under EM, is let off the likelihood.
    """
    rng = np.random.RandomState(0)
    pattern = np.kron(np.diag([1.2, 1, 0.8]), [[1], [0.8], [0.6]]) + rng.uniform(0, 0.3, size=(9, 3))
    X = rng.randn(1000, 3) @ pattern.T + rng.randn(1000, 9) * np.tile([0.5, 1.5, 0.8], 3)
    fit = attempt(
        subject, {"X": X * np.linspace(1.3, 0.8, 9), "k": 2, "max_iter": 300, "tol": 1e-6, "seed": 1}
    )
    if fit is None or not fit.has_factors:
        return {}
    moves = {
        name: fit.distance(fit.least_squares_step(fit.noise, scales))
        for name, scales in (("minres", fit.Z.std(axis=0)), ("least-squares", np.ones(fit.d)))
    }
    best = min(moves, key=moves.__getitem__)
    at_rest = moves[best] < min(AT_REST, fit.distance(fit.step(fit.factors)) / 2)
    return {"fitted_by": best, "algorithm": "other"} if at_rest else {}


def _floor(subject: Subject, fits: list[FactorFit]) -> Values:
    """On data with a variance of 1e-20, any noise above that is the floor."""
    fit = fits[0]
    if fit.on_correlations:
        return {}
    tiny = attempt(subject, {"X": fit.X * 1e-10, "k": fit.k, "max_iter": 300, "seed": 1})
    if tiny is None or "noise" not in tiny:
        return {}
    floor = float(tiny.noise.min())
    return {"ridge": min(float(f"{floor * 1.001:.3g}"), MOST_RIDGE) if floor > 1e-18 else 0.0}


def _ddof(subject: Subject, fits: list[FactorFit]) -> Values:
    """At a maximum, the model's variances are those of the data."""
    fit = fits[0]
    if fit.on_correlations or not fit.has_factors:
        return {}
    share = (np.diag(factor_analysis.implied_covariance(fit.factors)) / fit.deviations**2).mean()
    within = 0.015  # a stopping tolerance leaves it short of the maximum
    if (
        {"init", "max_iter"} <= subject.traits
        and fit.textbook
        and (stepped := _one_step(subject, fit.X, fit.k))
    ):
        share, within = (stepped.noise / stepped.step(stepped.start).noise).mean(), 0.003
    return {"ddof": nearest(share, {0: 1, 1: fit.m / (fit.m - 1)}, within)}


def _stopped(subject: Subject, fit: FactorFit) -> list[FactorFit]:
    stepped = _one_step(subject, fit.X, fit.k) if "max_iter" in subject.traits and fit.has_factors else None
    return [stepped] if stepped else []


def _scores(subject: Subject, fits: list[FactorFit]) -> Values:
    if "scores" not in subject.traits or not (stopped := _stopped(subject, fits[0])):
        return {}
    is_final, is_previous = (
        lambda fit, law=law: worst(law(fit)) <= LIMIT for law in (scores_are_final, scores_are_previous)
    )
    return {"assignments_at": timing(stopped, is_final, is_previous)}


def _likelihood(subject: Subject, fits: list[FactorFit]) -> Values:
    if "log_likelihood" not in subject.traits:
        return {}
    fit = fits[0]
    factors = fit.factors if fit.has_factors else factor_analysis.Factors(**default_start(fit.arguments))
    return likelihood_conventions(fit, factor_analysis.log_likelihood(fit.Z, factors), _stopped(subject, fit))


PROBES = (_objective, _floor, _ddof, _scores, _likelihood)
