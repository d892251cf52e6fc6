"""Correct programs that take no start, in the styles that people write them in."""

KMEANS_CLASS = """\
import numpy as np

class KMeans:
    def __init__(self, k, max_iter=100):
        self.k, self.max_iter = k, max_iter

    def _start(self, X):
        self.centers = X[np.random.choice(len(X), self.k, replace=False)].astype(float)

    def fit(self, X):
        self._start(X)
        for _ in range(self.max_iter):
            labels, before = self.predict(X), self.centers.copy()
            for j in set(labels):
                self.centers[j] = X[labels == j].mean(axis=0)
            if (self.centers == before).all():
                break
        return self

    def predict(self, X):
        return ((X[:, None] - self.centers) ** 2).sum(axis=2).argmin(axis=1)
"""

_STEPS = """\
import numpy as np

def nearest(X, centers):
    return ((X[:, None] - centers) ** 2).sum(axis=2).argmin(axis=1)

def means(X, labels, old):
    return np.array([X[labels == j].mean(axis=0) if j in labels else old[j] for j in range(len(old))])

"""

FILLED_ROW_BY_ROW = (
    _STEPS
    + """\
def run_kmeans(X, k):
    rng, centers = np.random.default_rng(), np.zeros((k, X.shape[1]))
    for j, row in enumerate(rng.permutation(len(X))[:k]):
        centers[j] = X[row]
    labels = nearest(X, centers)
    for _ in range(500):
        centers, before = means(X, labels, centers), labels
        labels = nearest(X, centers)
        if (labels == before).all():
            break
    return centers, labels
"""
)

PLAIN_PYTHON = """\
import random

def run_kmeans(points, k, max_iter=300):
    centers = {j: list(point) for j, point in enumerate(random.sample(list(points), k))}
    for _ in range(max_iter):
        groups = {j: [] for j in centers}
        for point in points:
            squares = {j: sum((a - b) ** 2 for a, b in zip(point, centers[j])) for j in centers}
            groups[min(squares, key=squares.get)].append(point)
        before = dict(centers)
        for j, group in groups.items():
            if group:
                centers[j] = [sum(column) / len(group) for column in zip(*group)]
        if centers == before:
            break
    return centers
"""

WITH_RESTARTS = (
    _STEPS
    + """\
def run_kmeans(X, k, max_iter=300, n_init=3):
    best = None
    for _ in range(n_init):
        centers = X[np.random.permutation(len(X))[:k]].astype(float)
        for _ in range(max_iter):
            centers, before = means(X, nearest(X, centers), centers), centers
            if (centers == before).all():
                break
        J = ((X - centers[nearest(X, centers)]) ** 2).sum()
        if best is None or J < best[0]:
            best = J, centers
    return best[1]
"""
)

LABELS_ONLY = (
    _STEPS
    + """\
def run_kmeans(X, k, max_iter=300):
    centers = X[np.random.permutation(len(X))[:k]].astype(float)
    for _ in range(max_iter):
        centers, before = means(X, nearest(X, centers), centers), centers
        if (centers == before).all():
            break
    labels = nearest(X, centers)
    return labels
"""
)

SHIFTED = (
    _STEPS
    + """\
def run_kmeans(X, k, max_iter=300):
    middle = X.mean(axis=0)
    X = X - middle
    centers = X[np.random.permutation(len(X))[:k]]
    for _ in range(max_iter):
        centers, before = means(X, nearest(X, centers), centers), centers
        if (centers == before).all():
            break
    return centers + middle
"""
)

FROM_LABELS = (
    _STEPS
    + """\
def run_kmeans(X, k, max_iter=300):
    labels, centers = np.random.permutation(len(X)) % k, np.zeros((k, X.shape[1]))
    for _ in range(max_iter):
        centers, before = means(X, labels, centers), labels
        labels = nearest(X, centers)
        if (labels == before).all():
            break
    return centers, labels
"""
)

MIXTURE = """\
import numpy as np
from scipy.special import softmax

def log_normal(X, mean, cov):
    L = np.linalg.cholesky(cov)
    z = np.linalg.solve(L, (X - mean).T)
    return -0.5 * (z**2).sum(axis=0) - np.log(np.diag(L)).sum()

def fit_gmm(X, k, max_iter=100):
    X, ridge = X.astype(float), 1e-6 * np.eye(X.shape[1])
    means = X[np.random.permutation(len(X))[:k]]
    covs = np.array([np.atleast_2d(np.cov(X.T, bias=True))] * k)
    weights = np.full(k, 1 / k)
    covs = covs + ridge
    for _ in range(max_iter):
        r = softmax(np.log(weights) + np.array([log_normal(X, *one) for one in zip(means, covs)]).T, axis=1)
        masses, before = r.sum(axis=0), means
        weights, means = masses / len(X), r.T @ X / masses[:, None]
        covs = np.array([(r[:, j] * (X - means[j]).T) @ (X - means[j]) / masses[j] + ridge for j in range(k)])
        if np.abs(means - before).max() <= 1e-7 * X.std():
            break
    return weights, means, covs
"""

MIXTURE_OF_DICTS = """\
import numpy as np
from scipy.stats import multivariate_normal

class GMM:
    def __init__(self, k, max_iter=100):
        self.k, self.max_iter = k, max_iter

    def fit(self, X):
        d, rows = X.shape[1], X[np.random.permutation(len(X))[: self.k]].astype(float)
        spread = np.atleast_2d(np.cov(X.T)) + 1e-6 * np.eye(d)
        parts = [{"weight": 1 / self.k, "mean": row, "cov": spread} for row in rows]
        last = -np.inf
        for _ in range(self.max_iter):
            joint = np.array([p["weight"] * multivariate_normal.pdf(X, p["mean"], p["cov"]) for p in parts])
            for part, r in zip(parts, joint / joint.sum(axis=0)):
                part["weight"], part["mean"] = r.mean(), r @ X / r.sum()
                part["cov"] = (r * (X - part["mean"]).T) @ (X - part["mean"]) / r.sum() + 1e-6 * np.eye(d)
            last, before = np.log(joint.sum(axis=0)).sum(), last
            if abs(last - before) < 1e-4:
                break
        self.weights, self.means, self.covs = (np.array([p[name] for p in parts]) for name in parts[0])
"""
