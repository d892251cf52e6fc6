"""Symmetric FastICA with the tanh contrast, on signals held in rows."""

import numpy as np


def whiten(signals, k, noise_level):
    U, s, _ = np.linalg.svd(signals, full_matrices=False)
    if k > np.count_nonzero(s > noise_level):
        raise ValueError("more sources than the rank of the data")
    spread = s[:k] / np.sqrt(signals.shape[1])
    return (U[:, :k] / spread).T, U[:, :k] * spread


def decorrelate(W):
    left, _, right = np.linalg.svd(W)
    return left @ right


def ica(X, k, seed=0):
    X = np.asarray(X, dtype=float)
    signals = (X - X.mean(axis=0)).T
    K, K_inverse = whiten(signals, k, max(X.shape) * np.finfo(float).eps * np.linalg.norm(X))
    Z = K @ signals
    W = decorrelate(np.random.default_rng(seed).normal(size=(k, k)))
    for _ in range(500):
        g = np.tanh(W @ Z)
        slope = (1 - g**2).mean(axis=1)
        W_new = decorrelate(g @ Z.T / len(X) - slope[:, None] * W)
        change = np.max(np.abs(np.abs(np.sum(W_new * W, axis=1)) - 1))
        W = W_new
        if change < 1e-10:
            break
    return {"sources": (W @ Z).T, "unmixing": W @ K, "mixing": K_inverse @ W.T}
