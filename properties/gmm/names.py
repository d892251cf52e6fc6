"""What other people call `gmm` and its fields."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.properties.names import (
    CLUSTERS,
    FITTING,
    LABELS,
    LOG_LIKELIHOOD,
    PREDICTED,
    RESTART_NAMES,
    STEP_NAMES,
    STEPS_TAKEN,
    Names,
    Output,
    number_of,
)


def _doubt(outputs: Values) -> str:
    covariances = outputs["covariances"]
    if covariances.ndim != 3 or np.triu(covariances, 1).any():
        return ""
    question = "Its covariances came out diagonal. Which covariance type is it meant to fit?"
    return f"{question} Say so with --param covariance_type=VALUE."


NAMES = Names(
    "gmm|gaussianmix|mixture(of)?gauss|^mog$|^em$|expectationmax",
    mentions="gmm|gaussian mixture|mixture of gauss",
    other_models="bayes|variational|hmm|bernoulli|1d|univariate|supervised",
    arguments={
        "k": f"{CLUSTERS}|{number_of('component|comp|gaussian|mixture')}",
        **STEP_NAMES,
        "ridge": "ridge|reg(covar|cov)?|regularization",
        "n_init": RESTART_NAMES,
        "covariance_type": "cov(ariance)?type",
    },
    outputs={
        "weights": Output(
            "(mixing|mixture|mix)?(weights?|coeff(icient)?s?|proportions?)|(pi|π|phi|prior|alpha|w)s?",
            usual="weights_",
            looks=lambda weights: abs(weights.sum() - 1) < 1e-3,
            by_shape=True,
            firm=True,
        ),
        "means": Output("(mean|mu|miu|μ|center|centroid)s?", usual="means_", by_shape=True, firm=True),
        "covariances": Output(
            "(cov|covar|covariance|sigma|\u03c3)s?(matrices)?",
            usual="covariances_",
            by_shape=True,
            layouts={"d d k": "np.moveaxis({}, 2, 0)"},
            needed=True,
        ),
        "log_likelihood": LOG_LIKELIHOOD,
        "responsibilities": Output(
            "resps?|responsibilit(y|ies)|posteriors?|gammas?",
            methods="predictproba|resp|responsibilit(y|ies)",
            doubtful="r|w|weights",
            looks=lambda shares: np.abs(shares.sum(axis=1) - 1).max() < 1e-3,
            by_shape=True,
        ),
        "labels": LABELS,
        "n_iter": STEPS_TAKEN,
        "converged": Output("converged", usual="converged_"),
        "predicted": PREDICTED,
        "log_densities": Output(
            methods="scoresamples|logpdf",
            other_sense=lambda method, value, outputs: value.ndim == 2 and "pdf" in method,  # by component
        ),
        "bic": Output("bic", methods="bic"),
        "aic": Output("aic", methods="aic"),
        "samples": Output(),
    },
    training=FITTING,
    declaring={"ridge": "ridge"},
    unlike=("weights", "responsibilities", "labels"),
    doubt=_doubt,
)
