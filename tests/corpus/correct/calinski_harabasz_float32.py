"""Single precision and no loop, with each cluster measured from its own first row."""

import numpy as np


def calinski_harabasz(X, labels):
    X = np.asarray(X, dtype=np.float32)
    _, first, codes, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    m, k = len(X), len(sizes)
    if k < 2 or k >= m:
        raise ValueError(f"cannot score {k} clusters of {m} rows")
    sizes = sizes.astype(np.float32)
    local = X - X[first][codes]
    local_means = (codes == np.arange(k)[:, None]).astype(np.float32) @ local / sizes[:, None]
    within = np.square(local - local_means[codes]).sum()
    if within == 0:
        raise ValueError("there is no spread within the clusters")
    means = X[first] - X[0] + local_means
    between = sizes @ np.square(means - sizes @ means / m).sum(axis=1)
    return np.float32(between / within * (m - k) / (k - 1))
