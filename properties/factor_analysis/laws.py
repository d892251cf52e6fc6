"""Certificates on a single factor analysis."""

import numpy as np

from unsupcheck.fixtures.case import Values, without
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.allowances import MODEST_GAIN
from unsupcheck.properties.common_fields import UNCAPPED
from unsupcheck.properties.common_laws import sometimes
from unsupcheck.properties.evidence import Findings, Range, Undecided, at_most, compare, either
from unsupcheck.properties.factor_analysis.observation import FactorFit
from unsupcheck.properties.law import Experiment, law
from unsupcheck.properties.likelihood import STEP_BACK, last_gain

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
