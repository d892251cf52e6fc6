"""Statistical laws for factor analysis: each case holds all its trials."""

from collections.abc import Callable

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle import factor_analysis, pca
from unsupcheck.oracle.factor_analysis import Factors
from unsupcheck.properties.evidence import Findings, decided, rarely
from unsupcheck.properties.factor_analysis.run import FactorRun
from unsupcheck.properties.law import Experiment, law
from unsupcheck.properties.shared import UNCAPPED, capped, trials

_ROWS = 200


def _planted_factors(draw: Draw, m: int = _ROWS) -> Values:
    """Two clear factors behind six columns of unequal noise, off the origin."""
    pattern = np.array([[1, 0.2], [0.9, -0.3], [1.1, 0.5], [0.2, 1], [-0.4, 0.9], [0.3, 1.2]])
    noise = np.sqrt([0.3, 0.9, 0.5, 1.2, 0.4, 0.7]) * draw.rng.normal(size=(draw.trials, m, 6))
    X = draw.rng.normal(size=(draw.trials, m, 2)) @ pattern.T + noise + 5
    return {"X": X.round(2), "k": 2, "max_iter": UNCAPPED, "tol": 1e-5, "seed": draw.seed()}


capped("factor_analysis", lambda draw: _planted_factors(draw, 30) | {"longer": 3, "tol": 1e-12})
planted = Experiment("planted", _planted_factors, trials, planted=True, repeated=True)


def _restless(run: FactorRun) -> bool:
    return run.assess(run.step(run.factors)).likelihood - run.at_end.likelihood > 2e-3 * run.m


@law("factor_analysis.fixed-point", on=planted, needs="loadings noise exact")
def fixed_point(runs: list[FactorRun | None]) -> Findings:
    """At convergence one more EM step gains under 0.002 a row, in at least 85% of the trials."""
    misses = decided(_restless, [run for run in runs if run is not None])
    yield from rarely("trials that stopped short of a fixed point", misses, rate=0.15)


def _best_fit(run: FactorRun) -> Factors:
    variances, axes = pca.principal_axes(pca.covariance(run.Z))
    start = Factors(axes[: run.k].T * np.sqrt(variances[: run.k]) * 0.9, run.Z.var(axis=0) / 3)
    return factor_analysis.em(run.Z, start, tol=1e-5).factors


def _astray(run: FactorRun | None) -> bool:
    """Each output against the maximum-likelihood fit, in terms that no rotation changes."""
    if run is None:
        return True
    best, variances = _best_fit(run), run.Z.var(axis=0)
    scale = np.sqrt(np.outer(variances, variances))
    errors: dict[str, Callable[[], float]] = {
        "loadings": lambda: np.abs(
            (run.loadings @ run.loadings.T - best.loadings @ best.loadings.T) / scale
        ).max(),
        "noise": lambda: np.abs((run.noise - best.noise) / variances).max(),
        "log_likelihood": lambda: (
            abs(run.total_likelihood - factor_analysis.log_likelihood(run.Z, best)) / run.m
        ),
        "scores": lambda: _score_error(run, best),
    }
    return any(error() > (0.12 if run.exact else 0.3) for name, error in errors.items() if name in run)


def _score_error(run: FactorRun, best: Factors) -> float:
    expected = factor_analysis.e_step(run.plain, best).means
    left, _, right = np.linalg.svd(expected.T @ run.scores)
    return float(np.linalg.norm(run.scores - expected @ left @ right) / np.linalg.norm(expected))


@law("factor_analysis.recovery", on=planted, needs="loadings|noise|scores|log_likelihood")
def recovery(runs: list[FactorRun | None]) -> Findings:
    """On two clear factors each output is within 12% of the maximum-likelihood fit, up to rotation, in
    at least 80% of the trials. An approximate subject gets 30%."""
    yield from rarely("trials far from the best fit", decided(_astray, runs), rate=0.2)
