"""Biopython's Bio.Cluster. Its "Euclidean" distance is a mean of squares, so trees get a distance matrix."""

import numpy as np
from Bio import Cluster

METHODS = {"single": "s", "complete": "m", "average": "a"}


def kmeans(X, k, n_init=1):
    labels, error, _ = Cluster.kcluster(X, k, npass=n_init)
    centers, _ = Cluster.clustercentroids(X, clusterid=labels)
    return {"labels": labels, "centers": centers, "inertia": error * X.shape[1]}


def linkage(X, method, k):
    if method not in METHODS:
        raise NotImplementedError("no Ward's method")
    X, m = X.astype(float), len(X)
    distances = np.linalg.norm(X[:, None] - X, axis=2)
    tree = Cluster.treecluster(None, distancematrix=distances, method=METHODS[method])
    sizes, merges = [1] * m, []
    for node in map(tree.__getitem__, range(m - 1)):
        left, right = sorted(i if i >= 0 else m - 1 - i for i in (node.left, node.right))
        sizes.append(sizes[left] + sizes[right])
        merges.append([left, right, node.distance, sizes[-1]])
    return {"merges": merges, "labels": tree.cut(k)}
