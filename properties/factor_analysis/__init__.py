"""The declaration of `factor_analysis`: its fields, its conventions, and how other code is read."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.extremes import Size, with_few_components
from unsupcheck.oracle import factor_analysis, pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.oracle.factor_analysis import Factors
from unsupcheck.properties.auditing import Auditing, Timing
from unsupcheck.properties.common import capped, seeded, well_behaved
from unsupcheck.properties.conventions import (
    ALGORITHM,
    ASSIGNMENTS_AT,
    DDOF,
    OBJECTIVE,
    OBJECTIVE_AT,
    Convention,
    declared,
)
from unsupcheck.properties.derived import (
    MEAN,
    PRECISION,
    SCORE,
    density_fields,
    fitted_mean,
    score_probe,
    without_inverses,
)
from unsupcheck.properties.evidence import LIMIT, worst
from unsupcheck.properties.factor_analysis import laws, mistakes
from unsupcheck.properties.factor_analysis.laws import AT_REST, scores_are_final, scores_are_previous
from unsupcheck.properties.factor_analysis.model import BY_LIKELIHOOD, FactorFit, gram
from unsupcheck.properties.fields import (
    DATA,
    MAX_ITER,
    SEED,
    TOL,
    X_NEW,
    Edit,
    Group,
    K,
    Motion,
    Numbers,
    Trace,
    log_likelihood,
    one_digit,
)
from unsupcheck.properties.fit import MOST_RIDGE
from unsupcheck.properties.function import Comparing, Function, as_returned
from unsupcheck.properties.law import Law, Subject, declared_in
from unsupcheck.properties.likelihood import (
    constant_term,
    likelihood_conventions,
    likelihood_negated,
    one_step_lower,
)
from unsupcheck.properties.mistake import Mistake, Step, cap_ignored, works_in_place
from unsupcheck.properties.names import (
    COMPONENTS,
    LOG_LIKELIHOOD,
    PROJECTING,
    PROJECTION,
    STEP_NAMES,
    Names,
    Output,
)
from unsupcheck.properties.probes import attempt, nearest, timing


@dataclass(frozen=True)
class Loadings(Numbers):
    def moved(self, value: Array, motion: Motion) -> Array:
        return motion.matrix.T @ value

    def plainer(self) -> Iterator[Edit]:
        yield one_digit
        yield lambda loadings: np.sign(loadings) * np.ceil(np.abs(loadings))


@dataclass(frozen=True)
class Variances(Numbers):
    """One for each column."""

    def moved(self, value: Array, motion: Motion) -> Array:
        return value @ motion.matrix**2

    def plainer(self) -> Iterator[Edit]:
        yield one_digit
        yield np.ones_like


# The probes for conventions.


def _factored(m: int, d: int, seed: int = 0) -> Array:
    rng = np.random.RandomState(seed)
    return rng.randn(m, 2) @ rng.uniform(-1, 1.5, size=(2, d)) + 0.8 * rng.randn(m, d) + 1


def samples() -> list[Values]:
    """On these no objective takes a noise to 0 or below."""
    return [
        {"X": _factored(m, d, seed), "k": k, "max_iter": 300, "seed": 1, "X_new": _factored(5, d, 1)}
        for m, d, k, seed in ((23, 6, 2, 0), (19, 4, 1, 5))
    ]


def default_start(values: Values) -> Values:
    X, k = values["X"].astype(float), values["k"]
    deviations = np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    variances, axes = pca.principal_axes(pca.covariance(pca.center(X) / deviations))
    return {
        "loadings": deviations[:, None] * axes[:k].T * np.sqrt(variances[:k] / 2 + 0.01),
        "noise": deviations**2 / 2,
    }


def _one_step(subject: Subject, X: Array, k: int) -> FactorFit | None:
    values = {"X": X, "k": k, "max_iter": 1, "seed": 1}
    return attempt(subject, values, init=default_start(values))


def _objective(subject: Subject, fits: list[FactorFit]) -> Values:
    """Two factors are asked of three, with unequal noise, so that each objective has an optimum of its own.

    Only a result that is at rest under least squares, and plainly not under EM, is let off the likelihood.
    """
    rng = np.random.RandomState(0)
    pattern = np.kron(np.diag([1.2, 1, 0.8]), [[1], [0.8], [0.6]]) + rng.uniform(0, 0.3, size=(9, 3))
    X = rng.randn(1000, 3) @ pattern.T + rng.randn(1000, 9) * np.tile([0.5, 1.5, 0.8], 3)
    fit = attempt(
        subject, {"X": X * np.linspace(1.3, 0.8, 9), "k": 2, "max_iter": 300, "tol": 1e-6, "seed": 1}
    )
    if fit is None or not fit.has_factors:
        return {}
    moves = {
        name: fit.distance(fit.least_squares_step(fit.noise, scales))
        for name, scales in (("minres", fit.Z.std(axis=0)), ("least-squares", np.ones(fit.d)))
    }
    best = min(moves, key=moves.__getitem__)
    at_rest = moves[best] < min(AT_REST, fit.distance(fit.step(fit.factors)) / 2)
    return {"fitted_by": best, "algorithm": "other"} if at_rest else {}


def _floor(subject: Subject, fits: list[FactorFit]) -> Values:
    """On data with a variance of 1e-20, any noise above that is the floor."""
    fit = fits[0]
    if fit.on_correlations:
        return {}
    tiny = attempt(subject, {"X": fit.X * 1e-10, "k": fit.k, "max_iter": 300, "seed": 1})
    if tiny is None or "noise" not in tiny:
        return {}
    floor = float(tiny.noise.min())
    return {"ridge": min(float(f"{floor * 1.001:.3g}"), MOST_RIDGE) if floor > 1e-18 else 0.0}


def _ddof(subject: Subject, fits: list[FactorFit]) -> Values:
    """At a maximum, the model's variances are those of the data."""
    fit = fits[0]
    if fit.on_correlations or not fit.has_factors:
        return {}
    share = (np.diag(factor_analysis.implied_covariance(fit.factors)) / fit.deviations**2).mean()
    within = 0.015  # a stopping tolerance leaves it short of the maximum
    if (
        {"init", "max_iter"} <= subject.traits
        and fit.textbook
        and (stepped := _one_step(subject, fit.X, fit.k))
    ):
        share, within = (stepped.noise / stepped.step(stepped.start).noise).mean(), 0.003
    return {"ddof": nearest(share, {0: 1, 1: fit.m / (fit.m - 1)}, within)}


def _stopped(subject: Subject, fit: FactorFit) -> list[FactorFit]:
    stepped = _one_step(subject, fit.X, fit.k) if "max_iter" in subject.traits and fit.has_factors else None
    return [stepped] if stepped else []


def _scores(subject: Subject, fits: list[FactorFit]) -> Values:
    if "scores" not in subject.traits or not (stopped := _stopped(subject, fits[0])):
        return {}
    is_final, is_previous = (
        lambda fit, law=law: worst(law(fit)) <= LIMIT for law in (scores_are_final, scores_are_previous)
    )
    return {"assignments_at": timing(stopped, is_final, is_previous)}


def _likelihood(subject: Subject, fits: list[FactorFit]) -> Values:
    if "log_likelihood" not in subject.traits:
        return {}
    fit = fits[0]
    factors = fit.factors if fit.has_factors else Factors(**default_start(fit.arguments))
    return likelihood_conventions(fit, factor_analysis.log_likelihood(fit.Z, factors), _stopped(subject, fit))


NAMES = Names(
    "factoranaly|^fa$",
    mentions="factor analysis",
    option_values={"^(ml|mle|(maximum)?likelihood)$": {"fitted_by": "likelihood"}, "^(vari|quarti)max$": {}},
    other_models="mixture|bayes|variational|confirmatory",
    arguments={"k": COMPONENTS, **STEP_NAMES},
    outputs={
        "loadings": Output("(factor)?loadings?|components|lambda|λ|w|l", usual="components_", by_shape=True),
        "noise": Output(
            "noise(var|variances?)?|psi|ψ|uniqueness(es)?",
            usual="noise_variance_",
            layouts={"d d": "np.diag({})"},
        ),
        "log_likelihood": LOG_LIKELIHOOD,
        "scores": Output("(factor)?scores|factors", methods=PROJECTION, by_shape=True),
        "transformed": Output(methods="transform"),
    },
    training=PROJECTING,
)


AUDITING = Auditing(
    parameters=Factors._fields,
    timings=[
        Timing("assignments_at", "scores"),
        Timing("objective_at", "reported-likelihood", one_step_lower),
    ],
    most_k=lambda m, d: min(m, d - 1) + 1,
    on_convergence=("reported-likelihood", "converged"),
)


def _resized(size: Size) -> Size:
    """Far groups leave so little noise that in float32 no bound on the rounding decides anything."""
    return with_few_components(size._replace(family="unequal_sizes") if size.float32 else size)


def _without_the_rotation(fit: FactorFit) -> Values:
    outputs = without_inverses(fit, as_returned(fit))
    for name in {"loadings", "scores", "transformed"} & outputs.keys():
        outputs[f"{name} @ {name}.T"] = gram(outputs.pop(name))
    return outputs


_FACTORS = {
    "loadings": Loadings("d k"),
    "noise": Variances("d", about="variances", slips={"d d": "Return the diagonal of the noise matrix."}),
}

FUNCTION = Function(
    "factor_analysis",
    arguments={"X": DATA, "k": K},
    controls={
        "init": Group(_FACTORS, about="the start", default=default_start, spare="in one call"),
        "max_iter": MAX_ITER,
        "tol": TOL,
        "seed": SEED,
        "X_new": X_NEW,
    },
    outputs={
        **_FACTORS,
        "log_likelihood": log_likelihood(*_FACTORS),
        "scores": Numbers("m k", about="the posterior means of the factors", follows=tuple(_FACTORS)),
        "transformed": Numbers("new k", about="those of `X_new`", answers="X_new", follows=tuple(_FACTORS)),
        "mean": MEAN,
        "covariance": Numbers("d d", about="the model's", follows=tuple(_FACTORS)),
        "precision": PRECISION,
        **density_fields(*_FACTORS),
        "converged_likelihood": Numbers(
            about="the loop's own last sum, if it converged", follows=tuple(_FACTORS)
        ),
    },
    quantities={"log-likelihood by step": Trace()},
    observation=FactorFit,
    samples=samples,
    probes=(
        _objective,
        _floor,
        _ddof,
        _scores,
        _likelihood,
        score_probe(lambda fit: fit.gaussian.new_log_densities()),
    ),
    conventions=[
        ASSIGNMENTS_AT,
        OBJECTIVE_AT,
        OBJECTIVE,
        SCORE,
        Convention("ridge", (), "A floor under the noise. Up to 1e-4 is detected."),
        DDOF,
        ALGORITHM,
        Convention(
            "fitted_by",
            ("likelihood", "minres", "least-squares"),
            "The objective: minres is least squares on the correlations, the last on the covariances.",
        ),
        declared("scale", "correlation", "The correlations are fitted, not the covariances.", "covariance"),
    ],
    refusals="a constant column; columns that depend on each other",
    traits=[BY_LIKELIHOOD],
    names=NAMES,
    comparing=Comparing(_without_the_rotation, laws.planted_factors),
    laws=[
        *well_behaved("factor_analysis", laws.single),
        seeded("factor_analysis", laws.short_cases),
        *declared_in(Law, laws),
        fitted_mean("factor_analysis", laws.single),
        capped("factor_analysis", laws.slow_cases),
    ],
    resized=_resized,
    steps=[
        Step("the E-step", "scores reported-likelihood"),
        Step("the M-step", "one-step", "scores"),
        Step("the stopping rule", "next-step fixed-point", "one-step"),
    ],
    mistakes=[
        *declared_in(Mistake, mistakes),
        constant_term,
        likelihood_negated,
        works_in_place,
        cap_ignored,
    ],
    auditing=AUDITING,
    most_k=lambda m, d: min(m, d - 1),
    slow=True,
)
