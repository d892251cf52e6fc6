"""EM for factor analysis: x = mu + Lambda z + noise, with z ~ N(0, I) and diagonal noise Psi."""

from typing import NamedTuple

import numpy as np

from unsupcheck.oracle import gmm
from unsupcheck.oracle._inputs import Array, InvalidInput, Seed, data, finite, within
from unsupcheck.oracle.pca import center, covariance


class Factors(NamedTuple):
    loadings: Array  # (d, k)
    noise: Array  # (d,) variances


class Posterior(NamedTuple):
    means: Array  # (m, k): the scores
    covariance: Array  # (k, k), the same for every row


class Fitted(NamedTuple):
    factors: Factors
    trace: list[float]  # the log-likelihood at the start and after each step


def implied_covariance(factors: Factors, d: int | None = None) -> Array:
    """Lambda Lambda^T + Psi: all that the data can tell, since any rotation of Lambda gives the same."""
    loadings = finite(factors.loadings, "loadings", d, None)
    noise = finite(factors.noise, "noise", len(loadings))
    if noise.min() < 0:
        raise InvalidInput("noise holds variances, which must not be negative")
    return loadings @ loadings.T + np.diag(noise)


def log_likelihood(X: Array, factors: Factors) -> float:
    """L = sum_i log N(x_i | mu, Lambda Lambda^T + Psi), with mu the mean of X."""
    Z = center(X)
    d = Z.shape[1]
    gaussian = gmm.Mixture(np.ones(1), np.zeros((1, d)), implied_covariance(factors, d)[None])
    return float(gmm.log_joint(Z, gaussian).sum())


def e_step(X: Array, factors: Factors) -> Posterior:
    """z | x ~ N(beta (x - mu), I - beta Lambda), with beta = Lambda^T (Lambda Lambda^T + Psi)^-1."""
    Z = center(X)
    A = gmm.whiteners(implied_covariance(factors, Z.shape[1])[None])[0]
    white = A @ factors.loadings
    return Posterior(Z @ A.T @ white, np.eye(white.shape[1]) - white.T @ white)


def m_step(X: Array, posterior: Posterior) -> Factors:
    """Lambda = E[x z^T] E[z z^T]^-1, and Psi = diag E[(x - Lambda z)(x - Lambda z)^T]."""
    Z = center(X)
    means = finite(posterior.means, "the posterior means", len(Z), None)
    loadings = np.linalg.solve(covariance(means) + posterior.covariance, means.T @ Z / len(Z)).T
    uncertain = ((loadings @ posterior.covariance) * loadings).sum(axis=1)
    return Factors(loadings, ((Z - means @ loadings.T) ** 2).mean(axis=0) + uncertain)


def em(X: Array, factors: Factors, *, max_iter: int = 1000, tol: float = 1e-6) -> Fitted:
    """E-step, then M-step, until the log-likelihood per row rises by less than tol."""
    within("max_iter", max_iter, 1)
    trace = [log_likelihood(X, factors)]
    for _ in range(max_iter):
        factors = m_step(X, e_step(X, factors))
        trace.append(log_likelihood(X, factors))
        if trace[-1] - trace[-2] < tol * len(X):
            break
    return Fitted(factors, trace)


def principal_axis_step(X: Array, noise: Array, k: int) -> Factors:
    """Least squares in place of the likelihood: the Lambda Lambda^T nearest to S - Psi, then the best Psi."""
    S = covariance(center(X))
    values, vectors = np.linalg.eigh(S - np.diag(finite(noise, "noise", len(S))))
    loadings = (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, :k]
    return Factors(loadings, np.diag(S) - (loadings**2).sum(axis=1))


def fit(X: Array, k: int, *, max_iter: int = 1000, tol: float = 1e-6, seed: Seed = None) -> Fitted:
    """EM from random loadings in the units of each column."""
    X = data(X)
    within("k", k, 1, X.shape[1])
    variances = (center(X) ** 2).mean(axis=0)
    if not variances.all():
        raise InvalidInput(f"column {variances.argmin()} is constant, so its noise would be 0")
    loadings = np.sqrt(variances / k)[:, None] * np.random.default_rng(seed).normal(size=(X.shape[1], k))
    return em(X, Factors(loadings / 2, variances / 2), max_iter=max_iter, tol=tol)
