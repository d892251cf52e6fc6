"""Only parameters, from a seed and no start; QR in place of Cholesky, and the last step is discarded."""

import numpy as np

_RIDGE = 1e-8


def _maximize(X, posterior):
    mass = posterior.sum(axis=1)
    if mass.min() < 1e-300:
        raise ValueError("a component has collapsed to nothing")
    shares = posterior / mass[:, None]
    means = shares @ X
    prior = np.sqrt(_RIDGE) * np.eye(X.shape[1])
    stacks = [np.vstack([np.sqrt(share)[:, None] * (X - mean), prior]) for share, mean in zip(shares, means)]
    roots = np.linalg.qr(np.array(stacks), mode="r")
    return mass / len(X), means, roots * np.sign(np.diagonal(roots, axis1=1, axis2=2))[:, :, None]


def _expect(X, weights, means, roots):
    white = (X - means[:, None]) @ np.linalg.inv(roots)
    volumes = np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
    joint = (np.log(weights) - volumes)[:, None] - np.einsum("kmd,kmd->km", white, white) / 2
    odds = np.exp(joint - joint.max(axis=0))
    return odds / odds.sum(axis=0)


def _farthest_first(X, k, first):
    distances = [np.linalg.norm(X - X[first], axis=1)]
    for _ in range(k - 1):
        gaps = np.min(distances, axis=0)
        if gaps.max() == 0:
            raise ValueError("more components than distinct rows")
        distances.append(np.linalg.norm(X - X[gaps.argmax()], axis=1))
    return np.eye(k)[:, np.argmin(distances, axis=0)]


def gmm(X, k, seed, max_iter=300):
    X = np.asarray(X, dtype=float)
    model = _maximize(X, _farthest_first(X, k, np.random.default_rng(seed).integers(len(X))))
    for _ in range(max_iter):
        proposal = _maximize(X, _expect(X, *model))
        if all(np.abs(new - old).max() < 1e-7 for new, old in zip(proposal, model)):
            break
        model = proposal
    weights, means, roots = model
    return {"weights": weights, "means": means, "covariances": np.array([root.T @ root for root in roots])}
