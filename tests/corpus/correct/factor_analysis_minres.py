"""Minimum residuals on the correlations, by L-BFGS-B, scaled back; with Thurstone's scores."""

import numpy as np
from scipy.optimize import minimize


def _loadings(R, uniqueness, k):
    values, vectors = np.linalg.eigh(R - np.diag(uniqueness))
    return vectors[:, ::-1][:, :k] * np.sqrt(np.maximum(values[::-1][:k], 0))


def _loss_and_slope(uniqueness, R, k):
    L = _loadings(R, uniqueness, k)
    residuals = R - np.diag(uniqueness) - L @ L.T
    return np.sum(residuals**2), -2 * np.diag(residuals)


def factor_analysis(X, k):
    X = np.asarray(X, dtype=float)
    if not np.ptp(X, axis=0).all():
        raise ValueError("a column is constant")
    spread = X.std(axis=0)
    Z = (X - X.mean(axis=0)) / spread
    R = Z.T @ Z / len(Z)
    if np.linalg.eigvalsh(R)[0] < 1e-14:
        raise np.linalg.LinAlgError("the correlations are singular")
    start = np.clip(1 / np.diag(np.linalg.inv(R)), 0.005, 1)
    best = minimize(_loss_and_slope, start, (R, k), "L-BFGS-B", jac=True, bounds=[(0.005, 1)] * len(R))
    L = _loadings(R, best.x, k)
    noise = 1 - np.sum(L**2, axis=1)  # below 0 in a Heywood case
    return {"loadings": L * spread[:, None], "noise": noise * spread**2, "scores": Z @ np.linalg.solve(R, L)}
