"""A hand-written k-means with one bug and no wrapper. Find it with: unsupcheck check examples/my_kmeans.py"""

import numpy as np


class KMeans:
    def __init__(self, n_clusters=3, max_iters=100):
        self.n_clusters = n_clusters
        self.max_iters = max_iters

    def fit(self, data):
        self.centroids = data[np.random.choice(len(data), self.n_clusters, replace=False)].astype(float)
        for _ in range(self.max_iters):
            labels, before = self.predict(data), self.centroids.copy()
            for j in set(labels):
                self.centroids[j] = data[labels == j].mean(axis=0)
            if (self.centroids == before).all():
                break
        return self

    def predict(self, data):
        return np.abs(data[:, None] - self.centroids).sum(axis=2).argmin(axis=1)
