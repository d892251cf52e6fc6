"""The first k terms of the singular value decomposition."""

import numpy as np


def truncated_svd(X, k, seed=None, X_new=None):
    X = np.array(X, dtype=float)
    _, s, Vt = np.linalg.svd(X, full_matrices=False)
    components = Vt[:k]
    scores = X @ components.T
    return {
        "components": components,
        "singular_values": s[:k],
        "scores": scores,
        "transformed": None if X_new is None else X_new @ components.T,
        "reconstructed": scores @ components,
    }
