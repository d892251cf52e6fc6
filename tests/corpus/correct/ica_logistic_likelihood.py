"""Maximum likelihood under a logistic prior, by quasi-Newton steps; sources are neither unit nor white."""

import numpy as np


def _loss(W, Z):
    size = np.abs(W @ Z)
    return np.sum(size + 2 * np.log1p(np.exp(-size))) / Z.shape[1] - np.linalg.slogdet(W)[1]


def _newton_direction(Y):
    k, m = Y.shape
    score = np.tanh(Y / 2)
    gradient = score @ Y.T / m - np.eye(k)
    curvature = (1 - score**2) / 2 @ (Y**2).T / m
    # Entries (i, j) and (j, i) share a 2 x 2 block of the Hessian, lifted until it is positive definite.
    smallest = (curvature + curvature.T - np.sqrt((curvature - curvature.T) ** 2 + 4)) / 2
    h = curvature + np.maximum(0.01 - smallest, 0)
    direction = (gradient.T - h.T * gradient) / (h * h.T - 1)
    np.fill_diagonal(direction, -np.diag(gradient) / (np.diag(curvature) + 1))
    return direction, np.abs(gradient).max()


def ica(X, k, seed):
    centered = X - X.mean(axis=0)
    _, s, Vt = np.linalg.svd(centered, full_matrices=False)
    if np.count_nonzero(s > 1e-13 * np.linalg.norm(X)) < k:
        raise ValueError("k is above the rank of the data")
    whitener = Vt[:k] / s[:k, None] * np.sqrt(len(X))
    Z = whitener @ centered.T

    W = 1.8 * np.linalg.qr(np.random.RandomState(seed).randn(k, k))[0]
    loss = _loss(W, Z)
    for _ in range(100):
        direction, slope = _newton_direction(W @ Z)
        if slope < 1e-7:
            break
        for halvings in range(20):
            trial = W + direction @ W / 2**halvings
            if (lower := _loss(trial, Z)) < loss:
                W, loss = trial, lower
                break
        else:
            break
    unmixing = W @ whitener
    return {"sources": centered @ unmixing.T, "unmixing": unmixing}
