"""No controls and only labels: the likeliest of three unseeded fits, each started from k-means."""

import numpy as np


def _partition(X, k, rng):
    centers = X[rng.integers(len(X), size=1)]
    gaps = np.sum((X - centers[0]) ** 2, axis=1)
    while len(centers) < k:
        if not gaps.any():
            raise ValueError("more components than distinct rows")
        centers = np.vstack([centers, rng.choice(X, p=gaps / gaps.sum())])
        gaps = np.minimum(gaps, np.sum((X - centers[-1]) ** 2, axis=1))
    member = None
    for _ in range(5):
        fresh = np.eye(k)[np.argmin([np.sum((X - center) ** 2, axis=1) for center in centers], axis=0)]
        if not fresh.any(axis=0).all():
            break
        member = fresh
        centers = member.T @ X / member.sum(axis=0)[:, None]
    return member.T


def _fit(X, posterior):
    m, d = X.shape
    score = -np.inf
    for _ in range(300):
        joint = []
        for row in posterior:
            if row.sum() < 1e-300:
                raise ValueError("a component has collapsed to nothing")
            centered = X - np.average(X, axis=0, weights=row)
            lower = np.linalg.cholesky(centered.T * (row / row.sum()) @ centered + 1e-6 * np.eye(d))
            squares = np.sum((centered @ np.linalg.inv(lower).T) ** 2, axis=1)
            joint.append(np.log(row.sum() / m) - np.log(lower.diagonal()).sum() - squares / 2)
        evidence = np.logaddexp.reduce(joint, axis=0)
        posterior = np.exp(joint - evidence)
        before, score = score, evidence.mean()
        if score - before < 1e-5:
            break
    return score, posterior.argmax(axis=0)


def gmm(X, k):
    X = np.asarray(X, dtype=float)
    rng = np.random.default_rng()
    fits = [_fit(X, _partition(X, k, rng)) for _ in range(3)]
    return {"labels": max(fits, key=lambda fit: fit[0])[1]}
