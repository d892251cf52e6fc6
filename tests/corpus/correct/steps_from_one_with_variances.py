"""Labels from 1, the last of tied centers, dropped clusters, floored variances, and a mean likelihood."""

import numpy as np
from scipy.special import logsumexp, softmax

CONVENTIONS = {
    name: {"covariance_types": ["diag"]} for name in ("gmm_e_step", "gmm_m_step", "gmm_log_likelihood")
}


def kmeans_assign(X, centers):
    squares = ((X[:, None] - centers.astype(float)) ** 2).sum(axis=2)
    return len(centers) - squares[:, ::-1].argmin(axis=1)


def kmeans_update(X, labels, k):
    return [X[labels == j].mean(axis=0) for j in range(1, k + 1) if j in labels]


def _log_joint(X, weights, means, covariances):
    variances = np.einsum("kii->ki", covariances)
    squares = (X[:, None] - means.astype(float)) ** 2 / variances
    return np.log(weights) - (squares + np.log(2 * np.pi * variances)).sum(axis=2) / 2


def gmm_e_step(X, weights, means, covariances, covariance_type):
    return softmax(_log_joint(X, weights, means, covariances), axis=1)


def gmm_m_step(X, responsibilities, covariance_type):
    shares = responsibilities / responsibilities.sum(axis=0)
    means = shares.T @ X
    variances = np.maximum(np.einsum("ik,ikd->kd", shares, (X[:, None] - means) ** 2), 1e-6)
    covariances = variances[:, None] * np.eye(X.shape[1])
    return {"weights": responsibilities.mean(axis=0), "means": means, "covariances": covariances}


def gmm_log_likelihood(X, weights, means, covariances, covariance_type):
    return logsumexp(_log_joint(X, weights, means, covariances), axis=1).mean()
