"""Single precision, which refuses one cluster and a cluster for each row."""

import numpy as np


def davies_bouldin(X, labels):
    X = np.asarray(X, dtype=np.float32)
    names, codes = np.unique(labels, return_inverse=True)
    if len(names) in (1, len(X)):
        raise ValueError(f"cannot score {len(names)} clusters of {len(X)} rows")
    centers = np.stack([X[codes == j].mean(axis=0) for j in range(len(names))])
    away = np.linalg.norm(X - centers[codes], axis=1)
    scatter = np.array([away[codes == j].mean() for j in range(len(names))])
    apart = np.linalg.norm(centers[:, None] - centers, axis=2) + np.diag(np.full_like(scatter, np.inf))
    return ((scatter[:, None] + scatter) / apart).max(axis=1).mean()
