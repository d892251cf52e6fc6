"""The declaration of `factor_analysis`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.sizes import Size, with_few_components
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.common_fields import DATA, MAX_ITER, SEED, TOL, K, log_likelihood
from unsupcheck.properties.common_laws import capped, seeded, well_behaved
from unsupcheck.properties.common_mistakes import cap_ignored, works_in_place
from unsupcheck.properties.comparing import Comparing, as_returned
from unsupcheck.properties.conventions import (
    ALGORITHM,
    ASSIGNMENTS_AT,
    DDOF,
    OBJECTIVE,
    OBJECTIVE_AT,
    Convention,
    Trait,
    declared,
)
from unsupcheck.properties.factor_analysis import chance, laws, mistakes, probes, steps
from unsupcheck.properties.factor_analysis.audits import AUDITING
from unsupcheck.properties.factor_analysis.names import NAMES
from unsupcheck.properties.factor_analysis.observation import FactorFit
from unsupcheck.properties.fields import Edit, Group, Motion, Numbers, Trace, one_digit
from unsupcheck.properties.function import Function
from unsupcheck.properties.law import Law, declared_in
from unsupcheck.properties.likelihood import constant_term, likelihood_negated
from unsupcheck.properties.mistake import Mistake, Step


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


def _resized(size: Size) -> Size:
    """Far groups leave so little noise that in float32 no bound on the rounding decides anything."""
    return with_few_components(size._replace(family="unequal_sizes") if size.float32 else size)


def _without_the_rotation(fit: FactorFit) -> Values:
    outputs = as_returned(fit)
    for name in {"loadings", "scores"} & outputs.keys():
        factors = outputs.pop(name)
        outputs[f"{name} @ {name}.T"] = factors @ factors.T
    return outputs


_FACTORS = {
    "loadings": Loadings("d k"),
    "noise": Variances("d", about="variances", slips={"d d": "Return the diagonal of the noise matrix."}),
}

FUNCTION = Function(
    "factor_analysis",
    arguments={"X": DATA, "k": K},
    controls={
        "init": Group(_FACTORS, about="the start", default=probes.default_start, spare="in one call"),
        "max_iter": MAX_ITER,
        "tol": TOL,
        "seed": SEED,
    },
    outputs={
        **_FACTORS,
        "log_likelihood": log_likelihood(*_FACTORS),
        "scores": Numbers("m k", about="the posterior means of the factors", follows=tuple(_FACTORS)),
    },
    quantities={"log-likelihood by step": Trace()},
    observation=FactorFit,
    samples=probes.samples,
    probes=probes.PROBES,
    conventions=[
        ASSIGNMENTS_AT,
        OBJECTIVE_AT,
        OBJECTIVE,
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
    traits=[
        Trait(
            "by-likelihood",
            "No probe found that it fits by least squares, nor is it declared to.",
            lambda facts: facts.conventions.get("fitted_by", "likelihood") == "likelihood",
            reason="it fits by least squares, not by the likelihood",
        )
    ],
    names=NAMES,
    comparing=Comparing(_without_the_rotation, chance.planted_factors),
    laws=[
        *well_behaved("factor_analysis", laws.single),
        seeded("factor_analysis", laws.short_cases),
        *declared_in(Law, laws, steps),
        capped("factor_analysis", chance.slow_cases),
        *declared_in(Law, chance),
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
