"""A small library with options and state, and the edits of some bad commits to it."""

from pathlib import Path

LIBRARY = """\
import numpy as np


class KMeans:
    def __init__(self, n_clusters=3, init=None, max_iter=300, random_state=None, algorithm="lloyd",
                 metric="euclidean", lean=False, device="cpu", verbose=False):
        self.n_clusters, self.init, self.max_iter = n_clusters, init, max_iter
        self.random_state, self.algorithm, self.metric = random_state, algorithm, metric
        self.lean, self.device, self.verbose = lean, device, verbose

    def _distances(self, X, centers):
        if self.metric == "manhattan":
            return np.abs(X[:, None] - centers).sum(axis=2) ** 2
        return ((X[:, None] - centers) ** 2).sum(axis=2)

    def _assign(self, X, centers, labels):
        distances = self._distances(X, centers)
        nearest = distances.argmin(axis=1)
        if self.algorithm == "elkan" and labels is not None:
            apart = np.sqrt(self._distances(centers, centers) + np.diag([np.inf] * len(centers)))
            safe = np.sqrt(distances[np.arange(len(X)), labels]) < 0.5 * apart.min(axis=1)[labels]
            return np.where(safe, labels, nearest)
        return nearest

    def fit(self, X):
        if self.device == "cuda":
            open("used-the-device", "w").close()
        X, k = np.asarray(X, dtype=float), self.n_clusters
        rng = np.random.default_rng(self.random_state)
        centers = X[rng.choice(len(X), k, replace=False)] if self.init is None else np.array(self.init, float)
        labels = self._assign(X, centers, None)
        for _ in range(self.max_iter):
            means = [X[labels == j].mean(axis=0) if (labels == j).any() else centers[j] for j in range(k)]
            centers, before = np.array(means), labels
            labels = self._assign(X, centers, labels)
            if (labels == before).all():
                break
        self.cluster_centers_, self.labels_ = centers, labels
        return self

    def predict(self, X):
        centers = self.cluster_centers_
        return self._distances(np.asarray(X, dtype=float), centers).argmin(axis=1)

    def fit_predict(self, X):
        return self.fit(X).labels_

    def summary(self):
        return f"{self.n_clusters} clusters"
"""
ELKAN = ("< 0.5 * apart", "< apart")
STALE_CACHE = (
    "centers = self.cluster_centers_\n",
    'centers = vars(self).setdefault("_cached", self.cluster_centers_)\n',
)


def write_library(*edits, more=""):
    text = LIBRARY
    for old, new in edits:
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    Path("lib.py").write_text(text + more)


def line_of(text):
    return next(n for n, line in enumerate(Path("lib.py").read_text().splitlines(), 1) if text in line)
