"""scikit-learn's BisectingKMeans. Its cap and tolerance are about each split, so they are not offered."""

from functools import partial

from sklearn.cluster import BisectingKMeans

__all__ = ["kmeans__inertia", "kmeans__largest"]
CONVENTIONS = {name: {"approximate": True} for name in __all__}


def _fit(X, k, seed=None, n_init=1, sample_weight=None, X_new=None, **options):
    model = BisectingKMeans(k, random_state=seed, n_init=n_init, **options)
    model.fit(X, sample_weight=sample_weight)
    return {
        "labels": model.labels_,
        "centers": model.cluster_centers_,
        "inertia": model.inertia_,
        "predicted": None if X_new is None else model.predict(X_new),
    }


kmeans__inertia = partial(_fit, bisecting_strategy="biggest_inertia")
kmeans__largest = partial(_fit, bisecting_strategy="largest_cluster")
