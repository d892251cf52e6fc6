"""PCA of data in float16, with the covariance summed in float32."""

import numpy as np


def pca(X, k):
    X = X.astype(np.float16)
    Z = X - X.mean(axis=0, dtype=np.float32).astype(np.float16)
    values, vectors = np.linalg.eigh(Z.T.astype(np.float32) @ Z.astype(np.float32) / len(X))
    V = vectors.T[::-1][:k].astype(np.float16)
    return {"components": V, "variances": values[::-1][:k].astype(np.float16), "scores": Z @ V.T}
