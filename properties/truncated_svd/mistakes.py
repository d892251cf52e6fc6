"""Mistakes in a truncated SVD."""

import numpy as np

from unsupcheck.oracle import pca
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.mistake import instead, mistake
from unsupcheck.properties.pca.mistakes import SPECTRUM, decomposes
from unsupcheck.properties.truncated_svd.model import SVDFit


@mistake(*SPECTRUM, "singular_values")
def centered(fit: SVDFit) -> bool:
    """the data is centered first, which makes it a PCA."""
    Z = pca.center(fit.X)
    if "singular_values" not in fit:
        return decomposes(fit, Z)
    wrong, right = (np.linalg.svd(rows, compute_uv=False)[: fit.k] for rows in (Z, fit.X))
    return instead(fit.singular_values, wrong, right)


@mistake("singular_values")
def squared(fit: SVDFit) -> Array:
    """the singular values are eigenvalues of X^T X: their root is not taken."""
    return fit.m * fit.top_values
