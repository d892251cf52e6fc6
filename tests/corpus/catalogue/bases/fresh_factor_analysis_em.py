"""Factor analysis by EM on the rows, started from the principal axes of the correlations."""

import numpy as np

FLOOR = 1e-6


def posterior(Y, W, psi):
    """The factors' posterior means and a root of their covariance, and the log-likelihood."""
    n, d = Y.shape
    sd = np.sqrt(psi)
    Q, R = np.linalg.qr(np.vstack([W / sd[:, None], np.eye(W.shape[1])]))
    root = np.linalg.inv(R)
    Z = (Y / sd) @ Q[:d] @ root.T
    log_det = np.log(psi).sum() + 2 * np.log(np.abs(np.diag(R))).sum()
    quadratic = (((Y - Z @ W.T) / sd) ** 2).sum() + (Z**2).sum()
    return Z, root, -0.5 * (n * d * np.log(2 * np.pi) + n * log_det + quadratic)


def factor_analysis(X, k, init=None, max_iter=2000, tol=1e-9):
    X = np.asarray(X, dtype=float)
    n, d = X.shape
    if (np.ptp(X, axis=0) == 0).any():
        raise ValueError("a column is constant")
    if k > d:
        raise ValueError("more factors than columns")
    Y = X - X.mean(axis=0)
    if init is None:
        spread = Y.std(axis=0)
        values, vectors = np.linalg.eigh((Y / spread).T @ (Y / spread) / n)
        W = spread[:, None] * vectors[:, -k:] * np.sqrt(np.abs(values[-k:]) / 2)
        psi = np.maximum(spread**2 / 2, FLOOR)
    else:
        W, psi = np.array(init["loadings"], dtype=float), np.array(init["noise"], dtype=float)

    Z, root, loglik = posterior(Y, W, psi)
    for _ in range(max_iter):
        second_moment = Z.T @ Z + n * root @ root.T
        W = np.linalg.solve(second_moment, Z.T @ Y).T
        psi = ((Y - Z @ W.T) ** 2).mean(axis=0) + ((W @ root) ** 2).sum(axis=1)
        psi = np.maximum(psi, FLOOR)
        last = loglik
        Z, root, loglik = posterior(Y, W, psi)
        if abs(loglik - last) < tol:
            break
    return {"loadings": W, "noise": psi, "log_likelihood": loglik, "scores": Z}
