"""PCA as a class with fit and transform, from the eigenvectors of np.cov."""

import numpy as np


class PCA:
    def __init__(self, n_components):
        self.n_components = n_components

    def fit(self, X):
        if not np.ptp(X, axis=0).any():
            raise ValueError("the data have rank zero")
        self.mean = X.mean(axis=0)
        cov = np.atleast_2d(np.cov(X, rowvar=False))
        values, vectors = np.linalg.eigh(cov)
        keep = np.argsort(values)[::-1][: self.n_components]
        self.components = vectors[:, keep].T
        self.variances = np.clip(values[keep], 0, None)
        self.ratios = self.variances / np.trace(cov)
        return self

    def transform(self, X):
        return (X - self.mean) @ self.components.T


def pca(X, k, X_new=None):
    X = np.asarray(X, dtype=float)
    model = PCA(k).fit(X)
    result = {"components": model.components, "variances": model.variances, "ratios": model.ratios}
    if X_new is not None:
        result["transformed"] = model.transform(np.asarray(X_new, dtype=float))
    return result
