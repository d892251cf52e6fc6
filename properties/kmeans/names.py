"""What other people call `kmeans` and its fields."""

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.names import (
    CLUSTERS,
    FITTING,
    LABELS,
    PREDICTED,
    RESTART_NAMES,
    STEP_NAMES,
    STEPS_TAKEN,
    Names,
    Output,
    are_centers,
)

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
        "init": "init|start|(init|initial|start|starting)?(centroids|centers|centres|means)(init)?",
        "k": CLUSTERS,
        **STEP_NAMES,
        "tol": STEP_NAMES["tol"] + "|eps|epsilon",
        "n_init": RESTART_NAMES,
        "sample_weight": "(sample)?weights?",
    },
    outputs={
        "labels": LABELS,
        "centers": Output(CENTERS, usual="cluster_centers_", by_shape=True, firm=True),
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
    promising={rf"{PLUS_PLUS}|\+\+|initpp|ppinit": {"seeding": "k-means++"}},
    by_metric={"cosine": {"distance": "cosine"}},
    unlike=("labels",),
    training=f"{FITTING} kmeans?",
)
