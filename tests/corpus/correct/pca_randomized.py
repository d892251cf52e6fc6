"""PCA by a randomized range finder with two power steps."""

import numpy as np

CONVENTIONS = {"pca": {"solver": "randomized"}}
STANDARDIZE = False


def pca(X, k):
    Z = np.array(X, dtype=float) - X[0]
    Z -= Z.mean(axis=0)
    if not (Z.std(axis=0).all() if STANDARDIZE else Z.any()):
        raise ValueError("there is no variance")
    Z /= Z.std(axis=0) if STANDARDIZE else 1
    Q = Z @ np.random.default_rng(0).normal(size=(Z.shape[1], k + 3))
    for _ in range(2):
        Q = Z @ np.linalg.qr(Z.T @ np.linalg.qr(Q)[0])[0]
    _, s, Vt = np.linalg.svd(np.linalg.qr(Q)[0].T @ Z, full_matrices=False)
    return {"components": Vt[:k], "variances": s[:k] ** 2 / len(Z), "ratios": s[:k] ** 2 / (Z**2).sum()}
