"""mlxtend's PCA, with each of its solvers."""

from functools import partial

from mlxtend.feature_extraction import PrincipalComponentAnalysis

__all__ = ["pca__eigen", "pca__svd"]
CONVENTIONS = {name: {"centered": False} for name in __all__}  # transform is X @ w_


def _fit(X, k, X_new=None, **options):
    model = PrincipalComponentAnalysis(k, **options).fit(X)
    return {
        "components": model.w_.T,
        "variances": model.e_vals_[:k],
        "ratios": model.e_vals_normalized_[:k] if hasattr(model, "e_vals_normalized_") else None,
        "scores": model.transform(X),
        "transformed": None if X_new is None else model.transform(X_new),
    }


pca__eigen = partial(_fit, solver="eigen")
pca__svd = partial(_fit, solver="svd")
