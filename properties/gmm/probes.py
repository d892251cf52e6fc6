"""The probes for the conventions of a mixture."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import gmm
from unsupcheck.properties.allowances import MOST_RIDGE
from unsupcheck.properties.evidence import LIMIT
from unsupcheck.properties.gmm.cases import default_start
from unsupcheck.properties.gmm.laws import likeliest
from unsupcheck.properties.gmm.observation import MixtureFit
from unsupcheck.properties.law import Subject
from unsupcheck.properties.likelihood import likelihood_conventions
from unsupcheck.properties.probing import attempt, close, sample, timing


def samples() -> list[Values]:
    """Two groups with ample rows, so that a subject without a ridge does not collapse."""
    datasets = [sample(47, d, seed) + 6 * (np.arange(47)[:, None] % 2) for seed, d in enumerate((3, 2, 2))]
    return [{"X": X, "k": 2, "X_new": X[:5] + 0.5, "max_iter": 300, "seed": 1} for X in datasets]


def _ridge(subject: Subject, fits: list[MixtureFit]) -> Values:
    """What one component's covariance has on its diagonal beyond the data's."""
    if "covariances" not in subject.traits or "ridge" in fits[0].arguments or fits[0].recorded:
        return {}
    for k, X in ((1, sample(31, 2) / 8), (2, fits[0].X / 8)):
        fit = attempt(subject, {"X": X, "k": k, "max_iter": 300, "seed": 1})
        if fit is not None and (k == 1 or fit.has_mixture):
            between = 0 if k == 1 else fit.weights @ ((fit.means - X.mean(axis=0)) ** 2).sum(axis=1)
            traces = np.trace(fit.covariances, axis1=1, axis2=2)
            ridge = (np.average(traces, weights=fit.outputs.get("weights")) + between - fit.spread**2) / fit.d
            noise = LIMIT * fit.eps * fit.magnitude**2 / 10
            digits = (float(f"{ridge:.{n}g}") for n in range(1, 18))
            rounded = next(value for value in digits if abs(value - ridge) <= noise)
            return {"ridge": rounded if noise < ridge and rounded <= MOST_RIDGE else 0.0}
    return {}


def _after_one_step(subject: Subject) -> list[MixtureFit]:
    """Fits far from convergence, where the previous parameters differ from the final ones."""
    calls = [{"X": sample(50, 2, seed), "k": 3, "max_iter": 1, "seed": 1, "n_init": 1} for seed in range(6)]
    fits = (attempt(subject, values, init=default_start(values)) for values in calls)
    return [
        fit for fit in fits if fit is not None and fit.has_mixture and not fit.singular(fit.covariances, 1e-4)
    ]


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


def _assignments(subject: Subject, fits: list[MixtureFit]) -> Values:
    visible = "max_iter" in subject.traits and {"labels", "responsibilities"} & subject.traits
    stopped = _after_one_step(subject) if visible else []
    return (
        {"assignments_at": timing(stopped, _assignments_are_final, _assignments_are_previous)}
        if stopped
        else {}
    )


def _likelihood(subject: Subject, fits: list[MixtureFit]) -> Values:
    if "log_likelihood" not in subject.traits:
        return {}
    fit = fits[0]
    rough = fit.likelihood if fit.has_mixture else gmm.log_likelihood(fit.X, fit.step(np.ones((fit.m, 1))))
    stopped = _after_one_step(subject) if "max_iter" in subject.traits else []
    return likelihood_conventions(fit, rough, stopped)


PROBES = (_ridge, _assignments, _likelihood)
