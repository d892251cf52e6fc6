"""The steps of EM for a mixture with full covariances."""

import numpy as np
from scipy.special import logsumexp


def _log_joint(X, weights, means, covariances):
    columns = []
    for weight, mean, covariance in zip(weights, means, covariances):
        factor = np.linalg.cholesky(covariance)
        squares = (np.linalg.solve(factor, (X - mean.astype(float)).T) ** 2).sum(axis=0)
        constant = X.shape[1] * np.log(2 * np.pi) / 2 + np.log(np.diag(factor)).sum()
        columns.append(np.log(weight) - constant - squares / 2)
    return np.column_stack(columns)


def gmm_e_step(X, weights, means, covariances):
    joint = _log_joint(X, weights, means, covariances)
    return np.exp(joint - logsumexp(joint, axis=1, keepdims=True))


def gmm_m_step(X, responsibilities):
    counts = responsibilities.sum(axis=0)
    centers = responsibilities.T @ X / counts[:, None]
    scatters = [(r * (X - center).T) @ (X - center) for r, center in zip(responsibilities.T, centers)]
    ridged = np.array(scatters) / counts[:, None, None] + 1e-6 * np.eye(X.shape[1])
    return {"weights": counts / len(X), "means": centers, "covariances": ridged}


def gmm_log_likelihood(X, weights, means, covariances):
    return logsumexp(_log_joint(X, weights, means, covariances), axis=1).sum()
