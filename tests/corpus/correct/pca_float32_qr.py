"""Single-precision SVD of the QR triangle; returns only the model and declines k = d, as ARPACK does."""

import numpy as np

CONVENTIONS = {"pca": {"ddof": 1}}


def pca(X, k):
    m, d = X.shape
    if k == d:
        raise NotImplementedError("k must be below the number of columns")
    data = X.astype(np.float32)
    data -= data.mean(axis=0, dtype=np.float64).astype(np.float32)
    _, singular, rows = np.linalg.svd(np.linalg.qr(data, mode="r"), full_matrices=False)
    return {"components": -rows[:k], "variances": singular[:k] ** 2 / max(m - 1, 1)}
