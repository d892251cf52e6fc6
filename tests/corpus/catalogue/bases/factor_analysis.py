"""EM for factor analysis, from a jittered principal-component start."""

import numpy as np

_FLOOR = 1e-6


def _expect(rows, m, loadings, noise):
    """Posterior means, posterior covariance and the log-likelihood of m points with the scatter of `rows`."""
    deviations = np.sqrt(noise)
    U, s, Vt = np.linalg.svd(loadings / deviations[:, None], full_matrices=False)
    white = rows / deviations
    along = white @ U
    means = (along * s / (1 + s**2)) @ Vt
    covariance = (Vt.T / (1 + s**2)) @ Vt
    quadratic = ((white - along @ U.T) ** 2).sum() + (along**2 / (1 + s**2)).sum()
    log_determinant = np.log(noise).sum() + np.log1p(s**2).sum()
    return means, covariance, -0.5 * (quadratic + m * (log_determinant + len(noise) * np.log(2 * np.pi)))


def _maximize(rows, m, means, covariance):
    moment = means.T @ means + m * covariance
    loadings = np.linalg.solve(moment, means.T @ rows).T
    residuals = rows - means @ loadings.T
    noise = (residuals**2).sum(axis=0) / m + ((loadings @ covariance) * loadings).sum(axis=1)
    return loadings, np.maximum(noise, _FLOOR)


def _start(centered, k, rng):
    spreads = centered.std(axis=0)
    standard = centered / spreads
    values, vectors = np.linalg.eigh(standard.T @ standard / len(standard))
    leading = vectors[:, ::-1][:, :k] * np.sqrt(np.abs(values[::-1][:k]))
    jitter = 0.05 * rng.standard_normal(leading.shape)
    return spreads[:, None] * (0.8 * leading + jitter), np.maximum(spreads**2 / 2, _FLOOR)


def factor_analysis(X, k, init=None, max_iter=1000, tol=1e-10, seed=None):
    X = np.array(X, dtype=float)
    m, d = X.shape
    if k > d:
        raise ValueError("k is above the rank")
    if (np.ptp(X, axis=0) == 0).any():
        raise ValueError("a column is constant")
    centered = X - X[0]
    centered -= centered.mean(axis=0)
    rng = np.random if seed is None else np.random.default_rng(seed)
    if init is None:
        loadings, noise = _start(centered, k, rng)
    else:
        loadings, noise = np.array(init["loadings"], dtype=float), np.array(init["noise"], dtype=float)
    rows = np.linalg.qr(centered, mode="r")  # The same scatter matrix, in at most d rows.
    means, covariance, log_likelihood = _expect(rows, m, loadings, noise)
    for _ in range(max_iter):
        previous = log_likelihood
        loadings, noise = _maximize(rows, m, means, covariance)
        means, covariance, log_likelihood = _expect(rows, m, loadings, noise)
        if abs(log_likelihood - previous) < tol * m:
            break
    scores = _expect(centered, m, loadings, noise)[0]
    return {"loadings": loadings, "noise": noise, "log_likelihood": log_likelihood, "scores": scores}
