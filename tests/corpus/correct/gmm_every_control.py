"""Every control and covariance type, in log space, with the mean likelihood of the previous parameters."""

import numpy as np


def _log_posterior(X, log_weights, means, covariances):
    whiteners = np.linalg.inv(np.linalg.cholesky(covariances))
    squares = np.array([np.sum(((X - mean) @ W.T) ** 2, axis=1) for mean, W in zip(means, whiteners)])
    constants = np.linalg.slogdet(whiteners)[1] - X.shape[1] / 2 * np.log(2 * np.pi)
    joint = log_weights + constants - squares.T / 2
    peak = joint.max(axis=1, keepdims=True)
    rest = np.log(np.exp(joint - peak).sum(axis=1, keepdims=True))
    return joint - peak - rest, np.mean(peak + rest)


def _constrain(covariances, weights, kind, ridge):
    identity = np.eye(covariances.shape[1])
    if kind == "tied":
        covariances = np.repeat(np.tensordot(weights, covariances, 1)[None], len(weights), axis=0)
    elif kind == "diag":
        covariances = covariances * identity
    elif kind == "spherical":
        covariances = np.einsum("kii->k", covariances)[:, None, None] / len(identity) * identity
    return (covariances + covariances.transpose(0, 2, 1)) / 2 + ridge * identity


def _maximize(X, log_posterior, kind, ridge):
    peak = log_posterior.max(axis=0)
    shares = np.exp(log_posterior - peak)
    mass = shares.sum(axis=0)
    shares = (shares / mass).T
    log_weights = peak + np.log(mass / len(X))
    means = shares @ X
    scatter = np.array([(share * (X - mean).T) @ (X - mean) for share, mean in zip(shares, means)])
    return log_weights, means, _constrain(scatter, np.exp(log_weights), kind, ridge)


def _start(X, k, kind, ridge, rng):
    means = [X[rng.integers(len(X))]]
    squares = np.sum((X - means[0]) ** 2, axis=1)
    for _ in range(k - 1):
        means.append(X[rng.choice(len(X), p=squares / squares.sum() if squares.any() else None)])
        squares = np.minimum(squares, np.sum((X - means[-1]) ** 2, axis=1))
    spread = (squares.mean() / X.shape[1] or 1.0) * np.tile(np.eye(X.shape[1]), (k, 1, 1))
    weights = np.full(k, 1 / k)
    return np.log(weights), np.array(means), _constrain(spread, weights, kind, ridge)


def _fit(X, model, max_iter, tol, kind, ridge):
    n_iter, bound, change = 0, -np.inf, np.inf
    while n_iter < max_iter and change > tol:
        log_posterior, latest = _log_posterior(X, *model)
        model = _maximize(X, log_posterior, kind, ridge)
        n_iter, bound, change = n_iter + 1, latest, abs(latest - bound)
    return bound, model, n_iter


def gmm(
    X,
    k,
    init=None,
    max_iter=300,
    tol=1e-6,
    ridge=1e-6,
    seed=None,
    n_init=1,
    covariance_type="full",
    X_new=None,
):
    X = np.asarray(X, dtype=float)
    if init is None:
        rng = np.random.default_rng(seed)
        starts = [_start(X, k, covariance_type, ridge, rng) for _ in range(n_init)]
    else:
        starts = [(np.log(init["weights"]), np.asarray(init["means"]), np.asarray(init["covariances"]))]
    fits = [_fit(X, start, max_iter, tol, covariance_type, ridge) for start in starts]
    bound, model, n_iter = max(fits, key=lambda fit: fit[0])
    log_posterior, _ = _log_posterior(X, *model)
    result = {
        "weights": np.exp(model[0]),
        "means": model[1],
        "covariances": model[2],
        "log_likelihood": bound,
        "responsibilities": np.exp(log_posterior),
        "labels": log_posterior.argmax(axis=1),
        "n_iter": n_iter,
        "converged": bool(n_iter < max_iter),
    }
    if X_new is not None:
        result["predicted"] = _log_posterior(X_new, *model)[0].argmax(axis=1)
    return result
