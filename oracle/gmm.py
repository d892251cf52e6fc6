"""EM for Gaussian mixtures. Covariances are (k, d, d) whatever their type."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, xlogy

from unsupcheck.oracle import kmeans
from unsupcheck.oracle._inputs import Array, InvalidInput, Seed, among, data, finite, within

COVARIANCE_TYPES = ("full", "tied", "diag", "spherical")


class Mixture(NamedTuple):
    weights: Array
    means: Array
    covariances: Array


class Fitted(NamedTuple):
    mixture: Mixture
    trace: list[float]  # the log-likelihood at the start and after each step
    converged: bool


def whiteners(covariances: Array) -> Array:
    """Triangular A_j with A_j^T A_j = Sigma_j^-1, found from the correlations so that units cost nothing."""
    variances = np.diagonal(covariances, axis1=1, axis2=2)
    if not (variances > 0).all():
        raise np.linalg.LinAlgError("a covariance is singular: one of its variances is not positive")
    sd = np.sqrt(variances)
    return np.linalg.inv(np.linalg.cholesky(covariances / sd[:, None] / sd[:, :, None])) / sd[:, None]


def log_joint(X: Array, mixture: Mixture) -> Array:
    """log(phi_j N(x_i | mu_j, Sigma_j)), as (m, k)."""
    X, weights = data(X), finite(mixture.weights, "weights", None)
    k, d = len(weights), X.shape[1]
    if weights.min() < 0:
        raise InvalidInput("weights must not be negative")
    A = whiteners(finite(mixture.covariances, "covariances", k, d, d))
    deviations = X - finite(mixture.means, "means", k, d)[:, None]
    mahalanobis = ((deviations @ A.mT) ** 2).sum(axis=2).T
    half_log_det = np.log(np.diagonal(A, axis1=1, axis2=2)).sum(axis=1)
    return xlogy(1, weights) + half_log_det - (mahalanobis + d * np.log(2 * np.pi)) / 2


def normalize(joint: Array) -> tuple[Array, float]:
    """Bayes' rule on log-joint densities: the responsibilities and the log-likelihood."""
    top = joint.max(axis=1, keepdims=True)  # so that the likeliest component never underflows
    odds = np.exp(joint - top)
    total = odds.sum(axis=1, keepdims=True)
    return odds / total, float((top + np.log(total)).sum())


def log_likelihood(X: Array, mixture: Mixture) -> float:
    """L = sum_i log sum_j phi_j N(x_i | mu_j, Sigma_j)."""
    return normalize(log_joint(X, mixture))[1]


def log_densities(X: Array, mixture: Mixture) -> Array:
    """Each row's term of L."""
    return logsumexp(log_joint(X, mixture), axis=1)


def free_parameters(k: int, d: int, covariance_type: str) -> int:
    """Those of the weights, the means and the covariances."""
    triangle = d * (d + 1) // 2
    return (
        k
        - 1
        + k * d
        + {"full": k * triangle, "tied": triangle, "diag": k * d, "spherical": k}[covariance_type]
    )


def criteria(likelihood: float, parameters: int, m: int) -> dict[str, float]:
    """Schwarz's and Akaike's. Lower is better."""
    return {"bic": parameters * float(np.log(m)) - 2 * likelihood, "aic": 2 * parameters - 2 * likelihood}


def sample(mixture: Mixture, count: int, seed: Seed = None) -> Array:
    """Pick a component by its weight, and add its mean to a root of its covariance times white noise."""
    rng = np.random.default_rng(seed)
    picked = rng.choice(len(mixture.weights), size=count, p=mixture.weights)
    noise = rng.normal(size=(count, mixture.means.shape[1], 1))
    return mixture.means[picked] + (np.linalg.cholesky(mixture.covariances)[picked] @ noise)[:, :, 0]


def e_step(X: Array, mixture: Mixture) -> Array:
    """r_ij = p(z_i = j | x_i), as (m, k)."""
    return normalize(log_joint(X, mixture))[0]


def constrain(scatters: Array, weights: Array, covariance_type: str) -> Array:
    """The likeliest covariances of the type, given each component's own scatter."""
    among("covariance_type", covariance_type, COVARIANCE_TYPES)
    identity = np.eye(scatters.shape[1])
    if covariance_type == "tied":
        return np.tile((weights[:, None, None] * scatters).sum(axis=0), (len(weights), 1, 1))
    if covariance_type == "diag":
        return scatters * identity
    if covariance_type == "spherical":
        return np.trace(scatters, axis1=1, axis2=2)[:, None, None] / len(identity) * identity
    return scatters


def m_step(X: Array, responsibilities: Array, covariance_type: str = "full", ridge: float = 0.0) -> Mixture:
    """Weighted shares, means and covariances, with the ridge added to each diagonal."""
    X = data(X)
    r = finite(responsibilities, "responsibilities", len(X), None).T
    if not ridge >= 0:
        raise InvalidInput(f"ridge must not be negative, not {ridge}")
    counts = r.sum(axis=1)
    shares = r / np.where(counts > 0, counts, 1)[:, None]  # a dead component keeps weight 0
    anchors = X[r.argmax(axis=1)]  # sums around a member lose no digits to an offset
    offsets = X - anchors[:, None]
    shifts = shares[:, None] @ offsets
    deviations = offsets - shifts
    scatters = (shares[:, :, None] * deviations).mT @ deviations
    weights = counts / len(X)
    covariances = constrain(scatters, weights, covariance_type) + ridge * np.eye(X.shape[1])
    return Mixture(weights, anchors + shifts[:, 0], covariances)


def lower_bound(X: Array, mixture: Mixture, responsibilities: Array) -> float:
    """Jensen's bound on L: sum_ij r_ij log(p(x_i, z_i = j) / r_ij). It is tight after the E-step."""
    joint = log_joint(X, mixture)
    r = finite(responsibilities, "responsibilities", *joint.shape)
    return float(r[r > 0] @ (joint[r > 0] - np.log(r[r > 0])))


def em(
    X: Array,
    mixture: Mixture,
    *,
    covariance_type: str = "full",
    ridge: float = 1e-6,
    max_iter: int = 300,
    tol: float = 1e-6,
) -> Fitted:
    """E-step, then M-step, until the log-likelihood per row changes by less than tol."""
    within("max_iter", max_iter, 1)
    responsibilities, start = normalize(log_joint(X, mixture))
    trace = [start]
    for _ in range(max_iter):
        mixture = m_step(X, responsibilities, covariance_type, ridge)
        responsibilities, likelihood = normalize(log_joint(X, mixture))
        trace.append(likelihood)
        if abs(trace[-1] - trace[-2]) < tol * len(X):
            return Fitted(mixture, trace, converged=True)
    return Fitted(mixture, trace, converged=False)


def fit(
    X: Array,
    k: int,
    *,
    covariance_type: str = "full",
    ridge: float = 1e-6,
    n_init: int = 1,
    max_iter: int = 300,
    tol: float = 1e-6,
    seed: Seed = None,
) -> Fitted:
    """EM from n_init k-means++ partitions, keeping the highest log-likelihood."""
    within("n_init", n_init, 1)
    rng = np.random.default_rng(seed)

    def run() -> Fitted:
        labels = kmeans.assign(X, kmeans.plus_plus(X, k, seed=rng))
        start = m_step(X, np.eye(k)[labels], covariance_type, ridge)
        return em(X, start, covariance_type=covariance_type, ridge=ridge, max_iter=max_iter, tol=tol)

    return max((run() for _ in range(n_init)), key=lambda fitted: fitted.trace[-1])
