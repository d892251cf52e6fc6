"""The laws of factor analysis."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values, without
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle import factor_analysis, pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.oracle.factor_analysis import Factors
from unsupcheck.properties.common import (
    Missed,
    as_is_and_mirrored,
    consecutive,
    first_step,
    in_most_trials,
    planned_trials,
    sometimes,
)
from unsupcheck.properties.conventions import EXACT, REPEATABLE, SAVED, TEXTBOOK
from unsupcheck.properties.derived import DENSITY
from unsupcheck.properties.evidence import Findings, at_least, at_most, compare, either
from unsupcheck.properties.factor_analysis.model import (
    BY_LIKELIHOOD,
    FACTORS,
    Assessed,
    FactorFit,
    floor,
    floor_dip,
    floor_in_likelihood,
    floor_in_scores,
    full_rank,
    gram,
    last_step_of_likelihood,
    likelihood_is_bounded,
    new_rows_given,
    noise_moved,
    start_is_above_the_floor,
    step_was_stored,
    stopping_tolerance,
    uncapped,
    unfinished_least_squares,
)
from unsupcheck.properties.fields import TINY_TOL, UNCAPPED
from unsupcheck.properties.fit import MODEST_GAIN
from unsupcheck.properties.law import Experiment, Law, Need, Subject, assuming, has, law
from unsupcheck.properties.likelihood import STEP_BACK, by_step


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


# Laws on a single fit.


def cases(draw: Draw) -> Values:
    X, k = data_and_k(draw)
    converge = draw.chance(0.45) and not draw.large
    return (
        {"X": X, "k": k}
        | sometimes(
            draw,
            init=(0.25, start(draw, X, k)),
            max_iter=(1 if draw.large else 0.95, UNCAPPED if converge else draw.between(1, 6)),
            seed=(0.9, draw.seed()),
        )
        | sometimes(draw, X_new=(0.9, draw.new_rows(X)))
    )


single = Experiment("fit", cases, grows=True, stressed=0.25, effort=2)


def short_cases(draw: Draw) -> Values:
    return without(cases(draw), "init") | {"max_iter": 2}


@law("factor_analysis.reported-likelihood", on=single, needs=[has.log_likelihood, has.loadings, has.noise])
def reported_likelihood(fit: FactorFit) -> Findings:
    """The reported log-likelihood is that of N(mean, Lambda Lambda^T + Psi). If computed before the last
    step, it is no higher, and at convergence nearly the same."""
    got = fit.total_likelihood
    if fit.objective_is_final:
        yield from either(*([compare("log-likelihood", got, at.L)] for at in fit.at_end_by_divisor))
    else:
        yield compare("log-likelihood", got, fit.L, allow=last_step_of_likelihood(fit))


# Code that takes no max_iter may give up on a hard case, as optimizers do. `fixed-point` counts those.
@law("factor_analysis.converged", on=single, needs=[has.loadings, has.noise, has.max_iter | SAVED, EXACT])
@assuming(uncapped, full_rank)
def converged(fit: FactorFit) -> Findings:
    """At convergence one more EM step gains under 0.1 a row. Under least squares each column's
    noise is what the factors leave of its variance, within a tenth of that variance."""
    if fit.by_least_squares:
        left = fit.column_variances(np.maximum(fit.variances - (fit.loadings**2).sum(axis=1), 0))
        yield compare(
            "noise", np.maximum(fit.noise, 0), left, allow=unfinished_least_squares(fit) + floor(fit)
        )
    else:
        loadings, noise = fit.step(fit.factors)
        gain = fit.assess(Factors(loadings, np.maximum(noise, fit.floor))).L - fit.L
        allow = 1 / fit.m * floor_in_likelihood(fit, fit.noise)
        yield at_most("gain of one more step", gain / fit.m, STEP_BACK * MODEST_GAIN, allow=allow)


def scores_are_final(fit: FactorFit) -> Findings:
    return either(*([compare("scores", fit.scores, means)] for means in fit.posterior_means(fit.plain)))


def scores_are_previous(fit: FactorFit) -> Findings:
    """The M-step leaves Psi = diag(S - Lambda E[z x^T]), which ties it to the scores that it was given."""
    explained = (fit.loadings * (fit.Z.T @ fit.scores) * fit.divisor_stretch / fit.m).sum(axis=1)
    yield compare("noise", fit.noise, fit.variance_less(explained), allow=floor(fit))


@law("factor_analysis.scores", on=single, needs=[has.scores])
@assuming(likelihood_is_bounded)
def scores(fit: FactorFit) -> Findings:
    """The scores are the posterior means Lambda^T (Lambda Lambda^T + Psi)^-1 (x - mean). A fit by least
    squares may invert the data's covariance instead. If no parameters are returned, the scores are some
    linear map of x - mean."""
    if fit.has_factors:
        final = list(scores_are_final(fit))
        yield from fit.assignments(final=final, previous=scores_are_previous(fit) if fit.textbook else final)
    else:
        projected = fit.projected_scores()
        yield compare(
            "mean of the scores", fit.scores.mean(axis=0), replace(projected, value=np.zeros(fit.k))
        )
        yield compare("scores", fit.scores, projected)


@law("factor_analysis.new-rows", on=single, needs=[has.X_new, has.transformed, FACTORS], minor=True)
@assuming(new_rows_given)
def new_rows(fit: FactorFit) -> Findings:
    """New rows get their posterior means, about the mean of the training rows."""
    readings = fit.posterior_means(fit.plain_new_rows)
    return either(*([compare("transformed", fit.transformed, means)] for means in readings))


@law(
    "factor_analysis.density",
    on=single,
    needs=[has.covariance | has.precision | DENSITY, FACTORS],
    minor=True,
)
def density(fit: FactorFit) -> Findings:
    """The model's covariance is Lambda Lambda^T + Psi, and the precision is its inverse. The log-densities of
    new rows and their score are those of the Gaussian with that covariance and the data's mean."""
    yield from fit.gaussian.held_to()
    if "covariance" in fit:
        yield compare("covariance", fit.covariance, fit.model_covariance)


@law("factor_analysis.converged-likelihood", on=single, needs=[has.converged_likelihood, FACTORS], minor=True)
def converged_likelihood(fit: FactorFit) -> Findings:
    """The log-likelihood on which the loop stopped is within 0.01 a row of that of the returned factors."""
    yield compare("log-likelihood", fit.converged_likelihood, fit.L, allow=stopping_tolerance(fit))


# Laws that watch factor analysis move.


def _started(draw: Draw) -> Values:
    X, k = data_and_k(draw)
    return {"X": X, "k": k, "init": start(draw, X, k), "max_iter": 1, "tol": TINY_TOL, "seed": draw.seed()}


def _same_scores(fit: FactorFit, at: Assessed) -> Findings:
    yield compare("scores", fit.scores, fit.scores_at(at), allow=floor_in_scores(fit, at.factors))


def _same_likelihood(fit: FactorFit, at: Assessed) -> Findings:
    yield compare(
        "log-likelihood", fit.total_likelihood, at.L, allow=floor_in_likelihood(fit, at.factors.noise)
    )


@assuming(step_was_stored)
def _is_the_step(fit: FactorFit, before: Assessed, after: Assessed) -> Findings:
    """The parameters are those after the step. The other outputs belong to either end of it."""
    loadings, noise = after.factors
    if "loadings" in fit:
        yield compare("Lambda Lambda^T", gram(fit.loadings), fit.common_part(loadings, before))
    if "noise" in fit:
        yield compare("noise", fit.noise, fit.noise_after(noise, before), allow=floor(fit))
    if not fit.has_factors:  # else the laws on a single fit tie these to the parameters
        for name, same in (("scores", _same_scores), ("log_likelihood", _same_likelihood)):
            if name in fit:
                yield from either(*(same(fit, at) for at in fit.ends_of_step(before, after)))


step = Experiment("step", _started, grows=True, stressed=0.25, from_call=first_step)
_RESULT = has.loadings | has.noise | has.scores | has.log_likelihood


@law("factor_analysis.one-step", on=step, needs=[has.init, has.max_iter, _RESULT, TEXTBOOK])
def one_step(fit: FactorFit) -> Findings:
    """One step from a given start is the E-step and then the M-step."""
    return _is_the_step(fit, fit.at_start, fit.assess(fit.step(fit.start)))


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
    needs=[has.max_iter, FACTORS | has.log_likelihood, has.init | REPEATABLE, EXACT, BY_LIKELIHOOD],
)
@assuming(likelihood_is_bounded)
def monotone_likelihood(before: FactorFit, after: FactorFit) -> Findings:
    """The log-likelihood never falls from one step to the next, even if it is reported a step late."""
    seen, level = by_step(before.L, after.L), by_step(before.L, before.L)
    yield at_least("log-likelihood by step", seen, level, allow=floor_dip(after))
    if before.has_factors and "log_likelihood" in after and noise_moved(before, after):
        reported = replace(after.L, value=after.total_likelihood)
        least = replace(before.L, value=min(at.likelihood for at in before.at_end_by_divisor))
        allow = stopping_tolerance(before) + floor_in_likelihood(before, after.noise)
        yield at_least("log-likelihood", reported, least, allow=allow)


@law(
    "factor_analysis.next-step", on=prefix, needs=[has.init, has.max_iter, has.loadings, has.noise, TEXTBOOK]
)
@assuming(noise_moved)
def next_step(before: FactorFit, after: FactorFit) -> Findings:
    """With max_iter one higher the result is one more EM step, unless the shorter fit had converged."""
    return _is_the_step(after, before.at_end, before.assess(before.step(before.factors)))


@law(
    "factor_analysis.start-honored", on=step, needs=[has.init, has.loadings, has.noise, EXACT, BY_LIKELIHOOD]
)
@assuming(start_is_above_the_floor)
def start_honored(fit: FactorFit) -> Findings:
    """The result has no lower a log-likelihood than the given start."""
    yield at_least("log-likelihood", fit.L, fit.at_start.L, allow=floor_in_likelihood(fit, fit.noise))


def _mirrored(subject: Subject, values: Values) -> tuple[FactorFit, FactorFit]:
    return as_is_and_mirrored(subject, values, shift=values["X"][0])


mirror = Experiment("mirror", _started, _mirrored)


@law("factor_analysis.invariance", on=mirror, needs=[has.init, has.max_iter, has.loadings, TEXTBOOK])
def invariance(first: FactorFit, second: FactorFit) -> Findings:
    """Reordering the rows and columns, and mirroring and shifting the data, does the same to a step."""
    expected = first.common_part(first.loadings, first.at_start, second.at_start)
    yield compare("Lambda Lambda^T after the change", gram(second.loadings[::-1]), expected)


# Statistical laws: each case holds all its trials.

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
    law_id: str, what: str, rate_for_two: float, needs: Sequence[Need], **options: Any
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
    [has.loadings, has.noise, EXACT],
    refusal_misses=False,
)
def fixed_point(fit: FactorFit, planted: Array) -> bool:
    """At convergence one more EM step gains under 0.002 a row, or, for a fit by least squares, one more
    principal-axis step moves it by under 1% of a variance. This holds in at least 85% of the trials with two
    factors, and in half of those with 1 to 8."""
    if fit.by_least_squares:
        return fit.distance(fit.least_squares_step(fit.noise, fit.residual_scales)) > AT_REST
    return fit.assess(fit.step(fit.factors)).likelihood - fit.at_end.likelihood > 2e-3 * fit.m


def _best_fit(fit: FactorFit) -> Factors:
    if fit.by_least_squares:
        best, scales = fit.least_squares_step(fit.variances / 3, fit.residual_scales), fit.residual_scales
        for _ in range(50):
            best = fit.least_squares_step(best.noise, scales)
        return best
    variances, axes = pca.principal_axes(pca.covariance(fit.Z))
    start = Factors(axes[: fit.k].T * np.sqrt(variances[: fit.k]) * 0.9, fit.variances / 3)
    return factor_analysis.em(fit.Z, start, tol=1e-5).factors


@_over_factors("factor_analysis.recovery", "trials far from the best fit", 0.2, [_RESULT])
def recovery(fit: FactorFit, planted: Array) -> bool:
    """On clear factors each output is within 12% of the best fit under the subject's objective, up to
    rotation: in at least 80% of the trials with two factors, and in half of those with 1 to 8. An approximate
    subject gets 30%."""
    best, errors = _best_fit(fit), []
    if "loadings" in fit:
        scale = np.sqrt(np.outer(fit.variances, fit.variances))
        errors.append(np.abs((gram(fit.loadings) - gram(best.loadings)) / scale).max())
    if "noise" in fit:
        errors.append(np.abs((fit.noise - best.noise) / fit.variances).max())
    if "log_likelihood" in fit:
        errors.append(abs(fit.total_likelihood - factor_analysis.log_likelihood(fit.Z, best)) / fit.m)
    if "scores" in fit:
        turned = map(fit.turned_to_fit, fit.readings_of_scores(best, fit.plain))
        errors.append(min(np.linalg.norm(fit.scores - right) / np.linalg.norm(right) for right in turned))
    return any(error > (0.12 if fit.exact else 0.3) for error in errors)
