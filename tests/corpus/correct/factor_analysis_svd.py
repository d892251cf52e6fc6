"""Alternates the best loadings for the noise, by SVD, with an update of the noise: declared as not EM."""

import numpy as np

CONVENTIONS = {"factor_analysis": {"algorithm": "other"}}


def factor_analysis(X, k, max_iter=1000, tol=1e-7):
    if (X.min(axis=0) == X.max(axis=0)).any():
        raise ValueError("a column is constant")
    m, d = X.shape
    centered = X - X.mean(axis=0)
    root = np.linalg.qr(centered / np.sqrt(m), mode="r")
    proposal = centered.var(axis=0) / 2
    likelihood = -np.inf
    for _ in range(max_iter):
        noise = proposal
        _, s, Vt = np.linalg.svd(root / np.sqrt(noise), full_matrices=False)
        kept = (np.arange(len(s)) < k) & (s > 1)
        unexplained = np.where(kept, 1.0, s**2)
        log_det = np.log(2 * np.pi * noise).sum() + 2 * np.log(s[kept]).sum()
        before, likelihood = likelihood, -m / 2 * (log_det + unexplained.sum())
        if likelihood - before <= tol:
            break
        proposal = np.maximum(noise * (unexplained @ Vt**2), 1e-8)

    strength = np.sqrt(s[kept] ** 2 - 1)
    loadings, scores = np.zeros((d, k)), np.zeros((m, k))
    loadings[:, : kept.sum()] = np.sqrt(noise)[:, None] * Vt[kept].T * strength
    scores[:, : kept.sum()] = centered / np.sqrt(noise) @ Vt[kept].T * (strength / s[kept] ** 2)
    return {"loadings": loadings, "noise": noise, "log_likelihood": likelihood, "scores": scores}
