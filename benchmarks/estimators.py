"""A subject's function as a scikit-learn estimator, so that `check_estimator` can judge it."""

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import check_is_fitted, validate_data

from tests.corpus.running import module_from

_RESULTS = {"factor_analysis": "scores", "pca": "scores", "standardized_pca": "scores", "ica": "sources"}
TAKEN = ("kmeans", "gmm", "linkage", *_RESULTS)


class _Wrapped(BaseEstimator):
    def __init__(self, source="", function="", n_clusters=2, n_components=1, random_state=0):
        self.source, self.function, self.random_state = source, function, random_state
        self.n_clusters, self.n_components = n_clusters, n_components

    def _call(self, k, **controls):
        function = getattr(module_from(self.source), self.function)
        offered = controls | {"seed": self.random_state, "method": "ward"}
        named = function.__code__.co_varnames[: function.__code__.co_argcount]
        return function(
            self.X_.copy(), k=k, **{name: value for name, value in offered.items() if name in named}
        )

    def fit(self, X, y=None):
        self.X_ = validate_data(self, X, ensure_min_samples=2)
        return self

    def _new(self, X):
        check_is_fitted(self)
        return validate_data(self, X, reset=False)


class Clusterer(ClusterMixin, _Wrapped):
    def fit(self, X, y=None):
        self.labels_ = np.asarray(super().fit(X)._call(self.n_clusters)["labels"], dtype=np.int64)
        return self


class Predictor(Clusterer):
    def predict(self, X):
        rows = self._new(X)
        return self._call(self.n_clusters, X_new=rows)["predicted"]


class Transformer(TransformerMixin, _Wrapped):
    def fit_transform(self, X, y=None):
        return self.fit(X)._call(self.n_components)[_RESULTS[self.function]]

    def transform(self, X):
        rows = self._new(X)
        fit = self._call(self.n_components, X_new=rows)
        if "transformed" in fit:
            return fit["transformed"]
        if "unmixing" in fit:
            return (rows - self.X_.mean(axis=0)) @ fit["unmixing"].T
        covariance = fit["loadings"] @ fit["loadings"].T + np.diag(fit["noise"])
        return (rows - self.X_.mean(axis=0)) @ np.linalg.solve(covariance, fit["loadings"])


def failed_checks(function, source):
    kind = Transformer if function in _RESULTS else Clusterer if function == "linkage" else Predictor
    results = check_estimator(kind(source, function), on_fail=None, on_skip=None)
    return {result["check_name"] for result in results if result["status"] == "failed"}
