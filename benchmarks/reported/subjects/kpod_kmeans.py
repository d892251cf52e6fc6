"""kPOD, which is k-means when no value is missing."""

import numpy as np
from kPOD import k_pod


def kmeans(X, k, max_iter=300, tol=0):
    labels, centers = k_pod(X, k, max_iter=max_iter, tol=tol)
    return {"labels": labels.astype(int), "centers": np.array(centers)}
