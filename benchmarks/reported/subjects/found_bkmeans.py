"""Breathing k-means. Its cap and tolerance are about each inner run, so they are not offered."""

from bkmeans import BKMeans

CONVENTIONS = {"kmeans": {"algorithm": "other"}}


def kmeans(X, k, seed=None, X_new=None):
    if len(X) < k + min(k, 5):
        raise NotImplementedError("it adds up to five centers, and each needs a row")
    model = BKMeans(n_clusters=k, random_state=seed)
    model.fit(X)
    return {
        "labels": model.labels_,
        "centers": model.cluster_centers_,
        "inertia": model.inertia_,
        "predicted": None if X_new is None else model.predict(X_new),
    }
