"""PCA for plotting: only the scores, from a thin SVD, each with its largest entry positive."""

import numpy as np
from scipy import linalg


def center(data):
    data = np.array(data, dtype=float)
    data -= data.mean(axis=0)
    return data


def fix_signs(scores):
    for column in scores.T:
        if column[np.abs(column).argmax()] < 0:
            column *= -1
    return scores


def pca(X, k):
    U, s, _ = linalg.svd(center(X), full_matrices=False)
    return {"scores": fix_signs(U[:, :k] * s[:k])}
