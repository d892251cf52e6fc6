"""The contract of `gmm`, and the probes for its conventions."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle import gmm
from unsupcheck.properties.evidence import LIMIT
from unsupcheck.properties.gmm.cases import conforming, default_start
from unsupcheck.properties.gmm.fit import likeliest
from unsupcheck.properties.gmm.run import MOST_RIDGE, MixtureRun
from unsupcheck.properties.law import Function, Subject
from unsupcheck.properties.probing import attempt, close, likelihood_conventions, sample, timing
from unsupcheck.properties.shared import SOLVER_DEFAULTS


def _samples() -> list[Values]:
    """Two groups with ample rows, so that a subject without a ridge does not collapse."""
    datasets = [sample(47, d, seed) + 6 * (np.arange(47)[:, None] % 2) for seed, d in enumerate((3, 2, 2))]
    return [{"X": X, "k": 2, "X_new": X[:5] + 0.5, "max_iter": 300, "seed": 1} for X in datasets]


def _ridge(subject: Subject, runs: list[MixtureRun]) -> Values:
    """What one component's covariance has on its diagonal beyond the data's."""
    if "covariances" not in subject.traits or "ridge" in runs[0].arguments:
        return {}
    for k, X in ((1, sample(31, 2) / 8), (2, runs[0].X / 8)):
        run = attempt(subject, {"X": X, "k": k, "max_iter": 300, "seed": 1})
        if run is not None and (k == 1 or run.has_mixture):
            between = 0 if k == 1 else run.weights @ ((run.means - X.mean(axis=0)) ** 2).sum(axis=1)
            traces = np.trace(run.covariances, axis1=1, axis2=2)
            ridge = (np.average(traces, weights=run.outputs.get("weights")) + between - run.spread**2) / run.d
            noise = LIMIT * run.eps * run.magnitude**2 / 10
            digits = (float(f"{ridge:.{n}g}") for n in range(1, 18))
            rounded = next(value for value in digits if abs(value - ridge) <= noise)
            return {"ridge": rounded if noise < ridge and rounded <= MOST_RIDGE else 0.0}
    return {}


def _one_step_runs(subject: Subject) -> list[MixtureRun]:
    """Runs far from convergence, where the previous parameters differ from the final ones."""
    calls = [{"X": sample(50, 2, seed), "k": 3, "max_iter": 1, "seed": 1, "n_init": 1} for seed in range(6)]
    runs = (attempt(subject, values, init=default_start(values)) for values in calls)
    return [
        run for run in runs if run is not None and run.has_mixture and not run.singular(run.covariances, 1e-4)
    ]


def _assignments_are_final(run: MixtureRun) -> bool:
    if "responsibilities" in run and not close(run, run.responsibilities, run.at_end.responsibilities):
        return False
    return "labels" not in run or likeliest("labels", run.labels, run.at_end).ratio <= LIMIT


def _assignments_are_previous(run: MixtureRun) -> bool:
    if "responsibilities" in run and close(run, run.step(run.responsibilities).means, run.means):
        return True
    if "responsibilities" in run and not close(run, run.responsibilities, run.at_end.responsibilities):
        return False
    return "init" not in run or likeliest("labels", run.labels, run.at_start).ratio <= LIMIT


def _assignments(subject: Subject, runs: list[MixtureRun]) -> Values:
    visible = "max_iter" in subject.traits and {"labels", "responsibilities"} & subject.traits
    stopped = _one_step_runs(subject) if visible else []
    return (
        {"assignments_at": timing(stopped, _assignments_are_final, _assignments_are_previous)}
        if stopped
        else {}
    )


def _likelihood(subject: Subject, runs: list[MixtureRun]) -> Values:
    if "log_likelihood" not in subject.traits:
        return {}
    run = runs[0]
    rough = run.likelihood if run.has_mixture else gmm.log_likelihood(run.X, run.step(np.ones((run.m, 1))))
    stopped = _one_step_runs(subject) if "max_iter" in subject.traits else []
    return likelihood_conventions(run, rough, stopped)


GMM = Function(
    "gmm",
    MixtureRun,
    arguments=("X", "k"),
    controls=("init", "max_iter", "tol", "ridge", "seed", "n_init", "covariance_type", "X_new"),
    samples=_samples,
    probes=(_ridge, _assignments, _likelihood),
    conventions=("label_base", "assignments_at", "objective_at", "objective", "ridge", "algorithm"),
    defaults=SOLVER_DEFAULTS | {"init": default_start, "ridge": lambda values: 1e-6},
    conform=conforming,
    kinds=("covariance_type", gmm.COVARIANCE_TYPES),
)
