"""What other people call `kmeans_plus_plus` and its fields."""

from unsupcheck.properties.kmeans.names import CENTERS, PLUS_PLUS
from unsupcheck.properties.names import (
    CLUSTERS,
    STEP_NAMES,
    Names,
    Output,
)

NAMES = Names(
    PLUS_PLUS,
    arguments={"k": CLUSTERS, "seed": STEP_NAMES["seed"], "sample_weight": "(sample)?weights?"},
    outputs={"values": Output(CENTERS, by_shape=True)},
    on_request=True,
)
