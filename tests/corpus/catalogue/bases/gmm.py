"""EM for a Gaussian mixture, from k-means starts."""

import numpy as np


def _log_densities(X, means, covariances):
    columns = []
    for mean, covariance in zip(means, covariances):
        root = np.linalg.cholesky(covariance)
        pivots = np.diag(root)
        if (pivots <= 1e-7 * np.sqrt(np.diag(covariance)) + 1e-15 * np.abs(mean)).any():
            raise ValueError("a covariance is singular")
        white = (X - mean) @ np.linalg.inv(root).T
        log_determinant = 2 * np.log(pivots).sum()
        constant = X.shape[1] * np.log(2 * np.pi)
        columns.append(-0.5 * ((white**2).sum(axis=1) + log_determinant + constant))
    return np.stack(columns, axis=1)


def _expect(X, weights, means, covariances):
    joint = _log_densities(X, means, covariances) + np.log(weights)
    top = joint.max(axis=1, keepdims=True)
    odds = np.exp(joint - top)
    totals = odds.sum(axis=1, keepdims=True)
    return odds / totals, (top + np.log(totals)).sum()


def _maximize(X, responsibilities, ridge, covariance_type):
    m, d = X.shape
    counts = responsibilities.sum(axis=0)
    if (counts < 1e-290).any():
        raise ValueError("a component is empty, so its covariance has collapsed")
    shares = responsibilities / counts
    means = X[0] + shares.T @ (X - X[0])
    covariances = np.empty((len(counts), d, d))
    for j, share in enumerate(shares.T):
        scaled = (X - means[j]) * np.sqrt(share)[:, None]
        covariances[j] = scaled.T @ scaled
    if covariance_type == "tied":
        covariances[:] = np.average(covariances, axis=0, weights=counts)
    elif covariance_type == "diag":
        covariances *= np.eye(d)
    elif covariance_type == "spherical":
        covariances = np.einsum("kii->k", covariances)[:, None, None] * np.eye(d) / d
    return counts / m, means, covariances + ridge * np.eye(d)


def _start(X, k, rng):
    """Hard responsibilities from k-means++ and a few of Lloyd's steps."""
    distances = np.full((len(X), k), np.inf)
    odds = np.ones(len(X))
    for j in range(k):
        if not odds.any():
            raise ValueError("k is above the number of distinct rows")
        distances[:, j] = ((X - X[rng.choice(len(X), p=odds / odds.sum())]) ** 2).sum(axis=1)
        odds = distances.min(axis=1)
    labels = distances.argmin(axis=1)
    for _ in range(5):
        moved = np.argmin([((X - X[labels == j].mean(axis=0)) ** 2).sum(axis=1) for j in range(k)], axis=0)
        if len(np.unique(moved)) == k:
            labels = moved
    return np.eye(k)[labels]


def _fit(X, start, max_iter, tol, ridge, covariance_type):
    weights, means, covariances = start
    responsibilities, log_likelihood = _expect(X, weights, means, covariances)
    n_iter, settled = 0, False
    while n_iter < max_iter and not settled:
        n_iter += 1
        before, previous = responsibilities, log_likelihood
        weights, means, covariances = _maximize(X, before, ridge, covariance_type)
        responsibilities, log_likelihood = _expect(X, weights, means, covariances)
        settled = abs(log_likelihood - previous) < tol * len(X) or np.array_equal(responsibilities, before)
    return {
        "weights": weights,
        "means": means,
        "covariances": covariances,
        "log_likelihood": log_likelihood,
        "responsibilities": responsibilities,
        "labels": responsibilities.argmax(axis=1),
        "n_iter": n_iter,
        "converged": n_iter < max_iter,
    }


def gmm(
    X,
    k,
    init=None,
    max_iter=300,
    tol=1e-9,
    ridge=1e-6,
    seed=None,
    n_init=1,
    covariance_type="full",
    X_new=None,
):
    X = np.array(X, dtype=float)
    rng = np.random if seed is None else np.random.default_rng(seed)
    if init is None:
        starts = [_maximize(X, _start(X, k, rng), ridge, covariance_type) for _ in range(n_init)]
    else:
        starts = [[np.array(init[key], dtype=float) for key in ("weights", "means", "covariances")]]
    fits = [_fit(X, start, max_iter, tol, ridge, covariance_type) for start in starts]
    best = max(fits, key=lambda fit: fit["log_likelihood"])
    if X_new is not None:
        X_new = np.array(X_new, dtype=float)
        posterior, _ = _expect(X_new, best["weights"], best["means"], best["covariances"])
        best["predicted"] = posterior.argmax(axis=1)
    return best
