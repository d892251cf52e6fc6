"""Conventions read off the one result that there is. What is declared is never inferred."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from unsupcheck._audit.digits import beyond_rounding, written
from unsupcheck._audit.job import Job
from unsupcheck._runner.probes import single_precision
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.catalogue import LAWS
from unsupcheck.properties.evidence import LIMIT
from unsupcheck.properties.gmm.run import MODEST_GAIN, MOST_RIDGE
from unsupcheck.properties.probing import likelihood_conventions
from unsupcheck.properties.run import UNDECIDABLE, Run, Undecided


@dataclass(frozen=True)
class _Absent:
    """A subject that cannot be called, so that each probe keeps to the run that it is given."""

    traits: frozenset[str]

    def __call__(self, values: Values, *, entropy: int = 0, **changes: Any) -> Any:
        raise Undecided("the job is over")

    def unanswered(self, values: Values) -> Run:
        raise Undecided("the job is over")


def first_conventions(job: Job) -> Values:
    """Those that are needed to read the outputs at all."""
    glimpse = Run({"X": job.arguments["X"][:1]}, {}, frozenset(), raw=True)
    glimpse.returned = {name: value.flat[:: 1 + value.size // 10_000] for name, value in job.outputs.items()}
    single = (
        job.arguments["X"].dtype == np.float32
        or single_precision([glimpse])
        or any(found.from_float32 for found in written(job.outputs).values())
    )
    found: Values = {"dtype": "float32" if single else "float64"}
    labels = [job.outputs[name].ravel() for name in ("labels", "predicted") if name in job.outputs]
    if labels and job.names is None:
        every = np.concatenate(labels)
        found["label_base"] = int(every.min() >= 1 and every.max() >= job.arguments["k"])
    return found


def _ridge(run: Any) -> Values:
    """What the mixture's variance has beyond the data's, where rounding leaves that visible."""
    if not run.has_mixture or run.known_ridge:
        return {}
    between = ((run.means - run.X.mean(axis=0)) ** 2).sum(axis=1)
    total = run.weights @ (np.trace(run.covariances, axis1=1, axis2=2) + between)
    ridge, noise = (total - run.X.var(axis=0).sum()) / run.d, LIMIT * run.eps * run.magnitude**2
    shortest = next((r for n in (1, 2, 3) if abs((r := float(f"{ridge:.{n}g}")) - ridge) <= noise), 0)
    return {"ridge": shortest} if 10 * noise < shortest <= MOST_RIDGE else {}


def _means_of_these_labels(run: Any) -> bool:
    """Nearer to them than to the means of the right labels: among many rows, rounding could hide one."""
    if not run.masses.all():
        return True
    near, pull = run.to_centers, np.zeros_like(run.centers)
    rows = np.flatnonzero(near.regret)
    for clusters, sign in ((near.rivals[rows], 1), (near.labels[rows], -1)):
        np.add.at(pull, clusters, sign * run.w[rows, None] * (run.X[rows] - run.means[clusters]))
    return bool(4 * np.abs(run.centers - run.means).max() < np.abs(pull / run.masses[:, None]).max())


def _one_step_higher(run: Any) -> bool:
    """A step lowers J by the rows times the square of the move."""
    best = np.minimum(run.to_centers.own, run.to_centers.rival)
    most = run.objective(run.to_centers.own + 4 * run.slack**2) if run.uncapped else np.inf
    return bool(run.objective(best) < run.inertia <= most)


def _one_step_lower(run: Any) -> bool:
    return not run.uncapped or abs(run.at_end.likelihood - run.total_likelihood) <= 10 * MODEST_GAIN * run.m


# For each convention: the laws that show it, and what else must be so for the outputs to be one step old.
_TIMINGS: dict[str, dict[str, Callable[[Any], bool]]] = {
    "assignments_at": {
        "kmeans.nearest-center": _means_of_these_labels,
        "gmm.responsibilities": lambda run: True,
        "gmm.labels": lambda run: "responsibilities" not in run,
        "factor_analysis.scores": lambda run: True,
    },
    "objective_at": {
        "kmeans.reported-distortion": _one_step_higher,
        "gmm.reported-likelihood": _one_step_lower,
        "factor_analysis.reported-likelihood": _one_step_lower,
    },
}
_PARAMETERS = {
    "kmeans": ("centers",),
    "gmm": ("weights", "means", "covariances"),
    "factor_analysis": ("loadings", "noise"),
}


def _timing(job: Job, run: Run, conventions: Values, name: str) -> None:
    """`final`, unless that breaks a law which `previous` does not."""
    traits = frozenset(job.outputs)
    for law_id, plausible in _TIMINGS[name].items():
        law = LAWS[law_id]
        if law.function != job.function.name or law.lacks(traits) or conventions.get(name) == "previous":
            continue
        conventions[name] = "final"
        with suppress(*UNDECIDABLE):
            if beyond_rounding(job, law, run, law.check(run)) and plausible(run):
                conventions[name] = "previous"
                if beyond_rounding(job, law, run, law.check(run)):
                    conventions[name] = "final"


def inferred(job: Job, conventions: Values, declared: Values) -> Run:
    """The run under its conventions, which are added to `conventions` so that its costly parts are kept."""
    run, function = job.run(conventions), job.function
    for probe in function.probes:
        with suppress(*UNDECIDABLE):
            found = probe(_Absent(frozenset(job.outputs)), [run])
            conventions |= found | declared
            if found.keys() & {"ddof", "scale_ddof"}:  # they change the prepared data
                run = job.run(conventions)
    if function.name == "gmm":
        conventions |= _ridge(run)
        with suppress(*UNDECIDABLE):  # its probe gives up on data without full rank
            conventions |= likelihood_conventions(run, run.at_end.likelihood, []) | declared
    if function.name in _PARAMETERS and run.has(*_PARAMETERS[function.name]):
        for name in _TIMINGS:
            if name not in declared:
                _timing(job, run, conventions, name)
    return run
