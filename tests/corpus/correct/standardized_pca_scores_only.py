"""Only the scores, as lists, with divisor m; constant columns are left out and missing scores are zero."""

import numpy as np


def standardized_pca(X, k):
    columns = [(column - column.mean()) / column.std() for column in X.T if column.min() < column.max()]
    scores = np.zeros((len(X), k))
    if columns:
        left, singular, _ = np.linalg.svd(np.column_stack(columns), full_matrices=False)
        kept = min(k, len(singular))
        scores[:, :kept] = left[:, :kept] * singular[:kept]
    return {"scores": scores.tolist()}
