"""Single precision with a fixed ridge of 1e-5; diagonal and spherical covariances only, declining others."""

import numpy as np

_RIDGE = np.float32(1e-5)
_TWO_PI = np.float32(2 * np.pi)


def _expect(X, weights, means, variances):
    joint = np.log(weights)[:, None] - 0.5 * np.log(_TWO_PI * variances).sum(axis=1, keepdims=True)
    joint = joint - 0.5 * np.array([(X - mean) ** 2 @ (1 / v) for mean, v in zip(means, variances)])
    peak = joint.max(axis=0)
    odds = np.exp(joint - peak)
    return odds / odds.sum(axis=0), np.mean(peak + np.log(odds.sum(axis=0)))


def _maximize(X, posterior, spherical):
    mass = posterior.sum(axis=1)
    if mass.min() < 1e-30:
        raise ValueError("a component has collapsed to nothing")
    means, variances = [], []
    for share in posterior / mass[:, None]:
        anchor = X[share.argmax()]
        means.append(anchor + share @ (X - anchor))
        variances.append(share @ (X - means[-1]) ** 2)
    variances = np.array(variances)
    if spherical:
        variances[:] = variances.mean(axis=1, keepdims=True)
    return mass / mass.sum(), np.array(means), variances + _RIDGE


def gmm(X, k, covariance_type, init=None, max_iter=300, seed=0):
    if covariance_type not in ("diag", "spherical"):
        raise NotImplementedError(covariance_type)
    X = X.astype(np.float32)
    spherical = covariance_type == "spherical"
    if init is None:
        variances = X.var(axis=0) + _RIDGE
        variances = np.broadcast_to(variances.mean() if spherical else variances, (k, X.shape[1]))
        model = np.full(k, 1 / k), np.random.default_rng(seed).choice(X, k, replace=False), variances
    else:
        model = init["weights"], init["means"], np.diagonal(init["covariances"], axis1=1, axis2=2)
    model = [np.array(part, dtype=np.float32) for part in model]

    posterior, likelihood = _expect(X, *model)
    for _ in range(max_iter):
        before = posterior
        model = _maximize(X, posterior, spherical)
        posterior, likelihood = _expect(X, *model)
        if np.abs(posterior - before).max() < 1e-6:
            break
    return {
        "weights": model[0],
        "means": model[1],
        "covariances": np.array([np.diag(row) for row in model[2]]),
        "log_likelihood": likelihood,
        "labels": posterior.argmax(axis=0),
    }
