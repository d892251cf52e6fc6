"""Only the mean, accumulated cluster by cluster from SciPy's distance blocks; all singletons score 0."""

import numpy as np
from scipy.spatial.distance import cdist


def silhouette(X, labels):
    labels = np.asarray(labels)
    clusters = [X[labels == name] for name in np.unique(labels)]
    if len(clusters) < 2:
        raise ValueError("the silhouette needs at least two clusters")
    total = 0.0
    for cluster in clusters:
        if len(cluster) == 1:
            continue
        a = cdist(cluster, cluster).sum(axis=1) / (len(cluster) - 1)
        b = np.min([cdist(cluster, other).mean(axis=1) for other in clusters if other is not cluster], axis=0)
        larger = np.maximum(a, b)
        total += np.sum((b - a)[larger > 0] / larger[larger > 0])
    return total / len(X)
