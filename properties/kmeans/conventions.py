"""The contract of `kmeans`, and the probes for its conventions."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import kmeans
from unsupcheck.properties.evidence import LIMIT, first_seen
from unsupcheck.properties.kmeans.neighbors import neighbors
from unsupcheck.properties.kmeans.run import KMeansRun
from unsupcheck.properties.law import Function, Subject
from unsupcheck.properties.probing import attempt, close, nearest, sample, timing
from unsupcheck.properties.shared import SOLVER_DEFAULTS


def _samples() -> list[Values]:
    shapes = ((23, 3, 4), (19, 2, 3), (17, 2, 2))
    return [
        {"X": sample(m, d), "k": k, "X_new": sample(5, d, 1), "max_iter": 300, "seed": 1}
        for m, d, k in shapes
    ]


def _one_step_runs(subject: Subject) -> list[KMeansRun]:
    """Runs far from convergence, where the previous centers differ from the final ones."""
    datasets = [sample(50, 2, seed) for seed in range(4)]
    calls = [{"X": X, "k": 5, "init": X[:5], "max_iter": 1, "seed": 1, "n_init": 1} for X in datasets]
    return [run for values in calls if (run := attempt(subject, values)) is not None]


def _labels_are_final(run: KMeansRun) -> bool:
    if "centers" in run:
        return bool(run.to_centers.regret.max() <= LIMIT * run.u)
    return bool((first_seen(run.labels) != first_seen(kmeans.assign(run.X, run.init))).any())


def _labels_are_previous(run: KMeansRun) -> bool:
    if "init" in run and (first_seen(run.labels) == first_seen(kmeans.assign(run.X, run.init))).all():
        return True
    return "centers" in run and (
        not run.masses.all() or not run.textbook or close(run, run.centers, run.means)
    )


def _objective_is_final(run: KMeansRun) -> bool:
    own, rival = run.to_centers.own, run.to_centers.rival
    return any(close(run, run.inertia, run.objective(d2)) for d2 in (own, np.minimum(own, rival)))


def _objective_is_previous(run: KMeansRun) -> bool:
    if "init" in run:
        return close(run, run.inertia, run.objective(neighbors(run.X, run.init).own))
    return bool(run.inertia > run.objective(np.minimum(run.to_centers.own, run.to_centers.rival)))


def _objective(subject: Subject, runs: list[KMeansRun]) -> Values:
    """Sum or mean. They differ m-fold, so the nearer is clear even under a loose stopping tolerance."""
    if "inertia" not in subject.traits:
        return {}
    run = runs[0]
    if not ("centers" in run or "labels" in run):
        return {"objective": "mean" if run.inertia < run.spread**2 else "sum"}
    total = run.objective(run.fitted.own)
    return {"objective": nearest(run.inertia, {"sum": total, "mean": total / run.m}, within=0.1)}


def _timings(subject: Subject, runs: list[KMeansRun]) -> Values:
    """Without max_iter neither can be seen, and the laws allow for both."""
    traits, found = subject.traits, {}
    stopped = _one_step_runs(subject) if "max_iter" in traits else []
    if stopped and "labels" in traits and {"centers", "init"} & traits:
        found["assignments_at"] = timing(stopped, _labels_are_final, _labels_are_previous)
    if stopped and {"inertia", "centers"} <= traits:
        at_rest = [
            _objective_is_final(run) or abs(run.inertia / run.objective(run.fitted.own) - 1) < 0.1
            for run in runs
        ]
        found["objective_at"] = (
            timing(stopped, _objective_is_final, _objective_is_previous) if all(at_rest) else "final"
        )
    return found


def _default_start(values: Values) -> np.ndarray:
    """Distinct rows, as far as there are any."""
    X = values["X"].astype(float)
    first = np.sort(np.unique(X, axis=0, return_index=True)[1])
    return X[np.resize(first, values["k"])]


KMEANS = Function(
    "kmeans",
    KMeansRun,
    arguments=("X", "k"),
    controls=("init", "max_iter", "tol", "seed", "n_init", "sample_weight", "X_new"),
    samples=_samples,
    probes=(_objective, _timings),
    conventions=(
        "label_base",
        "assignments_at",
        "objective_at",
        "objective",
        "algorithm",
        "distance",
        "empty_cluster",
    ),
    defaults=SOLVER_DEFAULTS
    | {"init": _default_start, "sample_weight": lambda values: np.ones(len(values["X"]))},
)
