"""The project's k-means under the names that unsupcheck calls."""

from clustering import KMeans


def kmeans(X, k, init=None, max_iter=300, seed=None):
    model = KMeans(k, steps=max_iter, random_state=seed).fit(X, start=init)
    return {"labels": model.predict(X), "centers": model.centroids, "inertia": model.cost}
