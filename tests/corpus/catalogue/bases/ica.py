"""Symmetric FastICA with the log-cosh contrast. The sources have unit variance."""

import numpy as np


def _decorrelate(W):
    left, _, right = np.linalg.svd(W)
    return left @ right


def _rotation(white, rng):
    m, k = white.shape
    W = _decorrelate(rng.standard_normal((k, k)))
    for _ in range(200):
        previous = W
        g = np.tanh(white @ W.T)
        slopes = (1 - g**2).mean(axis=0)
        W = _decorrelate(g.T @ white / m - slopes[:, None] * W)
        if 1 - np.abs((W * previous).sum(axis=1)).min() < 1e-10:
            break
    return W


def ica(X, k, seed=None):
    X = np.array(X, dtype=float)
    centered = X - X[0]
    centered -= centered.mean(axis=0)
    _, s, Vt = np.linalg.svd(centered, full_matrices=False)
    if k > (s > 1e-12 * s[0] + 1e-15 * np.linalg.norm(X)).sum():
        raise ValueError("k is above the rank")
    axes, spreads = Vt[:k], s[:k] / np.sqrt(len(X))
    whitening = axes / spreads[:, None]
    rng = np.random if seed is None else np.random.default_rng(seed)
    rotation = _rotation(centered @ whitening.T, rng)
    unmixing = rotation @ whitening
    mixing = (axes.T * spreads) @ rotation.T
    sources = centered @ unmixing.T
    return {"sources": sources, "unmixing": unmixing, "mixing": mixing}
