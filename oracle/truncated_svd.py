"""The k largest singular values of the data as it is, without centering, and their vectors."""

from typing import NamedTuple

import numpy as np

from unsupcheck.oracle._inputs import Array, data, within


class Truncated(NamedTuple):
    components: Array  # (k, d)
    singular_values: Array
    scores: Array  # (m, k)
    reconstructed: Array  # the nearest matrix of rank k


def fit(X: Array, k: int) -> Truncated:
    X = data(X)
    within("k", k, 1, min(X.shape))
    _, singular_values, axes = np.linalg.svd(X, full_matrices=False)
    scores = X @ axes[:k].T
    return Truncated(axes[:k], singular_values[:k], scores, scores @ axes[:k])
