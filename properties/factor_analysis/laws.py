"""The laws of factor analysis."""

from collections.abc import Callable
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values, without
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle import factor_analysis, pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.oracle.factor_analysis import Factors
from unsupcheck.properties.common import (
    STEP_BACK,
    Missed,
    as_is_and_mirrored,
    consecutive,
    first_step,
    in_most_trials,
    last_gain,
    planned_trials,
    sometimes,
)
from unsupcheck.properties.evidence import Findings, Undecided, at_least, at_most, compare, either
from unsupcheck.properties.factor_analysis.model import Assessed, FactorFit
from unsupcheck.properties.fields import TINY_TOL, UNCAPPED
from unsupcheck.properties.fit import MODEST_GAIN, small_move
from unsupcheck.properties.law import Experiment, Law, Subject, law
from unsupcheck.properties.quantity import Range

# ---- Certificates on a single factor analysis.

_CLEAR_OF_THE_FLOOR = 100  # times the floor: nearer to it, the floor steers the noise
_EASY = 20  # a condition of the correlations, up to which a general optimizer needs few steps


def data_and_k(draw: Draw) -> tuple[Array, int]:
    """Mostly with more rows than columns and few factors, so that the likelihood has a maximum."""
    X = draw.data(rows=12, columns=draw.pick((3, 3, 5)))
    d = X.shape[1]
    k = draw.given_k or draw.between(1, min(3, d - 1 if draw.chance(0.2) else (d - 1) // 2))
    return X, min(len(X), k)


def start(draw: Draw, X: Array, k: int) -> Values:
    deviations = np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    loadings = deviations[:, None] * draw.rng.normal(size=(len(deviations), k)) / 2
    return {"loadings": loadings, "noise": deviations**2 * draw.rng.uniform(0.3, 1.2, size=len(deviations))}


def cases(draw: Draw) -> Values:
    X, k = data_and_k(draw)
    converge = draw.chance(0.3) and not draw.large
    return {"X": X, "k": k} | sometimes(
        draw,
        init=(0.25, start(draw, X, k)),
        max_iter=(1 if draw.large else 0.95, UNCAPPED if converge else draw.between(1, 6)),
        seed=(0.9, draw.seed()),
    )


single = Experiment("fit", cases, grows=True, stressed=0.25, effort=2)


def short_cases(draw: Draw) -> Values:
    return without(cases(draw), "init") | {"max_iter": 2}


def _last_step_of_likelihood(fit: FactorFit) -> Range:
    """How far a log-likelihood from before the last step may lie from that of the returned parameters."""
    if not fit.exact or fit.undefined() or fit.noise.min() <= _CLEAR_OF_THE_FLOOR * fit.floor:
        raise Undecided("the log-likelihood may be one step old, and that step may have gone either way")
    end = fit.at_end.likelihood
    other_divisor = max(at.likelihood for at in fit.at_end_by_divisor) - end
    gain = last_gain(fit, fit.assess(fit.step(fit.factors)).likelihood - end)
    if not fit.uncapped:
        if fit.recorded and fit.total_likelihood < end - gain:  # no earlier step is there to hold it to
            raise Undecided(
                "the log-likelihood may be one step old, and that step may have gained any amount"
            )
        gain = np.inf
    return Range(under=gain + other_divisor, over=min(gain, fit.floor_loss(fit.noise)) + other_divisor)


@law("factor_analysis.reported-likelihood", on=single, needs="log_likelihood loadings noise")
def reported_likelihood(fit: FactorFit) -> Findings:
    """The reported log-likelihood is that of N(mean, Lambda Lambda^T + Psi). One from before the last
    step is no higher, and at convergence nearly the same."""
    readings = fit.at_end_by_divisor if fit.objective_is_final else [fit.at_end]
    allowance = 0.0 if fit.objective_is_final else _last_step_of_likelihood(fit)
    got = fit.total_likelihood
    return either(
        *([compare("log-likelihood", got, at.likelihood, at.likelihood_error, allowance)] for at in readings)
    )


@law("factor_analysis.converged", on=single, needs="loadings noise exact")
def converged(fit: FactorFit) -> Findings:
    """At convergence one more EM step gains under 0.1 a row. Under least squares each column's
    noise is what the factors leave of its variance, within a tenth of that variance."""
    if not fit.uncapped or fit.undefined():
        return
    if not (fit.recorded or "max_iter" in fit.controls) and np.linalg.cond(np.corrcoef(fit.Z.T)) > _EASY:
        raise Undecided("the columns are nearly dependent, so a cap of the subject's own may end the fit")
    if fit.by_least_squares:
        variances = fit.Z.var(axis=0)
        left = np.maximum(variances - (fit.loadings**2).sum(axis=1), 0)
        unit = fit.eps * fit.terms * variances * (fit.top / fit.deviations) ** 2
        yield compare("noise", np.maximum(fit.noise, 0), left, unit, variances / 10 + fit.floor)
    else:
        stepped = fit.step(fit.factors)
        after = fit.assess(stepped._replace(noise=np.maximum(stepped.noise, fit.floor)))
        gain, unit = (
            after.likelihood - fit.at_end.likelihood,
            after.likelihood_error + fit.at_end.likelihood_error,
        )
        allowance = fit.floor_loss(fit.noise) / fit.m
        yield at_most("gain of one more step", gain / fit.m, STEP_BACK * MODEST_GAIN, unit / fit.m, allowance)


def scores_are_final(fit: FactorFit) -> Findings:
    """Standardizing may divide by m or by m - 1."""
    readings = list(fit.readings_of_scores(fit.factors))
    error = fit.at_end.error * (np.linalg.cond(np.corrcoef(fit.Z.T)) if fit.by_least_squares else 1)
    unit = error * (1 + np.abs(readings[0]).max())
    factors = (1, 1 / fit.stretch) if fit.on_correlations else (1,)
    return either(*([compare("scores", fit.scores, f * each, unit)] for each in readings for f in factors))


def scores_are_previous(fit: FactorFit) -> Findings:
    """The M-step leaves Psi = diag(S - Lambda E[z x^T]), which ties it to the scores that it was given."""
    variances = (fit.Z**2).mean(axis=0)
    explained = (fit.loadings * (fit.Z.T @ fit.scores) * fit.divisor_stretch / fit.m).sum(axis=1)
    unit = fit.at_end.error * (variances + np.abs(explained))
    yield compare("noise", fit.noise, variances - explained, unit, fit.floor)


@law("factor_analysis.scores", on=single, needs="scores")
def scores(fit: FactorFit) -> Findings:
    """The scores are the posterior means Lambda^T (Lambda Lambda^T + Psi)^-1 (x - mean). A fit by least
    squares may invert the data's covariance instead. Alone, they are some linear map of x - mean."""
    if fit.has_factors:
        final = list(scores_are_final(fit))
        yield from fit.assignments(final=final, previous=scores_are_previous(fit) if fit.textbook else final)
    elif not fit.undefined():
        axes, singular, _ = np.linalg.svd(fit.plain / fit.plain.std(axis=0), full_matrices=False)
        offset = (fit.top / fit.deviations).max()
        unit = fit.eps * fit.terms * offset * singular[0] / singular[-1] * (1 + np.abs(fit.scores).max())
        yield compare("mean of the scores", fit.scores.mean(axis=0), np.zeros(fit.k), unit)
        yield compare("scores", fit.scores, axes @ (axes.T @ fit.scores), unit)


# ---- Laws that watch factor analysis move.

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


# ---- Statistical laws for factor analysis: each case holds all its trials.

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
