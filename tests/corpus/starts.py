"""Correct code with the plainest random starts."""

import numpy as np

from unsupcheck import oracle


def _rows(X, k, rng):
    return X[rng.choice(len(X), k, replace=False)]


def _rows_with_replacement(X, k, rng):
    return X[rng.integers(len(X), size=k)]


def _random_partition(X, k, rng):
    labels = rng.permutation(len(X)) % k
    return np.array([X[labels == j].mean(axis=0) for j in range(k)])


def _bounding_box(X, k, rng):
    return rng.uniform(X.min(axis=0), X.max(axis=0), size=(k, X.shape[1]))


def _normal(X, k, rng):
    return X.mean(axis=0) + X.std(axis=0) * rng.normal(size=(k, X.shape[1]))


def _kmeans_from(start):
    def kmeans(X, k, seed):
        fit = oracle.kmeans.lloyd(X, start(X, k, np.random.default_rng(seed)))
        return {"labels": fit.labels, "centers": fit.centers}

    return {"kmeans": kmeans}


def _gmm_from(start, kind):
    def gmm(X, k, seed):
        weights, spread = np.full(k, 1 / k), np.tile(np.atleast_2d(np.cov(X.T)), (k, 1, 1))
        means = start(X, k, np.random.default_rng(seed))
        mixture = oracle.gmm.Mixture(weights, means, oracle.gmm.constrain(spread, weights, kind))
        fit = oracle.gmm.em(X, mixture, covariance_type=kind, ridge=1e-6, max_iter=100, tol=1e-4)
        return fit.mixture._asdict()

    return {"gmm": gmm}


_STARTS = (_rows, _rows_with_replacement, _random_partition, _bounding_box, _normal)


SUBJECTS = {f"kmeans{start.__name__}": _kmeans_from(start) for start in _STARTS} | {
    f"gmm{start.__name__}": _gmm_from(start, "full") for start in (_rows, _random_partition, _bounding_box)
}
