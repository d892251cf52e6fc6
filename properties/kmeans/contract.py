"""The declaration of `kmeans`."""

from dataclasses import dataclass, replace

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.common_fields import (
    CHUNKS,
    DATA,
    MAX_ITER,
    N_INIT,
    N_ITER,
    SEED,
    TOL,
    X_NEW,
    K,
    predicted,
)
from unsupcheck.properties.common_laws import capped, seeded, well_behaved
from unsupcheck.properties.common_mistakes import FOR_RESTARTS, cap_ignored, works_in_place
from unsupcheck.properties.comparing import Comparing, in_a_fixed_order
from unsupcheck.properties.conventions import (
    ALGORITHM,
    ASSIGNMENTS_AT,
    LABEL_BASE,
    N_ITER_EXTRA,
    OBJECTIVE,
    OBJECTIVE_AT,
    Convention,
    Trait,
    declared,
)
from unsupcheck.properties.fields import Clusters, Numbers, Points, Sizes, Trace, Weights
from unsupcheck.properties.function import Function
from unsupcheck.properties.kmeans import chance, laws, mistakes, probes, seeding, spherical, steps
from unsupcheck.properties.kmeans.audits import AUDITING
from unsupcheck.properties.kmeans.names import NAMES
from unsupcheck.properties.law import Law, declared_in
from unsupcheck.properties.mistake import Condition, Mistake, Step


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
    },
    quantities={"J by step": Trace()},
    observation=spherical.observation,
    suiting=spherical.suiting,
    comparing=Comparing(in_a_fixed_order, chance.restart_cases),
    samples=probes.samples,
    probes=probes.PROBES,
    conventions=[
        LABEL_BASE,
        ASSIGNMENTS_AT,
        OBJECTIVE_AT,
        OBJECTIVE,
        N_ITER_EXTRA,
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
    traits=[
        Trait(
            "flat",
            'Not declared `algorithm: "bisecting"`.',
            lambda facts: facts.conventions.get("algorithm") != "bisecting",
            reason="a bisecting method assigns rows down its tree",
        ),
        Trait(
            "plus-plus",
            'Declared `seeding: "k-means++"`.',
            lambda facts: facts.conventions.get("seeding") == "k-means++",
            wanted='the declaration seeding: "k-means++"',
        ),
    ],
    names=NAMES,
    laws=[
        *well_behaved("kmeans", laws.single),
        seeded("kmeans", laws.cases),
        *declared_in(Law, laws, steps),
        capped("kmeans", chance.slow_cases),
        *declared_in(Law, chance, seeding),
    ],
    steps=[
        Step("the assignment of rows to centers", "nearest-center new-rows"),
        Step("the stopping rule", "fixed-point follows-lloyd", "one-step"),
        Step("the update of the centers", "one-step em-limit", "nearest-center"),
        Step("the update of the centers, or the stopping rule", "fixed-point"),
        Step("the start", "recovery clusters-used no-cluster-lost", "fixed-point"),
    ],
    mistakes=[*declared_in(Mistake, spherical, mistakes), works_in_place, cap_ignored, *FOR_RESTARTS],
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
