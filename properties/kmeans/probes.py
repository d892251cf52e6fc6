"""The probes for the conventions of a k-means."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import kmeans
from unsupcheck.properties.evidence import LIMIT, first_seen
from unsupcheck.properties.kmeans.neighbors import neighbors
from unsupcheck.properties.kmeans.observation import KMeansFit
from unsupcheck.properties.kmeans.spherical import SphericalFit
from unsupcheck.properties.law import Subject
from unsupcheck.properties.probing import attempt, close, nearest, sample, step_count, timing


def samples() -> list[Values]:
    shapes = ((23, 3, 4), (19, 2, 3), (17, 2, 2))
    return [
        {"X": sample(m, d), "k": k, "X_new": sample(5, d, 1), "max_iter": 300, "seed": 1}
        for m, d, k in shapes
    ]


def _stopped_after(subject: Subject, steps: int) -> list[KMeansFit]:
    """Fits far from convergence, where the previous centers differ from the final ones."""
    datasets = [sample(50, 2, seed) for seed in range(4)]
    calls = [{"X": X, "k": 5, "init": X[:5], "max_iter": steps, "seed": 1, "n_init": 1} for X in datasets]
    return [fit for values in calls if (fit := attempt(subject, values)) is not None]


def _at_rest(fit: KMeansFit) -> bool:
    """Then the last step changed nothing, and the fit cannot tell final outputs from previous ones."""
    if "centers" in fit and not close(fit, fit.centers, fit.means):
        return False
    return not fit.fitted.regret.any()


def _labels_are_final(fit: KMeansFit) -> bool:
    if "centers" in fit:
        return bool(fit.to_centers.regret.max() <= LIMIT * fit.u)
    return bool((first_seen(fit.labels) != first_seen(kmeans.assign(fit.X, fit.init))).any())


def _labels_are_previous(fit: KMeansFit) -> bool:
    if "init" in fit and (first_seen(fit.labels) == first_seen(kmeans.assign(fit.X, fit.init))).all():
        return True
    return "centers" in fit and (
        not fit.masses.all() or not fit.textbook or close(fit, fit.centers, fit.means)
    )


def _objective_is_final(fit: KMeansFit) -> bool:
    own, rival = fit.to_centers.own, fit.to_centers.rival
    return any(close(fit, fit.inertia, fit.objective(d2)) for d2 in (own, np.minimum(own, rival)))


def _objective_is_previous(fit: KMeansFit) -> bool:
    if "init" in fit:
        return close(fit, fit.inertia, fit.objective(neighbors(fit.X, fit.init).own))
    return bool(fit.inertia > fit.objective(np.minimum(fit.to_centers.own, fit.to_centers.rival)))


def _objective(subject: Subject, fits: list[KMeansFit]) -> Values:
    """Sum or mean. They differ m-fold, so the nearer is clear even under a loose stopping tolerance."""
    if "inertia" not in subject.traits:
        return {}
    fit = fits[0]
    if not ("centers" in fit or "labels" in fit):
        return {"objective": "mean" if fit.inertia < fit.spread**2 else "sum"}
    total = fit.objective(fit.fitted.own)
    return {"objective": nearest(fit.inertia, {"sum": total, "mean": total / fit.m}, within=0.1)}


def _cosine_objective(subject: Subject, fits: list[KMeansFit]) -> Values:
    """The squared distance between two directions is twice 1 - cos."""
    fit = fits[0]
    if not isinstance(fit, SphericalFit) or "inertia" not in fit:
        return {}
    total = float(fit.fitted.own.sum())
    doubled = any(abs(fit.returned["inertia"] / J - 1) < 0.1 for J in (total, total / fit.m))
    return {"cosine_objective": "squared" if doubled else "1-cos"}


def _one_step_explains(subject: Subject, converged: list[KMeansFit]) -> bool:
    """Whether the inertia is no further above J than a last step leaves it. A third step gains little."""

    def excess(fits: list[KMeansFit]) -> list[float]:
        return sorted(fit.inertia / fit.objective(fit.fitted.own) - 1 for fit in fits)

    third = excess(_stopped_after(subject, 3))
    return all(abs(share) < 0.1 for share in excess(converged)) and min(third, default=0) < 0.25


def _timings(subject: Subject, fits: list[KMeansFit]) -> Values:
    """Without max_iter neither can be seen, and the laws allow for both."""
    traits, found = subject.traits, {}
    stopped = _stopped_after(subject, 1) if "max_iter" in traits else []
    stopped = [fit for fit in stopped if {"labels", "centers"}.isdisjoint(traits) or not _at_rest(fit)]
    if stopped and "labels" in traits and {"centers", "init"} & traits:
        found["assignments_at"] = timing(stopped, _labels_are_final, _labels_are_previous)
    if stopped and {"inertia", "centers"} <= traits:
        found["objective_at"] = timing(stopped, _objective_is_final, _objective_is_previous)
        if found["objective_at"] == "previous" and not _one_step_explains(subject, fits):
            found["objective_at"] = "final"
    return found


def _step_count(subject: Subject, fits: list[KMeansFit]) -> Values:
    return step_count(_stopped_after(subject, 1)) if {"n_iter", "max_iter"} <= subject.traits else {}


PROBES = (_cosine_objective, _objective, _timings, _step_count)
