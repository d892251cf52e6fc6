"""EM in one function on np.cov, reporting the responsibilities and likelihood of its last E-step."""

import numpy as np


def log_gauss(X, mean, cov):
    root = np.linalg.cholesky(cov)
    z = np.linalg.solve(root, (X - mean).T)
    log_det = 2 * np.log(np.diag(root)).sum()
    return -0.5 * (len(mean) * np.log(2 * np.pi) + log_det + (z**2).sum(axis=0))


def gmm(X, k, init=None, max_iter=1000, tol=1e-8, ridge=1e-6):
    X = np.array(X, dtype=float)
    d = X.shape[1]
    if init is None:
        distinct = np.unique(X, axis=0)
        pi = np.ones(k) / k
        mu = distinct[np.random.choice(len(distinct), k, replace=False)]
        sigma = np.array([np.diag(X.var(axis=0) + ridge)] * k)
    else:
        pi, mu, sigma = (np.array(init[key], dtype=float) for key in ("weights", "means", "covariances"))

    history = []
    converged = False
    for _ in range(max_iter):
        # E-step
        log_p = np.column_stack([log_gauss(X, mu[j], sigma[j]) for j in range(k)]) + np.log(pi)
        top = log_p.max(axis=1, keepdims=True)
        p = np.exp(log_p - top)
        total = p.sum(axis=1, keepdims=True)
        r = p / total
        history.append(float(np.sum(top + np.log(total))))

        # M-step
        if r.sum(axis=0).min() < 1e-200:
            raise ValueError("a component collapsed")
        pi = r.mean(axis=0)
        for j in range(k):
            mu[j] = np.average(X, axis=0, weights=r[:, j])
            sigma[j] = np.cov(X.T, aweights=r[:, j], bias=True) + ridge * np.eye(d)

        if len(history) > 1 and abs(history[-1] - history[-2]) < tol:
            converged = len(history) < max_iter
            break

    return {
        "weights": pi,
        "means": mu,
        "covariances": sigma,
        "responsibilities": r,
        "log_likelihood": history[-1],
        "n_iter": len(history),
        "converged": converged,
    }
