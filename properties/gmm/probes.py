"""The probes for the conventions of a mixture."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import gmm
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.allowances import MODEST_GAIN, MOST_RIDGE
from unsupcheck.properties.evidence import LIMIT
from unsupcheck.properties.gmm.cases import default_start
from unsupcheck.properties.gmm.laws import likeliest
from unsupcheck.properties.gmm.observation import MixtureFit
from unsupcheck.properties.law import Subject
from unsupcheck.properties.likelihood import STEP_BACK, likelihood_conventions
from unsupcheck.properties.probing import attempt, close, sample, step_count, timing

_ROWS = 50  # of the fits that are stopped early


def samples() -> list[Values]:
    """Two groups with ample rows, so that a subject without a ridge does not collapse."""
    datasets = [sample(47, d, seed) + 6 * (np.arange(47)[:, None] % 2) for seed, d in enumerate((3, 2, 2))]
    return [{"X": X, "k": 2, "X_new": X[:5] + 0.5, "max_iter": 300, "seed": 1} for X in datasets]


def _measured_ridge(subject: Subject, X: Array, k: int) -> float | None:
    """What the mixture's variance has beyond the data's, in as few digits as rounding allows."""
    fit = attempt(subject, {"X": X, "k": k, "max_iter": 300, "seed": 1})
    if fit is None or not (k == 1 or fit.has_mixture):
        return None
    between = 0 if k == 1 else fit.weights @ ((fit.means - X.mean(axis=0)) ** 2).sum(axis=1)
    traces = np.trace(fit.covariances, axis1=1, axis2=2)
    ridge = (np.average(traces, weights=fit.outputs.get("weights")) + between - fit.spread**2) / fit.d
    noise = LIMIT * fit.eps * fit.magnitude**2 / 10
    digits = (float(f"{ridge:.{n}g}") for n in range(1, 18))
    return next(value for value in digits if abs(value - ridge) <= noise) if noise < ridge else 0.0


def _ridge(subject: Subject, fits: list[MixtureFit]) -> Values:
    """A ridge that grows with the data is a share of its variance."""
    if "covariances" not in subject.traits or "ridge" in fits[0].arguments or fits[0].recorded:
        return {}
    for k, X in ((1, sample(31, 2)), (2, fits[0].X)):
        if (ridge := _measured_ridge(subject, X / 8, k)) is not None:
            larger = _measured_ridge(subject, 64 * X, k) or 0.0
            share = float(f"{larger / (64 * X).var(axis=0).mean():.1g}")
            if larger > 10 * ridge > 0 and share <= MOST_RIDGE:
                return {"relative_ridge": share}
            return {"ridge": ridge if ridge <= MOST_RIDGE else 0.0}
    return {}


def _stopped_after(subject: Subject, steps: int) -> list[MixtureFit]:
    calls = [
        {"X": sample(_ROWS, 2, seed), "k": 3, "max_iter": steps, "seed": 1, "n_init": 1} for seed in range(6)
    ]
    return [fit for values in calls if (fit := attempt(subject, values, init=default_start(values)))]


def _far_from_rest(subject: Subject, steps: int) -> list[MixtureFit]:
    """Fits whose previous parameters differ from the final ones."""
    fits = (fit for fit in _stopped_after(subject, steps) if fit.has_mixture)
    regular = (fit for fit in fits if not fit.singular(fit.covariances, 1e-4))
    return [fit for fit in regular if not close(fit, fit.next_step.means, fit.means)]


def _assignments_are_final(fit: MixtureFit) -> bool:
    if "responsibilities" in fit and not close(fit, fit.responsibilities, fit.at_end.responsibilities):
        return False
    return "labels" not in fit or likeliest("labels", fit.labels, fit.at_end).ratio <= LIMIT


def _assignments_are_previous(fit: MixtureFit) -> bool:
    if "responsibilities" in fit and close(fit, fit.step(fit.responsibilities).means, fit.means):
        return True
    if "responsibilities" in fit and not close(fit, fit.responsibilities, fit.at_end.responsibilities):
        return False
    return "init" not in fit or likeliest("labels", fit.labels, fit.at_start).ratio <= LIMIT


def _labels_are_near_final(subject: Subject) -> bool:
    """A third step relabels few rows, so labels that are one step old are mostly right."""
    fits = [fit for fit in _far_from_rest(subject, 3) if "labels" in fit]
    right = [likeliest("labels", fit.labels, fit.at_end).ratios <= LIMIT for fit in fits]
    return not right or bool(np.mean(right) > 0.6)


def _assignments(subject: Subject, fits: list[MixtureFit]) -> Values:
    visible = "max_iter" in subject.traits and {"labels", "responsibilities"} & subject.traits
    if not (stopped := _far_from_rest(subject, 1) if visible else []):
        return {}
    found = timing(stopped, _assignments_are_final, _assignments_are_previous)
    return {"assignments_at": found if found == "final" or _labels_are_near_final(subject) else "final"}


def _likelihood(subject: Subject, fits: list[MixtureFit]) -> Values:
    if "log_likelihood" not in subject.traits:
        return {}
    fit = fits[0]
    rough = fit.likelihood if fit.has_mixture else gmm.log_likelihood(fit.X, fit.step(np.ones((fit.m, 1))))
    found = likelihood_conventions(
        fit, rough, _far_from_rest(subject, 1) if "max_iter" in subject.traits else []
    )
    if found.get("objective_at") == "previous":  # then it is behind by what a third step gains, and no more
        rows = _ROWS if found["objective"] == "mean" else 1
        behind = [fit.at_end.likelihood - rows * fit.log_likelihood for fit in _far_from_rest(subject, 3)]
        found["objective_at"] = (
            "previous" if min(behind, default=0) < STEP_BACK * MODEST_GAIN * _ROWS else "final"
        )
    return found


def _step_count(subject: Subject, fits: list[MixtureFit]) -> Values:
    return step_count(_stopped_after(subject, 1)) if {"n_iter", "max_iter"} <= subject.traits else {}


PROBES = (_ridge, _assignments, _likelihood, _step_count)
