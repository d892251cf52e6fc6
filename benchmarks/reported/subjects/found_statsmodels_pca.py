"""statsmodels' PCA. Its eigenvalues are sums of squares."""

import numpy as np
from statsmodels.multivariate.pca import PCA

CONVENTIONS = {"pca": {"ddof": None}}


def pca(X, k):
    model = PCA(X, ncomp=k, standardize=False, normalize=False)
    if len(model.eigenvals) < k:
        raise NotImplementedError("components without variance are dropped")
    return {
        "components": model.loadings.T,
        "variances": model.eigenvals,
        "ratios": np.diff(model.rsquare),  # cumulative, from no components on
        "scores": model.factors,
    }
