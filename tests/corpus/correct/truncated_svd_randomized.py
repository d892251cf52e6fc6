"""A randomized range finder with two power steps."""

import numpy as np

CONVENTIONS = {"truncated_svd": {"solver": "randomized"}}


def truncated_svd(X, k, seed):
    Q = X @ np.random.default_rng(seed).normal(size=(X.shape[1], k + 3))
    for _ in range(2):
        Q = X @ np.linalg.qr(X.T @ np.linalg.qr(Q)[0])[0]
    _, s, Vt = np.linalg.svd(np.linalg.qr(Q)[0].T @ X, full_matrices=False)
    return {"components": Vt[:k], "singular_values": s[:k], "scores": X @ Vt[:k].T}
