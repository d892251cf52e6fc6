"""The declaration of `kmeans`: its fields, its conventions, and how other code is read."""

from dataclasses import dataclass, replace

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.auditing import Auditing, Timing, Unsaid
from unsupcheck.properties.common import capped, seeded, well_behaved
from unsupcheck.properties.conventions import (
    ALGORITHM,
    ASSIGNMENTS_AT,
    LABEL_BASE,
    N_ITER_EXTRA,
    OBJECTIVE,
    OBJECTIVE_AT,
    Convention,
    declared,
)
from unsupcheck.properties.derived import SCORE, score_probe
from unsupcheck.properties.evidence import LIMIT, first_seen
from unsupcheck.properties.fields import (
    CHUNKS,
    DATA,
    MAX_ITER,
    N_INIT,
    N_ITER,
    SEED,
    TOL,
    X_NEW,
    Clusters,
    K,
    Numbers,
    Points,
    Sizes,
    Trace,
    Weights,
    predicted,
)
from unsupcheck.properties.fit import small_move
from unsupcheck.properties.function import Comparing, Function, in_a_fixed_order
from unsupcheck.properties.kmeans import laws, mistakes, model
from unsupcheck.properties.kmeans.model import MODEST_FALL, KMeansFit, SphericalFit
from unsupcheck.properties.law import Law, Subject, declared_in
from unsupcheck.properties.mistake import FOR_RESTARTS, Condition, Mistake, Step, cap_ignored, works_in_place
from unsupcheck.properties.names import (
    CLUSTERS,
    FITTING,
    LABELS,
    PREDICTED,
    RESTART_NAMES,
    STEP_NAMES,
    STEPS_TAKEN,
    Given,
    Names,
    Output,
    are_centers,
    off_the_means,
    starting,
)
from unsupcheck.properties.probes import attempt, close, nearest, sample, step_count, timing

# The probes for its conventions.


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
    return bool((first_seen(fit.labels) != first_seen(fit.to_start.labels)).any())


def _labels_are_previous(fit: KMeansFit) -> bool:
    if "init" in fit and (first_seen(fit.labels) == first_seen(fit.to_start.labels)).all():
        return True
    return "centers" in fit and (
        not fit.masses.all() or not fit.textbook or close(fit, fit.centers, fit.means)
    )


def _objective_is_final(fit: KMeansFit) -> bool:
    own, rival = fit.to_centers.own, fit.to_centers.rival
    return any(close(fit, fit.inertia, fit.objective(d2)) for d2 in (own, np.minimum(own, rival)))


def _objective_is_previous(fit: KMeansFit) -> bool:
    if "init" in fit:
        return close(fit, fit.inertia, fit.objective(fit.to_start.own))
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
    doubled = any(abs(fit.as_returned("inertia") / J - 1) < 0.1 for J in (total, total / fit.m))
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


PROBES = (_cosine_objective, _objective, _timings, _step_count, score_probe(lambda fit: fit.score_terms()[0]))


# What other people call it and its fields.

CENTERS = "(clusters?)?(centroids?|centers?|centres?|means)|mus?|μs?"
PLUS_PLUS = "plusplus|meanspp|kpp"


def _encodes(method: str, value: Array, outputs: Values) -> bool:
    """Whether it gives each row's label or center."""
    return (value.ndim == 1 and not (value % 1).any()) or are_centers(method, value, outputs)


NAMES = Names(
    "kmean|lloyd",
    mentions="k.?means|centroids",
    other_models="kernel|fuzzy|soft|batch|bisect|spherical|cosine|online|constrained|balanced|median|medoid",
    arguments={
        "init": f"init|start|{starting('centroids|centers|centres|means')}",
        "k": CLUSTERS,
        **STEP_NAMES,
        "tol": STEP_NAMES["tol"] + "|eps|epsilon",
        "n_init": RESTART_NAMES,
        "sample_weight": "(sample)?weights?",
    },
    outputs={
        "labels": LABELS,
        "centers": Output(CENTERS, usual="cluster_centers_", by_shape=True, misfit=off_the_means, firm=True),
        # A variable that is called error is as often how far the centers moved.
        "inertia": Output(
            "(total)?(inertia|sse|wcss|wss|distortion|cost|loss|objective|heterogeneity)|mse|j",
            usual="inertia_",
            getters="error",
        ),
        "n_iter": STEPS_TAKEN,
        "predicted": PREDICTED,
        "distances": Output(methods="transform", other_sense=_encodes),
    },
    given={"init": Given("", ["init", "init.T"])},
    promising={rf"{PLUS_PLUS}|\+\+|initpp|ppinit": {"seeding": "k-means++"}},
    by_metric={"cosine": {"distance": "cosine"}},
    unlike=("labels",),
    training=f"{FITTING} kmeans?",
)


# What it takes to judge a saved result.

MOST_CLUSTERS = 10_000


def _too_large(arguments: Values) -> str | None:
    k = arguments["k"]
    return (
        f"the result has {k:,} clusters, and the limit is {MOST_CLUSTERS:,}." if k > MOST_CLUSTERS else None
    )


def _means_of_these_labels(fit: KMeansFit) -> bool:
    """Nearer to them than to the means of the right labels: among many rows, rounding could hide one."""
    if not fit.masses.all():
        return True
    right = fit.updated(np.where(fit.to_centers.regret > 0, fit.to_centers.rivals, fit.labels), fit.means)
    return bool(4 * np.abs(fit.centers - fit.means).max() < np.abs(right - fit.means).max())


def _one_step_higher(fit: KMeansFit) -> bool:
    """The last step lowered J by little, or by the rows times the square of a small move."""
    best, own = np.minimum(fit.to_centers.own, fit.to_centers.rival), fit.to_centers.own
    most = fit.objective(own * (1 + 4 * MODEST_FALL) + 4 * small_move(fit) ** 2) if fit.uncapped else np.inf
    return bool(fit.objective(best if fit.exact else own) < fit.inertia <= most)


AUDITING = Auditing(
    methods=(("mini-batch k-means", "approximate", True), ("bisecting k-means", "algorithm", "bisecting")),
    advice=[
        Unsaid(
            "sample_weight",
            ("reported-distortion", "fixed-point"),
            "if the rows had weights",
        )
    ],
    parameters=("centers",),
    timings=[
        Timing("assignments_at", "nearest-center", _means_of_these_labels),
        Timing("objective_at", "reported-distortion", _one_step_higher),
    ],
    too_large=_too_large,
    on_convergence=("fixed-point", "reported-distortion"),
)


# Its fields, and the declaration itself.


@dataclass(frozen=True)
class Centers(Points):
    """Fewer than k are valid, since an empty cluster may be dropped."""

    def expected_shape(self, value: Array, sizes: Sizes) -> tuple[int, ...]:
        dropped = value.ndim == 2 and 0 < len(value) < sizes["k"] and value.shape[1] == sizes["d"]
        return value.shape if dropped else super().expected_shape(value, sizes)


@dataclass(frozen=True)
class ToCenters(Numbers):
    def expected_shape(self, value: Array, sizes: Sizes) -> tuple[int, ...]:
        dropped = value.ndim == 2 and 0 < value.shape[1] < sizes["k"] and len(value) == sizes["new"]
        return value.shape if dropped else super().expected_shape(value, sizes)


def _distinct_rows(values: Values) -> Array:
    """k of them, as far as there are any."""
    X = values["X"].astype(float)
    first = np.sort(np.unique(X, axis=0, return_index=True)[1])
    return X[np.resize(first, values["k"])]


def _equal_weights(values: Values) -> Array:
    return np.ones(len(values["X"]))


FUNCTION = Function(
    "kmeans",
    arguments={"X": DATA, "k": K},
    controls={
        "init": Points("k d", about="the starting centers", default=_distinct_rows, spare="in one call"),
        "max_iter": MAX_ITER,
        "tol": TOL,
        "seed": SEED,
        "n_init": N_INIT,
        "sample_weight": Weights(
            "m",
            about="how much each row counts",
            default=_equal_weights,
            spare="always",
            audited=True,
            heading="weight",
        ),
        "X_new": X_NEW,
        "chunks": CHUNKS,
    },
    outputs={
        "labels": Clusters("m", about="the cluster of each row", follows=("centers",)),
        "centers": Centers("k d"),
        "inertia": Numbers(about="J: the sum or the mean of the squared distances", follows=("centers",)),
        "n_iter": N_ITER,
        "predicted": predicted("centers"),
        "distances": ToCenters(
            "new k",
            about="from each row of `X_new` to each center; 1 - cos if spherical",
            answers="X_new",
            follows=("centers",),
        ),
        "score": Numbers(about="minus J of `X_new`", answers="X_new", follows=("centers",)),
    },
    quantities={"J by step": Trace()},
    observation=KMeansFit,
    suiting=model.suiting,
    comparing=Comparing(in_a_fixed_order, laws.restart_cases),
    samples=samples,
    probes=PROBES,
    conventions=[
        LABEL_BASE,
        ASSIGNMENTS_AT,
        OBJECTIVE_AT,
        OBJECTIVE,
        N_ITER_EXTRA,
        SCORE,
        replace(
            ALGORITHM,
            values=("other", "bisecting"),
            meaning=f"{ALGORITHM.meaning} `bisecting` is approximate, and need not take the nearest center.",
        ),
        Convention(
            "distance",
            ("unsquared", "cosine"),
            "The inertia adds up distances, not their squares; or it is spherical k-means.",
            detected=False,
            suggested=("unsquared", "cosine"),
            signs={
                "unsquared": "the inertia adds up unsquared distances.",
                "cosine": "it goes by the cosine.",
            },
        ),
        Convention(
            "cosine_objective",
            ("1-cos", "squared"),
            "What the inertia of spherical k-means adds up.",
            rescales=True,
        ),
        declared("empty_cluster", "nan", "An empty cluster's center is NaN, or may be anywhere.", "anywhere"),
        declared("early_stop", False, "The loop runs all of max_iter, even once nothing changes.", True),
        declared("seeding", "k-means++", "Its own start is k-means++, plain or greedy, and is held to that."),
    ],
    refusals="k above the distinct rows; a given start that empties a cluster; a first chunk of under k rows",
    traits=[model.FLAT, model.SEEDED_BY_PLUS_PLUS],
    names=NAMES,
    laws=[
        *well_behaved("kmeans", laws.single),
        seeded("kmeans", laws.cases),
        *declared_in(Law, laws),
        capped("kmeans", laws.slow_cases),
    ],
    steps=[
        Step("the assignment of rows to centers", "nearest-center new-rows"),
        Step("the stopping rule", "fixed-point follows-lloyd", "one-step"),
        Step("the update of the centers", "one-step em-limit", "nearest-center"),
        Step("the update of the centers, or the stopping rule", "fixed-point"),
        Step("the start", "recovery clusters-used no-cluster-lost", "fixed-point"),
    ],
    mistakes=[*declared_in(Mistake, mistakes), works_in_place, cap_ignored, *FOR_RESTARTS],
    conditions=[
        Condition(
            "sample_weights",
            "sample_weight is mishandled: the law holds without it.",
            lambda values: "sample_weight" in values,
            lambda values: values | {"sample_weight": _equal_weights(values)},
        )
    ],
    auditing=AUDITING,
)
