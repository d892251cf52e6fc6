"""Deflation FastICA with the Gaussian contrast, unseeded; only the sources, as lists, each of unit length."""

import numpy as np


def _direction(Z, rng):
    w = rng.normal(size=len(Z))
    w /= np.linalg.norm(w)
    for _ in range(100):
        u = w @ Z
        bell = np.exp(-(u**2) / 2)
        step = Z @ (u * bell) - np.sum((1 - u**2) * bell) * w
        if not step.any():
            break
        old, w = w, step / np.linalg.norm(step)
        if 1 - abs(w @ old) < 1e-10:
            break
    return w


def ica(X, k):
    signals = (X - X.mean(axis=0)).T
    _, lengths, rows = np.linalg.svd(signals, full_matrices=False)
    if k > len(lengths) or lengths[k - 1] <= 1e-13 * np.linalg.norm(X):
        raise ValueError("k is above the rank of the data")
    rng = np.random.default_rng()
    remaining, sources = rows[:k], []
    while len(remaining) > 1:
        w = _direction(remaining * np.sqrt(len(X)), rng)
        rotated = np.linalg.qr(w[:, None], mode="complete")[0].T @ remaining
        sources.append(rotated[0])
        remaining = rotated[1:]
    return {"sources": np.column_stack([*sources, remaining[0]]).tolist()}
