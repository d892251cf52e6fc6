"""What it takes to judge a fitted factor analysis."""

from typing import Any

from unsupcheck.oracle.factor_analysis import Factors
from unsupcheck.properties.allowances import MODEST_GAIN
from unsupcheck.properties.auditing import Auditing, Fitted, Timing
from unsupcheck.properties.likelihood import one_step_lower


def _fitted(model: Any, X: Any) -> Fitted:
    """Its own trace ends at the likelihood only if it converged, on a whole SVD, with no factor cut to 0."""
    loadings = model.components_.T
    whole = model.svd_method == "lapack" or loadings.shape[1] + 10 >= min(X.shape)
    traced = whole and model.n_iter_ < model.max_iter and loadings.any(axis=0).all() and not model.rotation
    outputs = {"loadings": loadings, "noise": model.noise_variance_, "scores": model.transform(X)}
    outputs["log_likelihood"] = model.loglike_[-1] / len(X) if traced else model.score(X)
    final = {"assignments_at": "final", "objective_at": "final", "objective": "mean"}
    at_rest = whole and model.n_iter_ < model.max_iter and model.tol <= MODEST_GAIN * len(X)
    spared = (
        {} if at_rest else {"converged": "its cap, its tolerance or its randomized SVD may stop it short"}
    )
    return Fitted(outputs, {}, final | {"algorithm": "other", "ddof": 0}, spared)


AUDITING = Auditing(
    estimators={"FactorAnalysis": _fitted},
    parameters=Factors._fields,
    timings=[
        Timing("assignments_at", "scores"),
        Timing("objective_at", "reported-likelihood", one_step_lower),
    ],
    most_k=lambda m, d: min(m, d - 1) + 1,
    on_convergence=("reported-likelihood", "converged"),
)
