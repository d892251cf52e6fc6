"""Vectorized EM for all four covariance types, with restarts and a mean log-likelihood."""

import numpy as np
from scipy.special import logsumexp


def _expect(X, weights, means, covs):
    chol = np.linalg.cholesky(covs)
    white = np.linalg.solve(chol, (X[None] - means[:, None]).transpose(0, 2, 1))
    half_log_det = np.log(np.einsum("kii->ki", chol)).sum(axis=1)
    joint = np.log(weights) - half_log_det - 0.5 * np.einsum("kdn,kdn->nk", white, white)
    resp = np.exp(joint - joint.max(axis=1, keepdims=True))
    score = logsumexp(joint, axis=1).mean() - 0.5 * X.shape[1] * np.log(2 * np.pi)
    return resp / resp.sum(axis=1, keepdims=True), score


def _maximize(X, resp, kind, ridge):
    n, d = X.shape
    nk = resp.sum(axis=0)
    if nk.min() < 1e-200:
        raise ValueError("a component collapsed")
    means = resp.T @ X / nk[:, None]
    diff = X[None] - means[:, None]
    covs = np.einsum("nk,kni,knj->kij", resp, diff, diff) / nk[:, None, None]
    if kind == "tied":
        covs[:] = np.average(covs, axis=0, weights=nk)
    elif kind == "diag":
        covs = covs * np.eye(d)
    elif kind == "spherical":
        covs = np.einsum("kii->k", covs)[:, None, None] / d * np.eye(d)
    return nk / n, means, covs + ridge * np.eye(d)


def _start(X, k, rng):
    gaps = [((X - X[rng.integers(len(X))]) ** 2).sum(axis=1)]
    for _ in range(k - 1):
        closest = np.min(gaps, axis=0)
        if not closest.any():
            raise ValueError("fewer distinct rows than components")
        gaps.append(((X - X[rng.choice(len(X), p=closest / closest.sum())]) ** 2).sum(axis=1))
    return np.eye(k)[np.argmin(gaps, axis=0)]


def gmm(X, k, covariance_type="full", max_iter=300, tol=1e-10, ridge=1e-6, seed=0, n_init=2, X_new=None):
    X = np.asarray(X, dtype=float)
    rng = np.random.default_rng(seed)
    runs = []
    for _ in range(n_init):
        params = _maximize(X, _start(X, k, rng), covariance_type, ridge)
        resp, score = _expect(X, *params)
        for _ in range(max_iter):
            before = score
            params = _maximize(X, resp, covariance_type, ridge)
            resp, score = _expect(X, *params)
            if abs(score - before) <= tol:
                break
        runs.append((score, params, resp))
    score, best, resp = max(runs, key=lambda run: run[0])
    out = dict(zip(("weights", "means", "covariances"), best, strict=True))
    out.update(log_likelihood=score, responsibilities=resp, labels=resp.argmax(axis=1))
    if X_new is not None:
        out["predicted"] = _expect(np.asarray(X_new, dtype=float), *best)[0].argmax(axis=1)
    return out
