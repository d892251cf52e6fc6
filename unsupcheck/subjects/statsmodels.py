"""statsmodels. Its eigenvalues are sums of squares, and it factors the correlation matrix."""

from __future__ import annotations

import inspect
from functools import partial
from typing import Any

import numpy as np
import statsmodels
from statsmodels.multivariate.factor import Factor
from statsmodels.multivariate.pca import PCA

VERSIONS = {"statsmodels": statsmodels.__version__}
CONVENTIONS = {
    "pca": {"ddof": None},
    "standardized_pca": {"ddof": None},
    "factor_analysis": {"algorithm": "other", "scale": "correlation"},
}
_TAKES_SEED = "rng" in inspect.signature(Factor.fit).parameters  # before 0.15 the seed was fixed


def pca(X: np.ndarray, k: int, **options: Any) -> dict[str, Any]:
    model = PCA(X, ncomp=k, **{"standardize": False, "normalize": False, **options})
    if len(model.eigenvals) < k:
        raise NotImplementedError("components without variance are dropped")
    return {
        "components": model.loadings.T,
        "variances": model.eigenvals,
        "ratios": np.diff(model.rsquare),  # cumulative, from no components on
        "scores": model.factors,
    }


pca__eig = partial(pca, method="eig")
standardized_pca = partial(pca, standardize=True)


def factor_analysis(X: np.ndarray, k: int, seed: int) -> dict[str, Any]:
    if X.shape[1] == 1:
        raise NotImplementedError("one column has no correlation matrix")
    # The default method, principal axes, is not maximum likelihood.
    fit = Factor(X, n_factor=k, method="ml").fit(**({"rng": seed} if _TAKES_SEED else {}))
    return {"loadings": fit.loadings, "noise": fit.uniqueness}
