"""Statistical laws for factor analysis: each case holds all its trials."""

from collections.abc import Callable
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle import factor_analysis, pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.oracle.factor_analysis import Factors
from unsupcheck.properties.common_fields import UNCAPPED
from unsupcheck.properties.factor_analysis.observation import FactorFit
from unsupcheck.properties.law import Law
from unsupcheck.properties.trials import Missed, in_most_trials, planned_trials

_ROWS = 200
# Of a variance. R's psych stops on a change of 0.001, and an unknown divisor adds 1 / _ROWS.
AT_REST = 0.01


def planted_factors(draw: Draw, m: int = _ROWS) -> Values:
    """Two clear factors behind six columns of unequal noise, off the origin."""
    pattern = np.array([[1, 0.2], [0.9, -0.3], [1.1, 0.5], [0.2, 1], [-0.4, 0.9], [0.3, 1.2]])
    noise = np.sqrt([0.3, 0.9, 0.5, 1.2, 0.4, 0.7]) * draw.rng.normal(size=(draw.trials, m, 6))
    X = draw.rng.normal(size=(draw.trials, m, 2)) @ pattern.T + noise + 5
    return {"X": X.round(2), "k": 2, "max_iter": UNCAPPED, "tol": 1e-5, "seed": draw.seed()}


def slow_cases(draw: Draw) -> Values:
    return planted_factors(draw, 30) | {"longer": 3, "tol": 1e-12}


def _many_factors(draw: Draw) -> Values:
    """Each factor has four columns of its own, and leans on the others' a little."""
    if (k := draw.setting) == 2:
        return planted_factors(draw)
    trials, d = planned_trials(draw, 0.5), 4 * k
    pattern = np.repeat(np.eye(k), 4, axis=0) + draw.rng.uniform(-0.15, 0.15, size=(d, k))
    noise = np.sqrt(draw.rng.uniform(0.4, 1, size=d)) * draw.rng.normal(size=(trials, _ROWS, d))
    X = draw.rng.normal(size=(trials, _ROWS, k)) @ pattern.T + noise + 5
    return {"X": X.round(2), "k": k, "max_iter": UNCAPPED, "tol": 1e-5, "seed": draw.seed()}


def _over_factors(
    law_id: str, what: str, rate_for_two: float, needs: str, **options: Any
) -> Callable[[Missed], Law]:
    def rate(values: Values) -> float:
        return rate_for_two if values["k"] == 2 else 0.5

    return in_most_trials(
        law_id, what, cases=_many_factors, settings=(2, 1, 3, 5, 8), rate=rate, needs=needs, **options
    )


@_over_factors(
    "factor_analysis.fixed-point",
    "trials that stopped short of a fixed point",
    0.15,
    "loadings noise exact",
    refusal_misses=False,
)
def fixed_point(fit: FactorFit, planted: Array) -> bool:
    """At convergence one more EM step gains under 0.002 a row, or, for a fit by least squares, one more
    principal-axis step moves it by under 1% of a variance: in at least 85% of the trials with two factors,
    and in half of those with 1 to 8."""
    if fit.by_least_squares:
        return fit.distance(fit.least_squares_step(fit.noise, fit.residual_scales)) > AT_REST
    return fit.assess(fit.step(fit.factors)).likelihood - fit.at_end.likelihood > 2e-3 * fit.m


def _best_fit(fit: FactorFit) -> Factors:
    if fit.by_least_squares:
        best, scales = fit.least_squares_step(fit.Z.var(axis=0) / 3, fit.residual_scales), fit.residual_scales
        for _ in range(50):
            best = fit.least_squares_step(best.noise, scales)
        return best
    variances, axes = pca.principal_axes(pca.covariance(fit.Z))
    start = Factors(axes[: fit.k].T * np.sqrt(variances[: fit.k]) * 0.9, fit.Z.var(axis=0) / 3)
    return factor_analysis.em(fit.Z, start, tol=1e-5).factors


@_over_factors(
    "factor_analysis.recovery", "trials far from the best fit", 0.2, "loadings|noise|scores|log_likelihood"
)
def recovery(fit: FactorFit, planted: Array) -> bool:
    """On clear factors each output is within 12% of the best fit under the subject's objective, up to
    rotation: in at least 80% of the trials with two factors, and in half of those with 1 to 8. An approximate
    subject gets 30%."""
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
        "scores": lambda: min(_score_error(fit, expected) for expected in fit.readings_of_scores(best)),
    }
    return any(error() > (0.12 if fit.exact else 0.3) for name, error in errors.items() if name in fit)


def _score_error(fit: FactorFit, expected: Array) -> float:
    left, _, right = np.linalg.svd(expected.T @ fit.scores)
    return float(np.linalg.norm(fit.scores - expected @ left @ right) / np.linalg.norm(expected))
