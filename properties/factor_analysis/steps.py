"""Laws that watch factor analysis move."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle import factor_analysis
from unsupcheck.oracle._inputs import Array
from unsupcheck.oracle.factor_analysis import Factors
from unsupcheck.properties.allowances import MODEST_GAIN, small_move
from unsupcheck.properties.common_fields import TINY_TOL
from unsupcheck.properties.common_laws import as_is_and_mirrored, consecutive, first_step
from unsupcheck.properties.evidence import Findings, at_least, compare, either
from unsupcheck.properties.factor_analysis.laws import data_and_k, start
from unsupcheck.properties.factor_analysis.observation import Assessed, FactorFit
from unsupcheck.properties.law import Experiment, Subject, law

Pair = tuple[FactorFit, FactorFit]


def _started(draw: Draw) -> Values:
    X, k = data_and_k(draw)
    return {"X": X, "k": k, "init": start(draw, X, k), "max_iter": 1, "tol": TINY_TOL, "seed": draw.seed()}


def _gram(matrix: Array) -> Array:
    return matrix @ matrix.T


def _same_scores(fit: FactorFit, factors: Factors, error: float) -> Findings:
    """Scores may be rotated with the loadings, so they are first turned to fit."""
    expected = factor_analysis.e_step(fit.plain, factors).means
    left, _, right = np.linalg.svd(expected.T @ fit.scores)
    allowance = np.abs(expected).max() * fit.floor * (1 / factors.noise).sum()
    yield compare(
        "scores", fit.scores, expected @ left @ right, error * (1 + np.abs(expected).max()), allowance
    )


def _same_likelihood(fit: FactorFit, factors: Factors, error: float) -> Findings:
    at = fit.assess(factors)
    allowance = fit.floor_loss(factors.noise)
    yield compare(
        "log-likelihood", fit.total_likelihood, at.likelihood, at.likelihood_error + fit.m * error, allowance
    )


def _is_the_step(fit: FactorFit, origin: Factors, before: Assessed) -> Findings:
    expected = fit.step(origin)
    after, variances = fit.assess(expected), (fit.Z**2).mean(axis=0)
    if "noise" in fit and np.array_equal(fit.noise, origin.noise):
        moved = max(np.abs(new - old).max() for new, old in zip(expected, origin))
        if after.likelihood - before.likelihood <= MODEST_GAIN * fit.m or moved <= small_move(fit):
            return  # it broke out before storing a small step
    if "loadings" in fit:
        unit = before.error * np.sqrt(np.outer(variances, variances))
        yield compare("Lambda Lambda^T", _gram(fit.loadings), _gram(expected.loadings), unit)
    if "noise" in fit:
        yield compare("noise", fit.noise, expected.noise, before.error * variances, fit.floor)
    if not fit.has_factors:  # else the laws on a single fit tie these to the parameters
        error = before.error * (variances / expected.noise).sum() + after.error
        for name, same in (("scores", _same_scores), ("log_likelihood", _same_likelihood)):
            if name in fit:
                yield from either(same(fit, expected, error), same(fit, origin, before.error))


step = Experiment("step", _started, grows=True, stressed=0.25, from_call=first_step)


@law("factor_analysis.one-step", on=step, needs="init max_iter loadings|noise|scores|log_likelihood textbook")
def one_step(fit: FactorFit) -> Findings:
    """One step from a given start is the E-step and then the M-step."""
    return _is_the_step(fit, fit.start, fit.at_start)


def _prefix_cases(draw: Draw) -> Values:
    values = _started(draw)
    if draw.chance(0.35) and draw.table is None and not draw.stress:
        # Many columns of noise: a truncated solver has no gap in the spectrum to lean on.
        X = draw.rng.normal(size=(50, 44)).round(2)
        return values | {"X": X, "k": 1, "init": start(draw, X, 1), "max_iter": draw.pick((3, 4, 5, 6))}
    return values | {"max_iter": draw.pick((1, 2, 3, 5, 10))}


prefix = Experiment("prefix", _prefix_cases, consecutive, effort=2)


def _fall_from_the_floor(fit: FactorFit) -> float:
    """A floor that is added to the noise costs what a ridge does. Near the M-step's own maximum that is of
    second order, which is allowed ten times over."""
    shares = fit.floor / fit.noise
    return float(fit.m / 2 * min(shares.sum(), 10 * (shares**2).sum()))


@law(
    "factor_analysis.monotone-likelihood",
    on=prefix,
    needs="max_iter loadings+noise|log_likelihood init|repeatable exact by-likelihood",
)
def monotone_likelihood(fits: Pair) -> Findings:
    """The log-likelihood never falls from one step to the next, even if it is reported a step late."""
    first, second = fits
    if first.has_factors:
        trace = np.array([first.at_end.likelihood, second.at_end.likelihood])
        unit = first.at_end.likelihood_error + second.at_end.likelihood_error
        yield at_least("log-likelihood by step", trace, trace[[0, 0]], unit, _fall_from_the_floor(second))
        if "log_likelihood" in second and not np.array_equal(first.noise, second.noise):
            least = min(at.likelihood for at in first.at_end_by_divisor)
            allowance = MODEST_GAIN * first.m + first.floor_loss(second.noise)
            yield at_least("log-likelihood", second.total_likelihood, least, unit, allowance)
    elif not first.undefined():
        trace = np.array([first.total_likelihood, second.total_likelihood])
        unit = first.eps * first.terms * (first.m + np.abs(trace).max())
        yield at_least("log-likelihood by step", trace, trace[[0, 0]], unit, MODEST_GAIN * first.m)


@law("factor_analysis.next-step", on=prefix, needs="init max_iter loadings noise textbook")
def next_step(fits: Pair) -> Findings:
    """With max_iter one higher the result is one more EM step, unless the shorter fit had converged."""
    first, second = fits
    if not np.array_equal(first.noise, second.noise):
        yield from _is_the_step(second, first.factors, first.at_end)


@law("factor_analysis.start-honored", on=step, needs="init loadings noise exact by-likelihood")
def start_honored(fit: FactorFit) -> Findings:
    """The result has no lower a log-likelihood than the given start."""
    if fit.start.noise.min() < 2 * fit.floor:  # it may not stay where the floor is
        return
    unit = fit.at_start.likelihood_error + fit.at_end.likelihood_error
    allowance = fit.floor_loss(fit.noise)
    yield at_least("log-likelihood", fit.at_end.likelihood, fit.at_start.likelihood, unit, allowance)


def _mirrored(subject: Subject, values: Values) -> Pair:
    return as_is_and_mirrored(subject, values, shift=values["X"][0])


mirror = Experiment("mirror", _started, _mirrored)


@law("factor_analysis.invariance", on=mirror, needs="init max_iter loadings textbook")
def invariance(fits: Pair) -> Findings:
    """Reordering the rows and columns, and mirroring and shifting the data, does the same to a step."""
    first, second = fits
    variances = (first.Z**2).mean(axis=0)
    unit = (first.at_start.error + second.at_start.error) * np.sqrt(np.outer(variances, variances))
    yield compare(
        "Lambda Lambda^T after the change", _gram(second.loadings[::-1]), _gram(first.loadings), unit
    )
