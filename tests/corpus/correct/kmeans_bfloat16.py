"""Lloyd's loop in bfloat16, with its sums in float32."""

import numpy as np


def _round(values):
    """To bfloat16's 8 bits."""
    fractions, exponents = np.frexp(np.asarray(values, dtype=np.float32))
    return np.ldexp(np.round(fractions * 256) / 256, exponents)


def _sum(rows):
    return rows.sum(axis=0)


def _nearest(X, centers):
    return _round(_round(_round(X[:, None] - centers) ** 2).sum(axis=2)).argmin(axis=1)


def kmeans(X, k, init=None, max_iter=100):
    X = _round(X)
    centers = X[np.random.permutation(len(X))[:k]] if init is None else _round(init)
    for _ in range(max_iter):
        labels, before = _nearest(X, centers), centers
        centers = _round(
            [_sum(X[labels == j]) / (labels == j).sum() if j in labels else before[j] for j in range(k)]
        )
        if np.array_equal(centers, before):
            break
    return {"labels": _nearest(X, centers), "centers": centers}
