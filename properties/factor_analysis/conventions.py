"""The contract of `factor_analysis`, and the probes for its conventions."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import factor_analysis, pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.evidence import LIMIT, worst
from unsupcheck.properties.factor_analysis.fit import scores_are_final, scores_are_previous
from unsupcheck.properties.factor_analysis.run import FactorRun
from unsupcheck.properties.gmm.run import MOST_RIDGE
from unsupcheck.properties.law import Function, Subject
from unsupcheck.properties.probing import attempt, likelihood_conventions, nearest, timing
from unsupcheck.properties.shared import SOLVER_DEFAULTS


def _factored(m: int, d: int, seed: int = 0) -> Array:
    rng = np.random.RandomState(seed)
    return rng.randn(m, 2) @ rng.uniform(-1, 1.5, size=(2, d)) + 0.8 * rng.randn(m, d) + 1


def _samples() -> list[Values]:
    return [
        {"X": _factored(m, d), "k": k, "max_iter": 300, "seed": 1} for m, d, k in ((23, 6, 2), (19, 4, 1))
    ]


def default_start(values: Values) -> Values:
    X, k = values["X"].astype(float), values["k"]
    deviations = np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    variances, axes = pca.principal_axes(pca.covariance(pca.center(X) / deviations))
    return {
        "loadings": deviations[:, None] * axes[:k].T * np.sqrt(variances[:k] / 2 + 0.01),
        "noise": deviations**2 / 2,
    }


def _one_step(subject: Subject, X: Array, k: int) -> FactorRun | None:
    values = {"X": X, "k": k, "max_iter": 1, "seed": 1}
    return attempt(subject, values, init=default_start(values))


def _floor(subject: Subject, runs: list[FactorRun]) -> Values:
    """On data with a variance of 1e-20, any noise above that is the floor."""
    run = runs[0]
    if run.on_correlations:
        return {}
    tiny = attempt(subject, {"X": run.X * 1e-10, "k": run.k, "max_iter": 300, "seed": 1})
    if tiny is None or "noise" not in tiny:
        return {}
    floor = float(tiny.noise.min())
    return {"ridge": min(float(f"{floor * 1.001:.3g}"), MOST_RIDGE) if floor > 1e-18 else 0.0}


def _ddof(subject: Subject, runs: list[FactorRun]) -> Values:
    """At a maximum, the model's variances are those of the data."""
    run = runs[0]
    if run.on_correlations or not run.has_factors:
        return {}
    share = (np.diag(factor_analysis.implied_covariance(run.factors)) / run.deviations**2).mean()
    within = 0.015  # a stopping tolerance leaves it short of the maximum
    if (
        {"init", "max_iter"} <= subject.traits
        and run.textbook
        and (stepped := _one_step(subject, run.X, run.k))
    ):
        share, within = (stepped.noise / stepped.step(stepped.start).noise).mean(), 0.003
    return {"ddof": nearest(share, {0: 1, 1: run.m / (run.m - 1)}, within)}


def _stopped(subject: Subject, run: FactorRun) -> list[FactorRun]:
    stepped = _one_step(subject, run.X, run.k) if "max_iter" in subject.traits and run.has_factors else None
    return [stepped] if stepped else []


def _scores(subject: Subject, runs: list[FactorRun]) -> Values:
    if "scores" not in subject.traits or not (stopped := _stopped(subject, runs[0])):
        return {}
    is_final, is_previous = (
        lambda run, law=law: worst(law(run)) <= LIMIT for law in (scores_are_final, scores_are_previous)
    )
    return {"assignments_at": timing(stopped, is_final, is_previous)}


def _likelihood(subject: Subject, runs: list[FactorRun]) -> Values:
    if "log_likelihood" not in subject.traits:
        return {}
    run = runs[0]
    factors = run.factors if run.has_factors else factor_analysis.Factors(**default_start(run.arguments))
    return likelihood_conventions(run, factor_analysis.log_likelihood(run.Z, factors), _stopped(subject, run))


FACTOR_ANALYSIS = Function(
    "factor_analysis",
    FactorRun,
    arguments=("X", "k"),
    controls=("init", "max_iter", "tol", "seed"),
    samples=_samples,
    probes=(_floor, _ddof, _scores, _likelihood),
    conventions=("assignments_at", "objective_at", "objective", "ridge", "ddof", "algorithm", "scale"),
    defaults=SOLVER_DEFAULTS | {"init": default_start},
    most_k=lambda m, d: min(m, d - 1),
    slow=True,
)
