"""What other people call `ica` and its fields."""

from unsupcheck.properties.names import (
    COMPONENTS,
    PROJECTING,
    PROJECTION,
    STEP_NAMES,
    Names,
    Output,
)

NAMES = Names(
    "^ica|fastica|ica$|independentcomponent|infomax",
    mentions="ica\\b|independent comp",
    arguments={"k": COMPONENTS, "seed": STEP_NAMES["seed"]},
    outputs={
        "sources": Output("(estimated|recovered)?(sources|signals)|s", methods=PROJECTION, by_shape=True),
        "unmixing": Output("unmixing|demixing|components", usual="components_"),
        "mixing": Output("mixing", usual="mixing_"),
    },
    training=PROJECTING,
)
