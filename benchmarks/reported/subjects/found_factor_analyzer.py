"""factor_analyzer without rotation, by maximum likelihood and by its default, least squares."""

import numpy as np
import pandas as pd
from factor_analyzer import FactorAnalyzer

CONVENTIONS = {
    "factor_analysis__ml": {"algorithm": "other", "scale": "correlation"},
    "factor_analysis__minres": {"algorithm": "other", "scale": "correlation", "approximate": True},
}


def _fit(X, k, method):
    if X.shape[1] == 1:
        raise NotImplementedError("one column has no correlation matrix")
    if hasattr(FactorAnalyzer, "fit"):
        model = FactorAnalyzer(k, rotation=None, method=method).fit(X)
        return {"loadings": model.loadings_, "noise": model.get_uniquenesses(), "scores": model.transform(X)}
    model, table = FactorAnalyzer(), pd.DataFrame(X)  # before 0.3
    model.analyze(table, k, rotation=None, method=method)
    return {
        "loadings": model.loadings.values,
        "noise": np.ravel(model.get_uniqueness()),
        "scores": model.get_scores(table).values if hasattr(model, "get_scores") else None,
    }


def factor_analysis__ml(X, k):
    return _fit(X, k, "ml")


def factor_analysis__minres(X, k):
    return _fit(X, k, "minres")
