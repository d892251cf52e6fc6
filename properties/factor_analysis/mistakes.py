"""Mistakes in factor analysis."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import factor_analysis
from unsupcheck.oracle._inputs import Array
from unsupcheck.oracle.factor_analysis import Factors
from unsupcheck.properties.common import Trials
from unsupcheck.properties.evidence import Undecided
from unsupcheck.properties.factor_analysis.model import FactorFit
from unsupcheck.properties.mistake import mistake

_PARAMETERS = ("Lambda Lambda^T", "noise")


def _start(fit: FactorFit) -> Factors:
    if not ("init" in fit and fit.arguments.get("max_iter") == 1):
        raise Undecided("only a single step can be retraced")
    return fit.start


def _seen(factors: Factors) -> Values:
    return {"Lambda Lambda^T": factors.loadings @ factors.loadings.T, "noise": factors.noise}


def _with_uncertainty(fit: FactorFit, share: float) -> Values:
    """The step with only this share of the posterior covariance in E[z z^T]."""
    means, covariance = factor_analysis.e_step(fit.Z, _start(fit))
    return _seen(factor_analysis.m_step(fit.Z, factor_analysis.Posterior(means, share * covariance)))


def _stepped(fit: FactorFit) -> Factors:
    return fit.step(_start(fit))


@mistake(*_PARAMETERS)
def posterior_covariance_once(fit: FactorFit) -> Values:
    """the posterior covariance is added once instead of once for each row."""
    return {"Lambda Lambda^T": _with_uncertainty(fit, 1 / fit.m)["Lambda Lambda^T"]}


@mistake(*_PARAMETERS)
def posterior_covariance_left_out(fit: FactorFit) -> Values:
    """E[z z^T] leaves out the posterior covariance."""
    return _with_uncertainty(fit, 0)


@mistake("trials that stopped short of a fixed point", "trials far from the best fit", of_several=True)
def posterior_covariance_too_small(trials: Trials) -> bool:
    """E[z z^T] has the posterior covariance once, or not at all, instead of once for each row."""

    def nearer_rest(fit: FactorFit) -> bool:
        means, covariance = factor_analysis.e_step(fit.Z, fit.factors)
        wrong = factor_analysis.m_step(fit.Z, factor_analysis.Posterior(means, covariance / fit.m))
        moves = [np.abs(step.noise - fit.noise).max() for step in (wrong, fit.step(fit.factors))]
        return bool(10 * moves[0] < moves[1])

    return bool(trials.examples) and all(map(nearer_rest, trials.examples))


@mistake("noise")
def noise_from_uncentered_data(fit: FactorFit) -> Array:
    """the noise update uses the second moments of the uncentered data."""
    return _stepped(fit).noise + fit.X.mean(axis=0) ** 2


@mistake("noise")
def noise_without_uncertainty(fit: FactorFit) -> Array:
    """the noise is the squared residual alone, without the factors' posterior covariance."""
    loadings = _stepped(fit).loadings
    return ((fit.Z - factor_analysis.e_step(fit.Z, fit.start).means @ loadings.T) ** 2).mean(axis=0)


@mistake("noise")
def one_noise_for_all(fit: FactorFit) -> Array:
    """all columns share one noise variance, as in probabilistic PCA."""
    noise = _stepped(fit).noise
    return np.full_like(noise, noise.mean())


@mistake("noise")
def noise_as_deviations(fit: FactorFit) -> Array:
    """the noise is returned as standard deviations instead of variances."""
    return np.sqrt(_stepped(fit).noise)


@mistake("noise")
def noise_not_updated(fit: FactorFit) -> Array:
    """the noise is never updated."""
    return _start(fit).noise


@mistake(*_PARAMETERS)
def start_noise_ignored(fit: FactorFit) -> Values:
    """the start's noise is ignored in favor of ones."""
    start = _start(fit)
    return _seen(fit.step(start._replace(noise=np.ones_like(start.noise))))


@mistake(*_PARAMETERS)
def one_step_too_many(fit: FactorFit) -> Values:
    """the loop takes one step more than max_iter."""
    return _seen(fit.step(_stepped(fit)))


@mistake("Lambda Lambda^T")
def loadings_reshaped(fit: FactorFit) -> Values:
    """the loadings are reshaped from (k, d) instead of transposed."""
    right = _stepped(fit)
    return _seen(right._replace(loadings=right.loadings.T.reshape(right.loadings.shape)))


def _projection(fit: FactorFit, factors: Factors) -> Array:
    return np.linalg.solve(factor_analysis.implied_covariance(factors), factors.loadings)


@mistake("scores")
def scores_uncentered(fit: FactorFit) -> Array:
    """the scores are computed from the uncentered rows."""
    return fit.X @ _projection(fit, fit.factors)


@mistake("scores")
def scores_of_the_start(fit: FactorFit) -> Array | None:
    """the scores belong to the starting parameters."""
    return fit.plain @ _projection(fit, fit.start) if "init" in fit else None


@mistake("scores")
def scores_by_regression(fit: FactorFit) -> list[Array]:
    """the scores are a projection or a least-squares fit on the loadings, not the posterior means."""
    weighted = fit.loadings / fit.noise[:, None]
    maps = (
        fit.loadings,
        np.linalg.pinv(fit.loadings).T,
        weighted @ np.linalg.pinv(fit.loadings.T @ weighted),
    )
    return [fit.plain @ matrix for matrix in maps]


@mistake("log-likelihood")
def determinant_of_the_noise(fit: FactorFit) -> float:
    """the log-likelihood has the determinant of the noise alone, not of Lambda Lambda^T + Psi."""
    whole = np.linalg.slogdet(factor_analysis.implied_covariance(fit.factors))[1]
    return float(fit.at_end.likelihood + fit.m / 2 * (whole - np.log(fit.noise).sum()))
