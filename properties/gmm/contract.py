"""The declaration of `gmm`, the Gaussian mixture."""

from unsupcheck.oracle.gmm import COVARIANCE_TYPES
from unsupcheck.properties.common_fields import (
    DATA,
    MAX_ITER,
    N_INIT,
    N_ITER,
    SEED,
    TOL,
    X_NEW,
    K,
    log_likelihood,
    predicted,
)
from unsupcheck.properties.common_laws import capped, seeded, well_behaved
from unsupcheck.properties.common_mistakes import FOR_RESTARTS, cap_ignored, works_in_place
from unsupcheck.properties.comparing import Comparing, in_a_fixed_order
from unsupcheck.properties.conventions import (
    ALGORITHM,
    ASSIGNMENTS_AT,
    LABEL_BASE,
    N_ITER_EXTRA,
    OBJECTIVE,
    OBJECTIVE_AT,
    Convention,
    Trait,
)
from unsupcheck.properties.fields import Choice, Clusters, Group, Limit, Numbers, Points, Trace, Whole
from unsupcheck.properties.function import Function
from unsupcheck.properties.gmm import cases, chance, laws, mistakes, model, probes, steps
from unsupcheck.properties.gmm.audits import AUDITING
from unsupcheck.properties.gmm.fields import Covariances, Ridge, Shares
from unsupcheck.properties.gmm.names import NAMES
from unsupcheck.properties.gmm.observation import MixtureFit
from unsupcheck.properties.law import Law, declared_in
from unsupcheck.properties.likelihood import constant_term, likelihood_negated
from unsupcheck.properties.mistake import Mistake, Step

_FULL_MATRICES = "Return one full (d, d) matrix for each component, whatever the covariance type."
_MIXTURE = {
    "weights": Shares("k"),
    "means": Points("k d"),
    "covariances": Covariances(
        "k d d",
        about="full matrices, whatever the type",
        slips=dict.fromkeys(("k d", "d d", "k", "d d k"), _FULL_MATRICES),
    ),
}

FUNCTION = Function(
    "gmm",
    arguments={"X": DATA, "k": K},
    controls={
        "init": Group(
            _MIXTURE, about="the starting mixture", default=cases.default_start, spare="in one call"
        ),
        "max_iter": MAX_ITER,
        "tol": TOL,
        "ridge": Ridge(
            about="added to the diagonal of each covariance",
            default=lambda values: 1e-6,
            in_place_of_zero=1e-6,
            spare="in one call",
            audited=True,
        ),
        "seed": SEED,
        "n_init": N_INIT,
        "covariance_type": Choice(COVARIANCE_TYPES, about="each is a variant", audited=True),
        "X_new": X_NEW,
        "n_samples": Limit(
            plainest=1,
            about="how many rows to draw from the fitted mixture",
            default=lambda values: 7,
            trial=lambda values: 7,
            spare="in one call",
            audited=True,
        ),
    },
    outputs={
        **_MIXTURE,
        "log_likelihood": log_likelihood(*_MIXTURE),
        "responsibilities": Numbers("m k", about="each row's posterior", follows=tuple(_MIXTURE)),
        "labels": Clusters("m", about="each row's likeliest component", follows=tuple(_MIXTURE)),
        "n_iter": N_ITER,
        "converged": Whole(about="whether the fit stopped before its cap"),
        "predicted": predicted(*_MIXTURE),
        "log_densities": Numbers("m", about="of each row", follows=tuple(_MIXTURE)),
        "bic": Numbers(about="lower is better", follows=tuple(_MIXTURE)),
        "aic": Numbers(about="lower is better", follows=tuple(_MIXTURE)),
        "samples": Points("n_samples d", about="drawn from the mixture", answers="n_samples"),
    },
    quantities={"sum of the responsibilities": Numbers("m"), "log-likelihood by step": Trace()},
    observation=MixtureFit,
    samples=probes.samples,
    probes=probes.PROBES,
    conventions=[
        LABEL_BASE,
        ASSIGNMENTS_AT,
        OBJECTIVE_AT,
        OBJECTIVE,
        N_ITER_EXTRA,
        Convention(
            "ridge", (), "What is added to the covariances' diagonals unasked. Up to 1e-4 is detected."
        ),
        Convention("relative_ridge", (), "The same for a ridge that is this share of the data's variance."),
        ALGORITHM,
    ],
    refusals=(
        "k above the distinct rows; a singular or collapsing covariance; a given start that empties a cluster"
    ),
    traits=[
        Trait(
            "full",
            "Its `covariance_type` is `full`.",
            lambda facts: facts.chosen.get("covariance_type", "full") == "full",
            wanted="full covariances",
        )
    ],
    names=NAMES,
    comparing=Comparing(in_a_fixed_order, chance.uneven_trials),
    laws=[
        *well_behaved("gmm", laws.single),
        seeded("gmm", laws.short_cases),
        *declared_in(Law, laws, steps, model),
        capped("gmm", chance.slow_cases),
        *declared_in(Law, chance),
    ],
    steps=[
        Step("the E-step", "responsibilities labels new-rows reported-likelihood"),
        Step("the M-step", "moments valid-parameters"),
        Step("the M-step", "one-step", "responsibilities reported-likelihood"),
        Step("the stopping rule", "next-step fixed-point stationary", "one-step"),
    ],
    mistakes=[
        *declared_in(Mistake, mistakes),
        constant_term,
        likelihood_negated,
        works_in_place,
        cap_ignored,
        *FOR_RESTARTS,
    ],
    auditing=AUDITING,
    conform=cases.conforming,
    resized=cases.resized,
)
