"""What other people call `pca` and its fields."""

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.names import (
    COMPONENTS,
    PROJECTING,
    PROJECTION,
    Names,
    Output,
)

_EXPLAINED = "explained(var|variance)s?|(var|variance)s?explained"


def _no_shares(variances: Array) -> bool:
    """The probes' variances are in the thousands, or add up to under 5 once standardized."""
    return bool(variances.max() > 1 and not 5.01 < variances.sum() < 100.01)


def _in_the_subspace(method: str, rows: Array, outputs: Values) -> bool:
    """To project may also mean to move the rows onto the components' span, in all their columns."""
    if "project" not in method or rows.ndim != 2:
        return False
    singular = np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False)
    return bool(singular[-1] < 1e-4 * singular[0])


NAMES = Names(
    "pca|principalcomponent|principlecomponent",
    mentions="pca|principal comp",
    other_models="kernel|kpca|ppca|probabilistic|bayes|sparse|robust|rpca|incremental|randomized|whiten|discriminant",
    arguments={"k": COMPONENTS, "whiten": "whiten(ed|ing)?"},
    outputs={
        "components": Output(
            "(principal)?(components|axes|directions)|(eig|eigen|e)(vec|vector)?s?",
            usual="components_",
            doubtful="w|v|vt|vh|u|p|pcs?|projection|basis|loadings|weights",
            looks=lambda components: np.abs(components).max() < 1.01,
            by_shape=True,
        ),
        "variances": Output(
            "(eig|eigen|e)(val|value)s?|variances?",
            usual="explained_variance_",
            doubtful=_EXPLAINED,
            looks=_no_shares,
        ),
        "ratios": Output(
            usual="explained_variance_ratio_",
            doubtful=f"({_EXPLAINED}|var|variance)?(ratio|share|proportion)?s?",
            looks=lambda shares: shares.max() <= 1,
        ),
        "scores": Output(
            "scores|(x|data)?(projected|transformed|reduced|pca|proj)(x|data)?",
            methods=PROJECTION,
            doubtful="(principal)?components|pcs?|projections?",
            looks=lambda scores: np.abs(scores).max() > 1.01,
            by_shape=True,
            firm=True,
        ),
        "transformed": Output(methods="transform|project", other_sense=_in_the_subspace),
        "reconstructed": Output(
            "(x|data)?(reconstructed|reconstruction|recon|hat)(x|data)?", undoing="inversetransform"
        ),
        "noise": Output("noise(var|variance)", usual="noise_variance_"),
        # A getter of this name may as well give the data's covariance, so only scikit-learn's is read.
        "covariance": Output(),
    },
    training=f"{PROJECTING} pca",
    declaring={"whiten": "whitened"},
    scale=256,
    standardized="standardized_pca",
)
