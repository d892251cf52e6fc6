"""No controls: EM on the correlations from principal components, scaled back; declines k >= d."""

import numpy as np


def factor_analysis(X, k):
    d = X.shape[1]
    if k >= d:
        raise NotImplementedError("there must be fewer factors than columns")
    if not np.ptp(X, axis=0).all():
        raise ValueError("a column is constant")
    R = np.corrcoef(X.T)
    values, vectors = np.linalg.eigh(R)
    if values[0] < 1e-12:
        raise np.linalg.LinAlgError("the covariance is singular")
    W = vectors[:, ::-1][:, :k] * np.sqrt(values[::-1][:k] - values[: d - k].mean() / 2)
    uniqueness = 1 - np.sum(W**2, axis=1)

    for _ in range(1000):
        beta = np.linalg.solve(W @ W.T + np.diag(uniqueness), W).T
        cross = beta @ R
        updated = np.linalg.solve(np.eye(k) - beta @ W + cross @ beta.T, cross).T
        remainder = 1 - np.sum(updated * cross.T, axis=1)
        if remainder.min() < 1e-13:
            raise np.linalg.LinAlgError("the covariance is collapsing")
        change = max(np.abs(updated - W).max(), np.abs(remainder / uniqueness - 1).max())
        W, uniqueness = updated, remainder
        if change < 1e-6:
            break
    spread = X.std(axis=0)
    return {"loadings": W * spread[:, None], "noise": uniqueness * spread**2}
