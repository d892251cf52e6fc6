"""The Davies-Bouldin index, from its definition."""

import numpy as np


def davies_bouldin(X, labels):
    X = np.array(X, dtype=float)
    X = X - X[0]
    clusters = [X[labels == name] for name in np.unique(labels)]
    k = len(clusters)
    if k < 2:
        raise ValueError("there must be 2 clusters or more")
    centers = [rows.mean(axis=0) for rows in clusters]
    scatter = [np.linalg.norm(rows - center, axis=1).mean() for rows, center in zip(clusters, centers)]
    total = 0.0
    for i in range(k):
        others = [j for j in range(k) if j != i]
        total += max((scatter[i] + scatter[j]) / np.linalg.norm(centers[i] - centers[j]) for j in others)
    return total / k
