"""PCA from a scatter matrix that is merged chunk by chunk, with whitening and the model of the noise."""

import numpy as np

STANDARDIZE = False


def _moments(X, chunks):
    seen, mean, scatter = 0, 0, 0
    for rows in np.split(X, np.cumsum(chunks)[:-1]):
        own, n = rows - rows.mean(axis=0), len(rows)
        step = rows.mean(axis=0) - mean
        scatter = scatter + own.T @ own + np.outer(step, step) * seen * n / (seen + n)
        mean, seen = mean + step * n / (seen + n), seen + n
    return mean, scatter / (seen - 1)


def pca(X, k, X_new=None, whiten=False, chunks=None):
    first = X[0] * 1.0
    X = np.array(X, dtype=float) - first
    mean, C = _moments(X, chunks or [len(X)])
    scale = np.sqrt(np.diag(C)) if STANDARDIZE else np.ones(len(C))
    values, vectors = np.linalg.eigh(C / np.outer(scale, scale))
    values, V = values[::-1].clip(0), vectors.T[::-1][:k]
    divisor = np.sqrt(values[:k]) if whiten else 1
    scores = (X - mean) / scale @ V.T / divisor
    noise = values[k:].mean() if k < len(values) else 0.0
    return {
        "components": V,
        "variances": values[:k],
        "scores": scores,
        "transformed": None if X_new is None else (X_new - first - mean) / scale @ V.T / divisor,
        "reconstructed": scores * divisor @ V * scale + mean + first,
        "noise": noise,
        "covariance": V.T * (values[:k] - noise) @ V + noise * np.eye(len(C)),
    }
