"""Deterministic Jacobi rotations on fourth cumulants; only the two matrices, for variance 1 with m - 1."""

import numpy as np


def _rounds(k):
    """Every pair once, in rounds of disjoint pairs."""
    first, second = np.triu_indices(k, 1)
    rounds = [(first + second) % k == turn for turn in range(k)]
    return [(first[chosen], second[chosen]) for chosen in rounds if chosen.any()]


def _angles(x, y):
    xx, xy, yy = x * x, x * y, y * y
    pairs = (xx, xx), (xx, xy), (xx, yy), (xy, yy), (yy, yy)
    k40, k31, k22, k13, k04 = (np.vecdot(a, b) / x.shape[1] for a, b in pairs)
    k40, k22, k04 = k40 - 3, k22 - 1, k04 - 3
    on = np.array([k40 - k22, k22 - k04, np.sqrt(2) * (k31 - k13)])
    off = 2 * np.array([k31, k13, np.sqrt(2) * k22])
    return np.arctan2(2 * np.sum(on * off, axis=0), np.sum(on**2 - off**2, axis=0)) / 4


def ica(X, k):
    m = len(X)
    left, singular, right = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    if k > len(singular) or singular[k - 1] <= 1e-13 * np.linalg.norm(X):
        raise ValueError("k is above the rank of the data")
    signals, rotation = np.ascontiguousarray(left[:, :k].T) * np.sqrt(m), np.eye(k)
    rounds = _rounds(k)
    for _ in range(12):
        largest = 0.0
        for p, q in rounds:
            angles = _angles(signals[p], signals[q])
            cos, sin = np.cos(angles)[:, None], np.sin(angles)[:, None]
            for rows in (signals, rotation):
                x, y = rows[p], rows[q]
                rows[p], rows[q] = cos * x + sin * y, cos * y - sin * x
            largest = max(largest, np.abs(angles).max())
        if largest < 1e-6:
            break
    spread = singular[:k] / np.sqrt(m - 1)
    return {"unmixing": rotation / spread @ right[:k], "mixing": right[:k].T * spread @ rotation.T}
