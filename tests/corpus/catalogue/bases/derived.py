"""The oracle's fits, with what follows from their parameters worked out in other ways than the laws do."""

import numpy as np
from scipy.linalg import solve_triangular

from unsupcheck import oracle


def _log_densities(Z, precision):
    sign, log_determinant = np.linalg.slogdet(precision)
    squares = np.einsum("ij,jk,ik->i", Z, precision, Z)
    return (log_determinant - squares - Z.shape[1] * np.log(2 * np.pi)) / 2 if sign > 0 else np.nan


def kmeans(X, k, seed, X_new):
    centers = oracle.kmeans.fit(X, k, seed=seed).centers
    squares = ((X_new[:, None] - centers) ** 2).sum(axis=2).min(axis=1)
    return {"centers": centers, "score": squares.mean()}


def gmm(X, k, seed, max_iter, X_new):
    weights, means, S = oracle.gmm.fit(X, k, seed=seed, max_iter=max_iter, ridge=1e-6).mixture
    roots = np.array([solve_triangular(L, np.eye(len(L)), lower=True) for L in np.linalg.cholesky(S)])
    P = roots.mT @ roots
    joint = [np.log(w) + _log_densities(X_new - mean, p) for w, mean, p in zip(weights, means, P)]
    densities = np.logaddexp.reduce(np.broadcast_arrays(*joint))
    outputs = {"weights": weights, "means": means, "covariances": S, "precisions": P}
    return outputs | {"precision_factors": roots, "new_log_densities": densities, "score": densities.sum()}


def factor_analysis(X, k, seed, max_iter, X_new):
    (W, psi), trace = oracle.factor_analysis.fit(X, k, seed=seed, max_iter=max_iter, tol=1e-3)
    center, scaled = X.mean(axis=0, dtype=float), W.T / psi
    beta = np.linalg.solve(np.eye(k) + scaled @ W, scaled)
    woodbury = np.diag(1 / psi) - scaled.T @ beta
    return {
        "loadings": W,
        "noise": psi,
        "mean": center,
        "transformed": (X_new - center) @ beta.T,
        "covariance": W @ W.T + np.diag(psi),
        "precision": woodbury,
        "new_log_densities": _log_densities(X_new - center, woodbury),
        "converged_likelihood": trace[-2] if len(trace) <= max_iter else None,
    }


def pca(X, k, X_new, share=None, mle=False):
    values, axes = oracle.pca.principal_axes(oracle.pca.covariance(oracle.pca.center(X)))
    if share:
        k = np.argmax(values.cumsum() >= share * values.sum()) + 1
    if mle:
        k = np.argmax([oracle.pca.evidence(values, j, len(X)) for j in range(1, len(values))]) + 1
    noise, middle = oracle.pca.noise(values, k), X.mean(axis=0, dtype=float)
    inverse = axes.T / np.r_[values[:k], np.full(len(values) - k, noise)] @ axes
    return {
        "components": axes[:k],
        "variances": values[:k],
        "singular_values": np.sqrt(len(X) * values[:k]),
        "noise": noise,
        "mean": middle,
        "precision": inverse,
        "score": -np.mean(_log_densities(X_new - middle, inverse)),
    }


def ica(X, k, seed, X_new):
    sources, unmixing, mixing = oracle.ica.fastica(X, k, seed=seed)
    average = X.mean(axis=0, dtype=float)
    return {
        "sources": sources,
        "unmixing": unmixing,
        "mixing": mixing,
        "mean": average,
        "whitening": oracle.ica.whitener(X, k),
        "transformed": (X_new - average) @ unmixing.T,
        "reconstructed": sources @ mixing.T + average,
    }
