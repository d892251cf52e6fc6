"""No ridge and a required start, with the final summed likelihood; refuses a covariance that collapses."""

import numpy as np


def _expect(X, weights, means, covariances):
    m, d = X.shape
    resolution = (1e-12 * np.abs(X).max(axis=0)) ** 2
    joint = np.empty((m, len(weights)))
    for j, (mean, covariance) in enumerate(zip(means, covariances)):
        lower = np.linalg.cholesky(covariance)
        if np.any(np.diag(lower) ** 2 <= 1e-12 * np.diag(covariance) + resolution):
            raise np.linalg.LinAlgError("a covariance is singular")
        white = np.linalg.solve(lower, (X - mean).T)
        joint[:, j] = -0.5 * (d * np.log(2 * np.pi) + np.sum(white**2, axis=0)) - np.log(np.diag(lower)).sum()
    joint += np.log(weights)
    peak = joint.max(axis=1, keepdims=True)
    odds = np.exp(joint - peak)
    total = odds.sum(axis=1, keepdims=True)
    return odds / total, np.sum(peak + np.log(total))


def _maximize(X, responsibilities):
    mass = responsibilities.sum(axis=0)
    if mass.min() < 1e-300:
        raise ValueError("a component is empty")
    shares = (responsibilities / mass).T
    means = shares @ X
    roots = [np.sqrt(share)[:, None] * (X - mean) for share, mean in zip(shares, means)]
    return mass / len(X), means, np.array([root.T @ root for root in roots])


def gmm(X, k, init, max_iter, tol):
    X = np.asarray(X, dtype=float)
    model = [np.asarray(init[name], dtype=float) for name in ("weights", "means", "covariances")]
    responsibilities, likelihood = _expect(X, *model)
    n_iter, gain = 0, np.inf
    while n_iter < max_iter and gain > tol:
        model = _maximize(X, responsibilities)
        before = likelihood
        responsibilities, likelihood = _expect(X, *model)
        n_iter, gain = n_iter + 1, likelihood - before
    return {
        "weights": model[0],
        "means": model[1],
        "covariances": model[2],
        "log_likelihood": likelihood,
        "responsibilities": responsibilities,
        "n_iter": n_iter,
        "converged": bool(n_iter < max_iter),
    }
