"""What a correct mixture may differ by besides rounding."""

import numpy as np

from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.allowances import MODEST_GAIN, MOST_RIDGE
from unsupcheck.properties.evidence import Range, Undecided
from unsupcheck.properties.gmm.observation import MixtureFit
from unsupcheck.properties.gmm.posterior import Posterior
from unsupcheck.properties.likelihood import STEP_BACK, last_gain

_FAINT_RIDGE = 0.01  # of the smallest variance: a larger one steers EM, which then need not climb
_NARROWEST = 1e-4  # of the data's variance: a narrower component may be collapsing
_BORDER_STEP_BACK = 1000  # a row on a border slows EM, so the last step may be this many of the next
_MOST_BORDER_SHIFT = 0.5  # in log-density, whatever that comes to


def faint_ridge(fit: MixtureFit) -> bool:
    ridge = fit.ridge + fit.relative_ridge
    return bool(ridge * fit.at_end.inverse_traces.max() < _FAINT_RIDGE)


def settled(fit: MixtureFit) -> bool:
    """Converged, far from a collapse: the last step was then no longer than a modest tolerance allows."""
    if not (fit.uncapped and fit.textbook and fit.at_end.counts.min() >= 2 * fit.d + 2):
        return False
    return faint_ridge(fit) and bool(fit.at_end.inverse_traces.max() * fit.spread**2 < 1 / _NARROWEST)


def may_be_floored(fit: MixtureFit) -> bool:
    """Code that adds no ridge may instead raise a variance that falls under a small floor."""
    return fit.ridge == 0 and fit.singular(fit.covariances - MOST_RIDGE * np.eye(fit.d))


def ridge_loss(fit: MixtureFit, at: Posterior) -> float:
    """The most that adding the ridge to these covariances can have cost the log-likelihood."""
    return float((fit.ridge + fit.hidden_ridge) / 2 * at.counts @ at.inverse_traces)


def last_step_of_densities(fit: MixtureFit, rows: slice) -> Array:
    """How much the last step of a settled fit can have changed the gaps between each row's log-densities."""
    change = np.ptp(fit.one_step_on_for(rows).joint - fit.at_end_on(rows).joint, axis=1)
    return min(_MOST_BORDER_SHIFT, _BORDER_STEP_BACK * change.max()) + STEP_BACK * change


def gain_once_converged(fit: MixtureFit) -> float:
    """A tolerance is in the subject's own terms, such as a share of the likelihood, hence the factor."""
    per_row = 100 * fit.tol if "tol" in fit else STEP_BACK * MODEST_GAIN
    return per_row * fit.m + (0 if fit.known_ridge else ridge_loss(fit, fit.at_end))


def last_step_of_likelihood(fit: MixtureFit) -> Range:
    """How far the reported log-likelihood may lie from that of the returned parameters."""
    end = fit.at_end
    solved_at_once = fit.k == 1 and fit.uncapped and fit.textbook and "init" not in fit
    if fit.objective_is_final or solved_at_once:
        return Range(0, 0)
    if settled(fit):
        gain = last_gain(fit, fit.one_step_on.likelihood - end.likelihood)
        return Range(under=gain, over=min(gain, ridge_loss(fit, end)))
    if fit.exact and faint_ridge(fit) and not fit.emptied:
        return Range(under=np.inf, over=ridge_loss(fit, end))
    raise Undecided("the log-likelihood may be one step old, and that step may have gone either way")
