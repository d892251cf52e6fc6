"""Single precision throughout."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

CONVENTIONS = {"kmeans_assign": {"dtype": "float32"}}


def kmeans_assign(X, centers):
    return cdist(X.astype(np.float32), centers.astype(np.float32)).argmin(axis=1)


def kmeans_update(X, labels, k):
    X = X.astype(np.float32)
    return np.array([X[labels == j].mean(axis=0) if j in labels else X[0] for j in range(k)])


def _log_joint(X, weights, means, covariances):
    factors = np.linalg.cholesky(covariances).astype(np.float32)
    white = np.linalg.solve(factors, (X - means[:, None]).astype(np.float32).swapaxes(1, 2))
    peaks = np.log(weights) - np.log(np.einsum("kii->ki", factors) * np.sqrt(2 * np.pi)).sum(axis=1)
    return peaks.astype(np.float32) - (white**2).sum(axis=1).T / 2


def gmm_e_step(X, weights, means, covariances):
    return softmax(_log_joint(X, weights, means, covariances), axis=1)


def gmm_m_step(X, responsibilities):
    X, r = X.astype(np.float32), responsibilities.astype(np.float32)
    shares = (r / r.sum(axis=0)).T
    deviations = X - (shares @ X)[:, None]
    covariances = (shares[:, None] * deviations.swapaxes(1, 2)) @ deviations
    return {"weights": r.mean(axis=0), "means": shares @ X, "covariances": covariances}


def gmm_log_likelihood(X, weights, means, covariances):
    return logsumexp(_log_joint(X, weights, means, covariances), axis=1).sum()
