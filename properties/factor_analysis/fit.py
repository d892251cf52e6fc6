"""Certificates on a single factor analysis."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.draw import Draw
from unsupcheck.oracle import factor_analysis
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import LIMIT, Findings, at_most, compare, either
from unsupcheck.properties.factor_analysis.run import FactorRun
from unsupcheck.properties.gmm.run import MODEST_GAIN
from unsupcheck.properties.law import Experiment, law
from unsupcheck.properties.shared import UNCAPPED, seeded, sometimes, well_behaved


def data_and_k(draw: Draw) -> tuple[Array, int]:
    """Mostly with more rows than columns and few factors, so that the likelihood has a maximum."""
    X = draw.data(rows=12, columns=draw.pick((3, 3, 5)))
    d = X.shape[1]
    return X, min(len(X), draw.between(1, min(3, d - 1 if draw.chance(0.2) else (d - 1) // 2)))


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


fit = Experiment("fit", cases, climbs=True, stressed=0.25, effort=2)
well_behaved("factor_analysis", fit)
seeded(
    "factor_analysis",
    lambda draw: {name: v for name, v in cases(draw).items() if name != "init"} | {"max_iter": 2},
)


@law("factor_analysis.reported-likelihood", on=fit, needs="log_likelihood loadings noise")
def reported_likelihood(run: FactorRun) -> Findings:
    """The reported log-likelihood is that of N(mean, Lambda Lambda^T + Psi). One from before the last
    step is no higher, and at convergence nearly the same."""
    got, end = run.total_likelihood, run.at_end
    if run.final("objective_at"):
        readings = [end, run.assess(run.factors, run.plain)] if run.conventions.get("ddof") else [end]
        yield from either(
            *([compare("log-likelihood", got, at.likelihood, at.likelihood_error)] for at in readings)
        )
    elif run.exact and not run.undefined() and run.noise.min() > 100 * run.floor:
        most = max(end.likelihood, run.assess(run.factors, run.plain).likelihood)
        yield at_most(
            "log-likelihood", got, most, end.likelihood_error, run.m * run.floor * (1 / run.noise).sum()
        )
        if run.uncapped:
            gain = abs(run.assess(run.step(run.factors)).likelihood - end.likelihood)
            slack = MODEST_GAIN * run.m + 10 * gain + most - end.likelihood
            yield compare("log-likelihood", got, end.likelihood, end.likelihood_error, slack)


def scores_are_final(run: FactorRun) -> Findings:
    """Standardizing may divide by m or by m - 1."""
    expected = factor_analysis.e_step(run.plain, run.factors).means
    unit = run.at_end.error * (1 + np.abs(expected).max())
    factors = (1, 1 / run.stretch) if run.on_correlations else (1,)
    return either(*([compare("scores", run.scores, factor * expected, unit)] for factor in factors))


def scores_are_previous(run: FactorRun) -> Findings:
    """The M-step leaves Psi = diag(S - Lambda E[z x^T]), which ties it to the scores that it was given."""
    stretch = run.stretch if run.conventions.get("ddof") else 1
    variances = (run.Z**2).mean(axis=0)
    explained = (run.loadings * (run.Z.T @ run.scores) * stretch / run.m).sum(axis=1)
    unit = run.at_end.error * (variances + np.abs(explained))
    yield compare("noise", run.noise, variances - explained, unit, run.floor)


@law("factor_analysis.scores", on=fit, needs="scores")
def scores(run: FactorRun) -> Findings:
    """The scores are the posterior means Lambda^T (Lambda Lambda^T + Psi)^-1 (x - mean). Alone, they are some
    linear map of x - mean."""
    if run.has_factors:
        final = list(scores_are_final(run))
        previous = [] if run.final("assignments_at") or not run.textbook else list(scores_are_previous(run))
        yield from previous if previous and previous[0].ratio <= LIMIT else final
    elif not run.undefined():
        axes, singular, _ = np.linalg.svd(run.plain / run.plain.std(axis=0), full_matrices=False)
        offset = (run.top / run.deviations).max()
        unit = run.eps * run.m * offset * singular[0] / singular[-1] * (1 + np.abs(run.scores).max())
        yield compare("mean of the scores", run.scores.mean(axis=0), np.zeros(run.k), unit)
        yield compare("scores", run.scores, axes @ (axes.T @ run.scores), unit)
