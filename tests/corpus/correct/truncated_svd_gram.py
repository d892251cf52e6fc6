"""From the eigenvectors of X^T X, without returning them."""

import numpy as np


def truncated_svd(X, k, X_new):
    X = X.astype(float)
    values, vectors = np.linalg.eigh(X.T @ X)
    V = vectors[:, ::-1][:, :k]
    return {
        "singular_values": np.sqrt(values[::-1][:k].clip(0)),
        "transformed": X_new @ V,
        "reconstructed": X @ V @ V.T,
    }
