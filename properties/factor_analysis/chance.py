"""Statistical laws for factor analysis: each case holds all its trials."""

from collections.abc import Callable

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle import factor_analysis, pca
from unsupcheck.oracle.factor_analysis import Factors
from unsupcheck.properties.common_fields import UNCAPPED
from unsupcheck.properties.common_laws import trials
from unsupcheck.properties.evidence import Findings, decided, rarely
from unsupcheck.properties.factor_analysis.observation import FactorFit
from unsupcheck.properties.law import Experiment, law

_ROWS = 200


def _planted_factors(draw: Draw, m: int = _ROWS) -> Values:
    """Two clear factors behind six columns of unequal noise, off the origin."""
    pattern = np.array([[1, 0.2], [0.9, -0.3], [1.1, 0.5], [0.2, 1], [-0.4, 0.9], [0.3, 1.2]])
    noise = np.sqrt([0.3, 0.9, 0.5, 1.2, 0.4, 0.7]) * draw.rng.normal(size=(draw.trials, m, 6))
    X = draw.rng.normal(size=(draw.trials, m, 2)) @ pattern.T + noise + 5
    return {"X": X.round(2), "k": 2, "max_iter": UNCAPPED, "tol": 1e-5, "seed": draw.seed()}


def slow_cases(draw: Draw) -> Values:
    return _planted_factors(draw, 30) | {"longer": 3, "tol": 1e-12}


planted = Experiment("planted", _planted_factors, trials, planted=True, repeated=True)


def _restless(fit: FactorFit) -> bool:
    return fit.assess(fit.step(fit.factors)).likelihood - fit.at_end.likelihood > 2e-3 * fit.m


@law("factor_analysis.fixed-point", on=planted, needs="loadings noise exact")
def fixed_point(fits: list[FactorFit | None]) -> Findings:
    """At convergence one more EM step gains under 0.002 a row, in at least 85% of the trials."""
    misses = decided(_restless, [fit for fit in fits if fit is not None])
    yield from rarely("trials that stopped short of a fixed point", misses, rate=0.15)


def _best_fit(fit: FactorFit) -> Factors:
    variances, axes = pca.principal_axes(pca.covariance(fit.Z))
    start = Factors(axes[: fit.k].T * np.sqrt(variances[: fit.k]) * 0.9, fit.Z.var(axis=0) / 3)
    return factor_analysis.em(fit.Z, start, tol=1e-5).factors


def _astray(fit: FactorFit | None) -> bool:
    """Each output against the maximum-likelihood fit, in terms that no rotation changes."""
    if fit is None:
        return True
    best, variances = _best_fit(fit), fit.Z.var(axis=0)
    scale = np.sqrt(np.outer(variances, variances))
    errors: dict[str, Callable[[], float]] = {
        "loadings": lambda: np.abs(
            (fit.loadings @ fit.loadings.T - best.loadings @ best.loadings.T) / scale
        ).max(),
        "noise": lambda: np.abs((fit.noise - best.noise) / variances).max(),
        "log_likelihood": lambda: (
            abs(fit.total_likelihood - factor_analysis.log_likelihood(fit.Z, best)) / fit.m
        ),
        "scores": lambda: _score_error(fit, best),
    }
    return any(error() > (0.12 if fit.exact else 0.3) for name, error in errors.items() if name in fit)


def _score_error(fit: FactorFit, best: Factors) -> float:
    expected = factor_analysis.e_step(fit.plain, best).means
    left, _, right = np.linalg.svd(expected.T @ fit.scores)
    return float(np.linalg.norm(fit.scores - expected @ left @ right) / np.linalg.norm(expected))


@law("factor_analysis.recovery", on=planted, needs="loadings|noise|scores|log_likelihood")
def recovery(fits: list[FactorFit | None]) -> Findings:
    """On two clear factors each output is within 12% of the maximum-likelihood fit, up to rotation, in
    at least 80% of the trials. An approximate subject gets 30%."""
    yield from rarely("trials far from the best fit", decided(_astray, fits), rate=0.2)
