"""Labels from 1, responsibilities and likelihood all from the last E-step; relative tolerance, lists."""

import numpy as np


def _log_density(X, mean, covariance):
    spread = np.sqrt(np.diag(covariance))
    if np.any(spread <= 1e-12 * np.abs(mean)):
        raise np.linalg.LinAlgError("a variance has collapsed")
    values, vectors = np.linalg.eigh(covariance / np.outer(spread, spread))
    if values[0] <= 1e-14 * values[-1]:
        raise np.linalg.LinAlgError("a covariance is singular")
    squares = ((X - mean) / spread @ vectors) ** 2 @ (1 / values)
    return -0.5 * (squares + np.log(2 * np.pi * values).sum()) - np.log(spread).sum()


def gmm(X, k, max_iter, ridge, init=None, tol=1e-9):
    X = np.asarray(X, dtype=float)
    m, d = X.shape
    if init is None:
        weights = [1 / k] * k
        means = list(X[np.random.choice(m, k, replace=False)])
        covariances = [np.diag(X.var(axis=0) + ridge)] * k
    else:
        weights = list(init["weights"])
        means = list(np.array(init["means"], dtype=float))
        covariances = list(np.array(init["covariances"], dtype=float))

    history = []
    while len(history) < max_iter:
        joint = np.log(weights) + np.transpose([_log_density(X, *pair) for pair in zip(means, covariances)])
        peak = joint.max(axis=1)
        gamma = np.exp(joint - peak[:, None])
        history.append(float(np.sum(peak + np.log(gamma.sum(axis=1)))))
        gamma /= gamma.sum(axis=1, keepdims=True)
        for j, column in enumerate(gamma.T):
            mass = column.sum()
            if mass < 1e-300:
                raise ValueError(f"component {j + 1} is empty")
            weights[j] = float(mass / m)
            means[j] = column @ X / mass
            scatter = np.cov(X, rowvar=False, aweights=column / mass, ddof=0).reshape(d, d)
            covariances[j] = (scatter + scatter.T) / 2 + ridge * np.eye(d)
        if len(history) > 1 and abs(history[-1] - history[-2]) <= tol * abs(history[-1]):
            break
    return {
        "weights": weights,
        "means": [mean.tolist() for mean in means],
        "covariances": [covariance.tolist() for covariance in covariances],
        "log_likelihood": history[-1],
        "responsibilities": gamma.tolist(),
        "labels": (gamma.argmax(axis=1) + 1).tolist(),
        "n_iter": len(history),
    }
