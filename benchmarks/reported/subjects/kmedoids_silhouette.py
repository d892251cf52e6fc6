"""The silhouette of the kmedoids package, which takes distances and labels numbered from 0."""

import kmedoids
import numpy as np
from scipy.spatial.distance import cdist


def silhouette(X, labels):
    numbered = np.unique(labels, return_inverse=True)[1]
    return kmedoids.silhouette(cdist(X, X), numbered, samples=True, n_cpu=1)[1]
