"""What other people call `kmeans` and its fields."""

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
)

CENTERS = "(clusters?)?(centroids?|centers?|centres?|means)|mus?|μs?"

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
        "centers": Output(CENTERS, usual="cluster_centers_", by_shape=True),
        # A variable that is called error is as often how far the centers moved.
        "inertia": Output(
            "(total)?(inertia|sse|wcss|wss|distortion|cost|loss|objective|heterogeneity)|mse|j",
            usual="inertia_",
            getters="error",
        ),
        "n_iter": STEPS_TAKEN,
        "predicted": PREDICTED,
        "distances": Output(methods="transform"),
    },
    unlike=("labels",),
    training=f"{FITTING} kmeans?",
)
