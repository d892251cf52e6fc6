"""What other people call `factor_analysis` and its fields."""

from unsupcheck.properties.names import (
    COMPONENTS,
    LOG_LIKELIHOOD,
    PROJECTING,
    PROJECTION,
    STEP_NAMES,
    Names,
    Output,
)

NAMES = Names(
    "factoranaly|^fa$",
    mentions="factor analysis",
    other_models="mixture|bayes|variational|confirmatory",
    arguments={"k": COMPONENTS, **STEP_NAMES},
    outputs={
        "loadings": Output("(factor)?loadings?|components|lambda|λ|w|l", usual="components_", by_shape=True),
        "noise": Output(
            "noise(var|variances?)?|psi|ψ|uniqueness(es)?",
            usual="noise_variance_",
            layouts={"d d": "np.diag({})"},
        ),
        "log_likelihood": LOG_LIKELIHOOD,
        "scores": Output("(factor)?scores|factors", methods=PROJECTION, by_shape=True),
    },
    training=PROJECTING,
)
