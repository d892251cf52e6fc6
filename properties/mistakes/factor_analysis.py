"""Mistakes in factor analysis."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import factor_analysis
from unsupcheck.oracle._inputs import Array
from unsupcheck.oracle.factor_analysis import Factors
from unsupcheck.properties.factor_analysis.run import FactorRun
from unsupcheck.properties.mistakes.mistake import mistake
from unsupcheck.properties.run import Undecided

_PARAMETERS = ("Lambda Lambda^T", "noise")


def _start(run: FactorRun) -> Factors:
    if not ("init" in run and run.arguments.get("max_iter") == 1):
        raise Undecided("only a single step can be retraced")
    return run.start


def _seen(factors: Factors) -> Values:
    return {"Lambda Lambda^T": factors.loadings @ factors.loadings.T, "noise": factors.noise}


def _with_uncertainty(run: FactorRun, share: float) -> Values:
    """The step with only this share of the posterior covariance in E[z z^T]."""
    means, covariance = factor_analysis.e_step(run.Z, _start(run))
    return _seen(factor_analysis.m_step(run.Z, factor_analysis.Posterior(means, share * covariance)))


def _stepped(run: FactorRun) -> Factors:
    return run.step(_start(run))


@mistake("factor_analysis", *_PARAMETERS)
def posterior_covariance_once(run: FactorRun) -> Values:
    """the posterior covariance is added once instead of once for each row."""
    return {"Lambda Lambda^T": _with_uncertainty(run, 1 / run.m)["Lambda Lambda^T"]}


@mistake("factor_analysis", *_PARAMETERS)
def posterior_covariance_left_out(run: FactorRun) -> Values:
    """E[z z^T] leaves out the posterior covariance."""
    return _with_uncertainty(run, 0)


@mistake("factor_analysis", "noise")
def noise_from_uncentered_data(run: FactorRun) -> Array:
    """the noise update uses the second moments of the uncentered data."""
    return _stepped(run).noise + run.X.mean(axis=0) ** 2


@mistake("factor_analysis", "noise")
def noise_without_uncertainty(run: FactorRun) -> Array:
    """the noise is the squared residual alone, without the factors' posterior covariance."""
    loadings = _stepped(run).loadings
    return ((run.Z - factor_analysis.e_step(run.Z, run.start).means @ loadings.T) ** 2).mean(axis=0)


@mistake("factor_analysis", "noise")
def one_noise_for_all(run: FactorRun) -> Array:
    """all columns share one noise variance, as in probabilistic PCA."""
    noise = _stepped(run).noise
    return np.full_like(noise, noise.mean())


@mistake("factor_analysis", "noise")
def noise_as_deviations(run: FactorRun) -> Array:
    """the noise is returned as standard deviations instead of variances."""
    return np.sqrt(_stepped(run).noise)


@mistake("factor_analysis", "noise")
def noise_not_updated(run: FactorRun) -> Array:
    """the noise is never updated."""
    return _start(run).noise


@mistake("factor_analysis", *_PARAMETERS)
def start_noise_ignored(run: FactorRun) -> Values:
    """the start's noise is ignored in favor of ones."""
    start = _start(run)
    return _seen(run.step(start._replace(noise=np.ones_like(start.noise))))


@mistake("factor_analysis", *_PARAMETERS)
def one_step_too_many(run: FactorRun) -> Values:
    """the loop takes one step more than max_iter."""
    return _seen(run.step(_stepped(run)))


@mistake("factor_analysis", "Lambda Lambda^T")
def loadings_reshaped(run: FactorRun) -> Values:
    """the loadings are reshaped from (k, d) instead of transposed."""
    right = _stepped(run)
    return _seen(right._replace(loadings=right.loadings.T.reshape(right.loadings.shape)))


def _projection(run: FactorRun, factors: Factors) -> Array:
    return np.linalg.solve(factor_analysis.implied_covariance(factors), factors.loadings)


@mistake("factor_analysis", "scores")
def scores_uncentered(run: FactorRun) -> Array:
    """the scores are computed from the uncentered rows."""
    return run.X @ _projection(run, run.factors)


@mistake("factor_analysis", "scores")
def scores_of_the_start(run: FactorRun) -> Array | None:
    """the scores belong to the starting parameters."""
    return run.plain @ _projection(run, run.start) if "init" in run else None


@mistake("factor_analysis", "scores")
def scores_by_regression(run: FactorRun) -> list[Array]:
    """the scores are a projection or a least-squares fit on the loadings, not the posterior means."""
    weighted = run.loadings / run.noise[:, None]
    maps = (
        run.loadings,
        np.linalg.pinv(run.loadings).T,
        weighted @ np.linalg.pinv(run.loadings.T @ weighted),
    )
    return [run.plain @ matrix for matrix in maps]


@mistake("factor_analysis", "log-likelihood")
def determinant_of_the_noise(run: FactorRun) -> float:
    """the log-likelihood has the determinant of the noise alone, not of Lambda Lambda^T + Psi."""
    whole = np.linalg.slogdet(factor_analysis.implied_covariance(run.factors))[1]
    return float(run.at_end.likelihood + run.m / 2 * (whole - np.log(run.noise).sum()))
