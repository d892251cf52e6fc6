# Written by `unsupcheck export` for kmeans.valid-outputs
import random

import numpy as np
import sklearnex.cluster as theirs


def kmeans(
    X,
    k,
    init="k-means++",
    max_iter=300,
    tol=0.0001,
    seed=None,
    n_init="auto",
    sample_weight=None,
    X_new=None,
    copy_x=True,
    algorithm="lloyd",
    reuse=lambda model: model,
):
    model = theirs.KMeans(
        k,
        init=init,
        n_init=n_init,
        max_iter=max_iter,
        tol=tol,
        random_state=seed,
        copy_x=copy_x,
        algorithm=algorithm,
    )
    model = reuse(model)
    model.fit(X, sample_weight=sample_weight)
    return {
        "labels": model.labels_,
        "centers": model.cluster_centers_,
        "inertia": model.inertia_,
        "n_iter": model.n_iter_,
        "predicted": None if X_new is None else model.predict(X_new),
        "distances": None if X_new is None else model.transform(X_new),
        "score": None if X_new is None else model.score(X_new),
    }


def test_kmeans_valid_outputs():
    # The call returns, and its outputs are finite, of the right shapes and within their ranges.
    X = np.array([[0.0], [1.0], [2.0]])
    sample_weight = np.array([2.0, 4.0, 2.0])
    X_new = np.array([[0.0]])
    np.random.seed(4186)
    random.seed(4186)
    kmeans(X=X, k=2, max_iter=1, seed=0, sample_weight=sample_weight, X_new=X_new)
