"""Laws that watch factor analysis move."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle import factor_analysis
from unsupcheck.oracle._inputs import Array
from unsupcheck.oracle.factor_analysis import Factors
from unsupcheck.properties.evidence import Findings, at_least, compare, either
from unsupcheck.properties.factor_analysis.fit import data_and_k, start
from unsupcheck.properties.factor_analysis.run import Assessed, FactorRun
from unsupcheck.properties.gmm.run import MODEST_GAIN
from unsupcheck.properties.law import Experiment, Subject, law
from unsupcheck.properties.shared import TINY_TOL, consecutive

Pair = tuple[FactorRun, FactorRun]


def _started(draw: Draw) -> Values:
    X, k = data_and_k(draw)
    return {"X": X, "k": k, "init": start(draw, X, k), "max_iter": 1, "tol": TINY_TOL, "seed": draw.seed()}


def _gram(matrix: Array) -> Array:
    return matrix @ matrix.T


def _same_scores(run: FactorRun, factors: Factors, error: float) -> Findings:
    """Scores may be rotated with the loadings, so they are first turned to fit."""
    expected = factor_analysis.e_step(run.plain, factors).means
    left, _, right = np.linalg.svd(expected.T @ run.scores)
    slack = np.abs(expected).max() * run.floor * (1 / factors.noise).sum()
    yield compare("scores", run.scores, expected @ left @ right, error * (1 + np.abs(expected).max()), slack)


def _same_likelihood(run: FactorRun, factors: Factors, error: float) -> Findings:
    at = run.assess(factors)
    slack = run.m * run.floor * (1 / factors.noise).sum()
    yield compare(
        "log-likelihood", run.total_likelihood, at.likelihood, at.likelihood_error + run.m * error, slack
    )


def _is_the_step(run: FactorRun, origin: Factors, before: Assessed) -> Findings:
    expected = run.step(origin)
    after, variances = run.assess(expected), (run.Z**2).mean(axis=0)
    if "noise" in run and np.array_equal(run.noise, origin.noise):
        moved = max(np.abs(new - old).max() for new, old in zip(expected, origin))
        if after.likelihood - before.likelihood <= MODEST_GAIN * run.m or moved <= run.small_move:
            return  # it broke out before storing a small step
    if "loadings" in run:
        unit = before.error * np.sqrt(np.outer(variances, variances))
        yield compare("Lambda Lambda^T", _gram(run.loadings), _gram(expected.loadings), unit)
    if "noise" in run:
        yield compare("noise", run.noise, expected.noise, before.error * variances, run.floor)
    if not run.has_factors:  # else the laws on a single fit tie these to the parameters
        error = before.error * (variances / expected.noise).sum() + after.error
        for name, same in (("scores", _same_scores), ("log_likelihood", _same_likelihood)):
            if name in run:
                yield from either(same(run, expected, error), same(run, origin, before.error))


step = Experiment("step", _started, climbs=True, stressed=0.25)


@law("factor_analysis.one-step", on=step, needs="init max_iter loadings|noise|scores|log_likelihood textbook")
def one_step(run: FactorRun) -> Findings:
    """One step from a given start is the E-step and then the M-step."""
    return _is_the_step(run, run.start, run.at_start)


def _prefix_cases(draw: Draw) -> Values:
    values = _started(draw)
    if draw.chance(0.35) and draw.table is None and not draw.stress:
        # Many columns of noise: a truncated solver has no gap in the spectrum to lean on.
        X = draw.rng.normal(size=(50, 44)).round(2)
        return values | {"X": X, "k": 1, "init": start(draw, X, 1), "max_iter": draw.pick((3, 4, 5, 6))}
    return values | {"max_iter": draw.pick((1, 2, 3, 5, 10))}


prefix = Experiment("prefix", _prefix_cases, consecutive, effort=2)


@law(
    "factor_analysis.monotone-likelihood",
    on=prefix,
    needs="max_iter loadings+noise|log_likelihood init|repeatable exact",
)
def monotone_likelihood(runs: Pair) -> Findings:
    """The log-likelihood never falls from one step to the next."""
    first, second = runs
    if first.has_factors:
        trace = np.array([first.at_end.likelihood, second.at_end.likelihood])
        unit = first.at_end.likelihood_error + second.at_end.likelihood_error
        # A floor that is added to the noise costs what a ridge does.
        slack = (
            first.m
            / 2
            * min(first.floor * (1 / second.noise).sum(), (first.floor**2 / second.noise**2).sum() * 10)
        )
        yield at_least("log-likelihood by step", trace, trace[[0, 0]], unit, slack)
    elif not first.undefined():
        trace = np.array([first.total_likelihood, second.total_likelihood])
        unit = first.eps * first.m * (first.m + np.abs(trace).max())
        yield at_least("log-likelihood by step", trace, trace[[0, 0]], unit, MODEST_GAIN * first.m)


@law("factor_analysis.next-step", on=prefix, needs="init max_iter loadings noise textbook")
def next_step(runs: Pair) -> Findings:
    """With max_iter one higher the result is one more EM step, unless the shorter fit had converged."""
    first, second = runs
    if not np.array_equal(first.noise, second.noise):
        yield from _is_the_step(second, first.factors, first.at_end)


@law("factor_analysis.start-honored", on=step, needs="init loadings noise exact")
def start_honored(run: FactorRun) -> Findings:
    """The result has no lower a log-likelihood than the given start."""
    if run.start.noise.min() < 2 * run.floor:  # it may not stay where the floor is
        return
    unit = run.at_start.likelihood_error + run.at_end.likelihood_error
    slack = run.m * run.floor * (1 / run.noise).sum()
    yield at_least("log-likelihood", run.at_end.likelihood, run.at_start.likelihood, unit, slack)


def _mirrored(subject: Subject, values: Values) -> Pair:
    X, init = values["X"], values["init"]
    other = {name: value[::-1] for name, value in init.items()}
    return subject(values), subject(values, X=(X[0] - X)[::-1, ::-1], init=other)


mirror = Experiment("mirror", _started, _mirrored)


@law("factor_analysis.invariance", on=mirror, needs="init max_iter loadings textbook")
def invariance(runs: Pair) -> Findings:
    """Reordering the rows and columns, and mirroring and shifting the data, does the same to a step."""
    first, second = runs
    variances = (first.Z**2).mean(axis=0)
    unit = (first.at_start.error + second.at_start.error) * np.sqrt(np.outer(variances, variances))
    yield compare(
        "Lambda Lambda^T after the change", _gram(second.loadings[::-1]), _gram(first.loadings), unit
    )
