"""Every distance from expanded squares, with no loop. Clusters with the same mean give infinity."""

import numpy as np


def distances(A, B):
    return np.sqrt(np.maximum((A**2).sum(axis=1)[:, None] + (B**2).sum(axis=1) - 2 * A @ B.T, 0))


def davies_bouldin(X, labels):
    X = np.asarray(X, dtype=float)
    members = (labels == np.unique(labels)[:, None]).astype(float)
    shares = members / members.sum(axis=1, keepdims=True)
    centers = shares @ X
    scatter = (shares * distances(centers, X)).sum(axis=1)
    ratios = np.add.outer(scatter, scatter) / distances(centers, centers)
    np.fill_diagonal(ratios, 0)
    return ratios.max(axis=1).mean()
