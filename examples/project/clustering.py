"""The project's own k-means. It knows nothing of unsupcheck."""

import numpy as np


def squared_distances(points, centroids):
    return ((points[:, None] - centroids) ** 2).sum(axis=2)


class KMeans:
    def __init__(self, clusters, steps=300, random_state=None):
        self.clusters, self.steps = clusters, steps
        self.rng = np.random.default_rng(random_state)

    def spread_out(self, points):
        """k-means++: each further centroid is a point, drawn by its squared distance from the others."""
        centroids = points[[self.rng.integers(len(points))]]
        while len(centroids) < self.clusters:
            gaps = squared_distances(points, centroids).min(axis=1)
            chosen = self.rng.choice(len(points), p=gaps / gaps.sum() if gaps.any() else None)
            centroids = np.vstack([centroids, points[chosen]])
        return centroids

    def fit(self, points, start=None):
        points = np.asarray(points, dtype=float)
        self.centroids = self.spread_out(points) if start is None else np.array(start, dtype=float)
        for _ in range(self.steps):
            labels, before = self.predict(points), self.centroids.copy()
            for label in np.unique(labels):
                self.centroids[label] = points[labels == label].mean(axis=0)
            if np.array_equal(before, self.centroids):
                break
        self.cost = squared_distances(points, self.centroids).min(axis=1).sum()
        return self

    def predict(self, points):
        return squared_distances(points, self.centroids).argmin(axis=1)
