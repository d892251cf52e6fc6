"""What it takes to judge a saved mixture."""

from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import gmm
from unsupcheck.properties.allowances import MODEST_GAIN, MOST_RIDGE
from unsupcheck.properties.auditing import Auditing, Fitted, Timing, Unsaid, by_blocks
from unsupcheck.properties.evidence import LIMIT, compare
from unsupcheck.properties.gmm.large import LargeMixtureFit
from unsupcheck.properties.gmm.observation import MixtureFit
from unsupcheck.properties.large import MOST_CELLS
from unsupcheck.properties.likelihood import likelihood_conventions, one_step_lower

MOST_RESPONSIBILITIES = 10_000_000
_SMALL_SHIFT = 0.01  # of a responsibility, by the last step of a fit that has all but converged


def _too_large(arguments: Values) -> str | None:
    m, k = len(arguments["X"]), arguments["k"]
    if m * k <= MOST_RESPONSIBILITIES:
        return None
    return f"{m:,} rows times {k:,} components is past the limit of {MOST_RESPONSIBILITIES:,} for a mixture."


def _covariance_type(arguments: Values, outputs: Values) -> Values:
    """The narrowest that the covariances have."""
    if "covariances" not in outputs:
        return {}
    k, d = arguments["k"], arguments["X"].shape[1]
    S = outputs["covariances"].reshape(k, d, d).astype(float)
    if d == 1:
        return {"covariance_type": "tied" if k > 1 and np.ptp(S) == 0 else "full"}
    for kind in ("spherical", "diag", "tied") if k > 1 else ("spherical", "diag"):
        # Averaging equal numbers rounds them, so they are compared to 12 digits.
        if (np.abs(gmm.constrain(S, np.full(k, 1 / k), kind) - S) <= 1e-12 * np.abs(S)).all():
            return {"covariance_type": kind}
    return {"covariance_type": "full"}


def _ridge(fit: MixtureFit) -> Values:
    """What the mixture's variance has beyond the data's, where rounding leaves that visible."""
    if not fit.has_mixture or fit.known_ridge:
        return {}
    between = (fit.centered(fit.means) ** 2).sum(axis=1)
    total = fit.weights @ (np.trace(fit.covariances, axis1=1, axis2=2) + between)
    ridge, noise = (total - (fit.deviations**2).sum()) / fit.d, LIMIT * fit.eps * fit.magnitude**2
    rounded = (float(f"{ridge:.{digits}g}") for digits in (1, 2, 3))
    shortest = next((value for value in rounded if abs(value - ridge) <= noise), 0)
    return {"ridge": shortest} if 10 * noise < shortest <= MOST_RIDGE else {}


def _sum_or_mean(fit: MixtureFit) -> Values:
    """The usual probe gives up on data without full rank."""
    return likelihood_conventions(fit, fit.at_end.likelihood, [])


def _from_these_responsibilities(fit: MixtureFit) -> bool:
    """The means are nearer to theirs than to the next step's: rounding could hide one wrong row of many."""
    r = fit.responsibilities
    if (
        fit.by_rows(
            lambda rows: compare("", r[rows], fit.at_end_on(rows).responsibilities, _SMALL_SHIFT / LIMIT)
        ).ratio
        <= LIMIT
    ):
        return True
    return bool(
        4 * np.abs(fit.step(r).means - fit.means).max() < np.abs(fit.next_step.means - fit.means).max()
    )


def _fitted(model: Any, X: Any) -> Fitted:
    """Its methods work from the precisions, so they are a second account of the covariances."""
    (k, d), kind, S = model.means_.shape, model.covariance_type, model.covariances_
    full = S.reshape(k, -1, 1) * np.eye(d, dtype=S.dtype) if kind in ("diag", "spherical") else S
    outputs = {
        "weights": model.weights_,
        "means": model.means_,
        "covariances": np.broadcast_to(full, (k, d, d)),
        "labels": by_blocks(model.predict, X),
        "log_densities": by_blocks(model.score_samples, X),
        "converged": model.converged_,
    }
    if len(X) * max(k, d) <= MOST_CELLS:
        outputs |= {"responsibilities": model.predict_proba(X), "bic": model.bic(X), "aic": model.aic(X)}
    # The bound is from before the last step, which says something only if that step was small.
    settled = bool(model.converged_ and model.tol <= MODEST_GAIN)
    outputs["log_likelihood"] = model.lower_bound_ if settled else outputs["log_densities"].mean(dtype=float)
    timing = {"assignments_at": "final", "objective_at": "previous" if settled else "final"}
    arguments = {"covariance_type": kind, "ridge": float(model.reg_covar)}
    return Fitted(outputs, arguments, timing | {"objective": "mean", "label_base": 0})


AUDITING = Auditing(
    estimators={"GaussianMixture": _fitted},
    minor=("valid-parameters", "moments", "labels", "reported-steps"),
    large=LargeMixtureFit,
    implied=_covariance_type,
    probes=[_ridge, _sum_or_mean],
    parameters=("weights", "means", "covariances"),
    timings=[
        Timing("assignments_at", "responsibilities", _from_these_responsibilities),
        Timing("assignments_at", "labels", lambda fit: "responsibilities" not in fit),
        Timing("objective_at", "reported-likelihood", one_step_lower),
    ],
    too_large=_too_large,
    may_be_undefined=False,  # any mixture may collapse, but one that did is no result to keep
    advice=[
        Unsaid(
            "ridge",
            ("moments", "responsibilities", "reported-likelihood"),
            "if the job added more than 1e-4 to the covariances' diagonals, add --param ridge=VALUE.",
        )
    ],
    on_convergence=("reported-likelihood",),
)
