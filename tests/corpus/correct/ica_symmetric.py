"""Symmetric FastICA with tanh after SVD whitening; unit-variance sources and every output."""

import numpy as np


def _orthogonalize(W):
    U, _, Vt = np.linalg.svd(W)
    return U @ Vt


def ica(X, k, seed=None):
    m = len(X)
    centered = X - X.mean(axis=0)
    U, s, Vt = np.linalg.svd(centered, full_matrices=False)
    if k > np.sum(s > 1e-13 * np.linalg.norm(X)):
        raise ValueError("k is above the rank of the data")
    white, spread = U[:, :k] * np.sqrt(m), s[:k] / np.sqrt(m)

    W = _orthogonalize(np.random.default_rng(seed).normal(size=(k, k)))
    for _ in range(200):
        g = np.tanh(white @ W.T)
        previous, W = W, _orthogonalize(g.T @ white / m - np.mean(1 - g**2, axis=0)[:, None] * W)
        if np.abs(np.sum(W * previous, axis=1)).min() > 1 - 1e-9:
            break
    unmixing = W / spread @ Vt[:k]
    return {"sources": centered @ unmixing.T, "unmixing": unmixing, "mixing": Vt[:k].T * spread @ W.T}
