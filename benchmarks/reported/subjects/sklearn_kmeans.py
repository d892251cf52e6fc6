"""scikit-learn's KMeans from 0.19 to 1.2. A control that is not given keeps the library's default."""

import inspect
from functools import partial

from sklearn.cluster import KMeans

__all__ = ["kmeans__elkan", "kmeans__full"]


def _fit(
    X,
    k,
    init=None,
    max_iter=None,
    tol=None,
    seed=None,
    n_init=None,
    sample_weight=None,
    X_new=None,
    **options,
):
    n_init = n_init if init is None else 1
    options.update(init=init, max_iter=max_iter, tol=tol, random_state=seed, n_init=n_init)
    model = KMeans(k, **{name: value for name, value in options.items() if value is not None})
    model.fit(X, **({} if sample_weight is None else {"sample_weight": sample_weight}))
    return {
        "labels": model.labels_,
        "centers": model.cluster_centers_,
        "inertia": model.inertia_,
        "n_iter": model.n_iter_,
        "predicted": None if X_new is None else model.predict(X_new),
    }


_lacking = {} if "sample_weight" in inspect.signature(KMeans.fit).parameters else {"sample_weight": None}
kmeans__elkan = partial(_fit, algorithm="elkan", **_lacking)
kmeans__full = partial(_fit, algorithm="full", **_lacking)
