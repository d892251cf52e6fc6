"""Textbook EM on the rows with every control and output and no noise floor; refuses noise that collapses."""

import numpy as np


def _expect(Y, loadings, noise):
    (m, d), k = Y.shape, loadings.shape[1]
    spread = np.sqrt(noise)
    Q, R = np.linalg.qr(np.vstack([loadings / spread[:, None], np.eye(k)]))
    root = Q[d:]  # The inverse of R, so root @ root.T is the posterior covariance.
    scores = Y / spread @ Q[:d] @ root.T
    squares = np.sum((Y - scores @ loadings.T) ** 2 / noise) + np.sum(scores**2)
    log_det = np.log(2 * np.pi * noise).sum() + 2 * np.log(np.abs(np.diag(R))).sum()
    return scores, root, -(squares + m * log_det) / 2


def factor_analysis(X, k, init=None, max_iter=500, tol=1e-6, seed=0):
    if np.any(np.ptp(X, axis=0) == 0):
        raise ValueError("a column is constant")
    m, d = X.shape
    Y = X - X.mean(axis=0)
    variances = Y.var(axis=0)
    if init is None:
        loadings = np.random.default_rng(seed).normal(size=(d, k)) * np.sqrt(variances / (2 * k))[:, None]
        noise = variances / 2
    else:
        loadings, noise = np.array(init["loadings"], dtype=float), np.array(init["noise"], dtype=float)

    scores, root, likelihood = _expect(Y, loadings, noise)
    for _ in range(max_iter):
        loadings = np.linalg.solve(scores.T @ scores + m * root @ root.T, scores.T @ Y).T
        noise = np.mean((Y - scores @ loadings.T) ** 2, axis=0) + np.sum((loadings @ root) ** 2, axis=1)
        if np.any(noise < 1e-12 * variances):
            raise np.linalg.LinAlgError("the covariance is collapsing")
        before = likelihood
        scores, root, likelihood = _expect(Y, loadings, noise)
        if likelihood - before <= tol:
            break
    return {"loadings": loadings, "noise": noise, "log_likelihood": likelihood, "scores": scores}
