# Written by `unsupcheck export` for kmeans.reported-distortion
import random

import dask_ml.cluster as theirs
import numpy as np


def kmeans(
    X,
    k,
    init="k-means||",
    max_iter=300,
    tol=0.0001,
    seed=None,
    n_init="auto",
    X_new=None,
    copy_x=True,
    reuse=lambda model: model,
):
    model = theirs.KMeans(
        k, init=init, max_iter=max_iter, tol=tol, random_state=seed, copy_x=copy_x, n_init=n_init
    )
    model = reuse(model)
    model.fit(X)
    return {
        "labels": model.labels_,
        "centers": model.cluster_centers_,
        "inertia": model.inertia_,
        "n_iter": model.n_iter_,
        "predicted": None if X_new is None else model.predict(X_new),
        "distances": None if X_new is None else model.transform(X_new),
    }


def test_kmeans_reported_distortion():
    # The reported inertia is J, the sum of squared distances from each row to its center.
    X = np.array([[0.0], [0.6]])
    np.random.seed(2768)
    random.seed(2768)
    result = kmeans(X=X, k=1, max_iter=1, seed=0)
    inertia = np.asarray(result["inertia"], dtype=float)
    centers = np.asarray(result["centers"], dtype=float)
    table = np.einsum("ijc,ijc->ij", X[:, None] - centers, X[:, None] - centers)
    labels = np.asarray(result["labels"])
    value = labels.astype("float64")
    whole = value.astype("int64")
    own = table[np.arange(2), whole]
    expected = np.ones(2) @ own
    np.testing.assert_allclose(inertia, expected, rtol=0, atol=1e-07)
