"""K-means as a class with fit and predict, started from random distinct rows."""

import numpy as np


class KMeans:
    def __init__(self, n_clusters, max_iters):
        self.n_clusters = n_clusters
        self.max_iters = max_iters
        self.centroids = None

    def fit(self, X):
        distinct = np.unique(X, axis=0)
        if len(distinct) < self.n_clusters:
            raise ValueError("fewer distinct points than clusters")
        self.centroids = distinct[np.random.choice(len(distinct), self.n_clusters, replace=False)]
        for _ in range(self.max_iters):
            old = self.centroids.copy()
            assigned = self.predict(X)
            for j in range(self.n_clusters):
                members = X[assigned == j]
                if len(members) > 0:
                    self.centroids[j] = members.mean(axis=0)
            if np.array_equal(old, self.centroids):
                break
        return self

    def predict(self, X):
        distances = np.linalg.norm(X[:, None, :] - self.centroids, axis=2)
        return distances.argmin(axis=1)


def kmeans(X, k, max_iter=300):
    X = np.asarray(X, dtype=float)
    model = KMeans(k, max_iter).fit(X)
    return {"labels": model.predict(X), "centers": model.centroids}
