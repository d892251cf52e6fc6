"""Expanded squares, a declared NaN for an empty cluster, and a ridge that is added within the densities."""

import numpy as np
from scipy.special import logsumexp, softmax

CONVENTIONS = {"kmeans_update": {"empty_cluster": "nan"}}


def kmeans_assign(X, centers):
    return ((centers**2).sum(axis=1) - 2 * X @ centers.T).argmin(axis=1)


def kmeans_update(X, labels, k):
    member = np.eye(k)[labels]
    return member.T @ X / member.sum(axis=0)[:, None]


def _log_joint(X, weights, means, covariances):
    ridged, deviations = covariances + 1e-6 * np.eye(X.shape[1]), X[:, None] - means.astype(float)
    squares = (deviations.swapaxes(0, 1) @ np.linalg.inv(ridged) * deviations.swapaxes(0, 1)).sum(axis=2).T
    return np.log(weights) - (squares + np.linalg.slogdet(2 * np.pi * ridged)[1]) / 2


def gmm_e_step(X, weights, means, covariances):
    return softmax(_log_joint(X, weights, means, covariances), axis=1)


def gmm_m_step(X, responsibilities):
    shares = responsibilities / responsibilities.sum(axis=0)
    means = shares.T @ X
    covariances = (shares.T[:, None] * X.T) @ X - means[:, None] * means[:, :, None]
    return {"weights": responsibilities.mean(axis=0), "means": means, "covariances": covariances}


def gmm_log_likelihood(X, weights, means, covariances):
    return logsumexp(_log_joint(X, weights, means, covariances), axis=1).sum()
