"""SciPy's cluster.vq.kmeans, with the labels from vq. A control that is not given keeps its default."""

import numpy as np
from scipy.cluster import vq

CONVENTIONS = {"kmeans": {"distance": "unsquared", "empty_cluster": "nan"}}


def kmeans(X, k, init=None, tol=1e-5, seed=None, n_init=20, X_new=None):
    if init is not None and init.size == 1:
        raise NotImplementedError("a start of one number is read as k")
    if seed is not None:
        np.random.seed(seed)  # the one way that every release has
    centers, distortion = vq.kmeans(X, k if init is None else init, iter=n_init, thresh=tol)
    dropped = np.full((k - len(centers), X.shape[1]), np.nan, centers.dtype)  # empty clusters are left out
    return {
        "labels": vq.vq(X, centers)[0],
        "centers": np.vstack([centers, dropped]),
        "inertia": distortion,
        "predicted": None if X_new is None else vq.vq(X_new, centers)[0],
    }
