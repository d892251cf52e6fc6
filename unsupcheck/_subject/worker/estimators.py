"""scikit-learn's estimators as functions of the contract, by their documented parameters and attributes.

The built-in subject, inferred wrappers and audits all read them by the table at the end of this file.
"""

from __future__ import annotations

import sys
from numbers import Integral
from typing import Any, Callable, Dict, Mapping, NamedTuple, Optional, Tuple

import numpy as np

Values = Dict[str, Any]
Size = Optional[Tuple[int, int, int]]  # m, d and k of one fit, or None for any fit at all

# Controls as parameters

_PARAMETERS = {
    "seed": "random_state",
    "ridge": "reg_covar",
    "method": "linkage",
}  # the others keep their names


def start_mixture(model: Any, init: Values | None, covariance_type: str) -> None:
    """It takes precisions, in the layout of its covariance type."""
    if init is None:
        return
    inverses = np.linalg.inv(init["covariances"])
    full = (inverses + inverses.transpose(0, 2, 1)) / 2
    diagonal = full.diagonal(axis1=1, axis2=2).copy()
    precisions = {"full": full, "tied": full[0], "diag": diagonal, "spherical": diagonal[:, 0]}
    model.weights_init, model.means_init = init["weights"], init["means"]
    model.precisions_init, model.n_init = precisions[covariance_type], 1


def keep_whole_tree(model: Any, threshold: float | None) -> None:
    """With its heights, and cut at the threshold if there is one."""
    model.compute_full_tree = model.compute_distances = True
    model.distance_threshold = threshold


def _set(model: Any, **controls: Any) -> None:
    """A control that is not given keeps the library's default."""
    for name, value in controls.items():
        if value is not None:
            setattr(model, _PARAMETERS.get(name, name), value)


def _set_kmeans(model: Any, init: Any = None, n_init: int | None = None, **controls: Any) -> None:
    _set(model, init=init, n_init=n_init if init is None else 1, **controls)


def _set_mixture(model: Any, init: Values | None = None, **controls: Any) -> None:
    _set(model, **controls)
    start_mixture(model, init, model.covariance_type)
    if init is not None:
        model.init_params = "random"  # old releases would run k-means, only to discard the result


def _set_tree(model: Any, threshold: float | None = None, metric: str | None = None, **controls: Any) -> None:
    _set(model, **{"metric" if hasattr(model, "metric") else "affinity": metric}, **controls)  # before 1.2
    keep_whole_tree(model, threshold)


# Solvers, and the data that they take


def release() -> tuple[int, ...]:
    return tuple(int(part) for part in sys.modules["sklearn"].__version__.split(".")[:2])


def picks_randomized(model: Any, X: Any) -> bool:
    """Whether that is what PCA's svd_solver="auto" comes to, by the rule in its documentation."""
    if getattr(model, "svd_solver", None) != "auto" or "sklearn" not in sys.modules:
        return False
    (m, d), k = np.shape(X), model.n_components
    if hasattr(X, "tocsr"):  # ARPACK
        return False
    if release() >= (1, 5) and d <= 1000 and m >= 10 * d:  # the covariance's eigenvectors
        return False
    return max(m, d) > 500 and isinstance(k, Integral) and 1 <= int(k) < 0.8 * min(m, d)


def decline_what_it_cannot_fit(model: Any, X: Any) -> None:
    solvers = (getattr(model, "svd_solver", None), getattr(model, "algorithm", None))
    if "arpack" in solvers and model.n_components == min(np.shape(X)):
        raise NotImplementedError("ARPACK needs k below min(m, d)")
    partial = solvers[0] in ("arpack", "randomized") or (solvers[0] == "auto" and hasattr(X, "tocsr"))
    if partial and not isinstance(model.n_components, Integral):
        raise NotImplementedError("a solver that finds only some components cannot choose their number")
    if of(model) is ESTIMATORS["TruncatedSVD"] and np.shape(X)[1] == 1:
        raise NotImplementedError("it needs two columns")


# Attributes and methods as outputs


def or_nan(method: Callable[..., Any], *arguments: Any) -> Any:
    """NaN where it finds no inverse, so that the other outputs are still judged. A law says if one exists."""
    try:
        return method(*arguments)
    except (np.linalg.LinAlgError, ValueError, ArithmeticError):
        return np.nan


class Attribute(NamedTuple):
    name: str
    by_type: bool = False  # it is kept in the layout of the covariance type

    def read(self, model: Any, values: Values) -> Any:
        value = getattr(model, self.name, None)
        return full_covariances(value, model.covariance_type, *model.means_.shape) if self.by_type else value


class Method(NamedTuple):
    name: str
    given: str = ""  # the argument or the earlier output that it is called on
    part: int | None = None  # of a tuple
    inverts: bool = False  # it takes the inverse of a covariance, which may have none

    def read(self, model: Any, values: Values) -> Any:
        arguments = [values.get(self.given)] if self.given else []
        if not hasattr(model, self.name) or any(argument is None for argument in arguments):
            return None
        method = getattr(model, self.name)
        answer = or_nan(method, *arguments) if self.inverts else method(*arguments)
        return answer if self.part is None else answer[self.part]


class Derived(NamedTuple):
    function: Callable[[Any], Any]

    def read(self, model: Any, values: Values) -> Any:
        return self.function(model)


def full_covariances(covariances: Any, covariance_type: str, k: int, d: int) -> np.ndarray:
    """A matrix for each component, whichever layout they are kept in."""
    kept = np.asarray(covariances)
    if kept.ndim == 2 and covariance_type == "tied":
        return np.array([kept] * k)
    if kept.ndim < 3 and covariance_type != "full":
        return kept.reshape(k, -1, 1) * np.eye(d, dtype=kept.dtype)
    return kept


def converged_likelihood(model: Any) -> float | None:
    """Its trace ends at the likelihood if it converged on a whole SVD, with no factor cut to 0."""
    k, d = model.components_.shape
    whole = model.svd_method == "lapack" or sketch_is_whole((d, d, k))
    plain = model.components_.any(axis=1).all() and not getattr(model, "rotation", None)
    return model.loglike_[-1] if whole and plain and model.n_iter_ < model.max_iter else None


def merges(model: Any, heights: Any) -> np.ndarray:
    """Its tree as a linkage matrix."""
    m = len(model.labels_)
    sizes = [1] * m
    for left, right in model.children_:
        sizes.append(sizes[left] + sizes[right])
    return np.column_stack([model.children_, heights, sizes[m:]])


def _merges(model: Any) -> np.ndarray | None:
    return merges(model, model.distances_) if hasattr(model, "distances_") else None  # from 0.24


# Parameters as conventions


def sketch_is_whole(size: Size, oversamples: int | None = None) -> bool:
    """A randomized solver with a vector for each column or row is exact."""
    return size is not None and size[2] + (10 if oversamples is None else oversamples) >= min(size[:2])


def _of_a_solver(solver: str, power_steps: int | str, parameters: Values, size: Size) -> Values:
    if solver != "randomized":
        return {"approximate": True} if solver == "arpack" and parameters["tol"] else {}
    if sketch_is_whole(size, parameters["n_oversamples"]):
        return {}
    bounded = size is not None and (isinstance(power_steps, str) or power_steps >= 2)
    return {"solver": "randomized"} if bounded else {"approximate": True}


def _of_pca(parameters: Values, size: Size) -> Values:
    return _of_a_solver(parameters["svd_solver"], parameters["iterated_power"], parameters, size)


def _of_truncated_svd(parameters: Values, size: Size) -> Values:
    return _of_a_solver(parameters["algorithm"] or "arpack", parameters["n_iter"], parameters, size)


def _of_incremental_pca(parameters: Values, size: Size) -> Values:
    if size is None:
        return {"approximate": True}
    _, d, k = size
    return {"solver": "incremental"} if k < d else {}


def _of_factor_analysis(parameters: Values, size: Size) -> Values:
    """Each step takes an SVD, where EM would solve a regression."""
    sketched = parameters["svd_method"] == "randomized" and not sketch_is_whole(size)
    return {"approximate": True} if sketched else {"algorithm": "other"}


# The table


class Estimator(NamedTuple):
    function: str
    outputs: Mapping[str, Attribute | Method | Derived]
    configure: Callable[..., None] = _set  # takes the model and the controls
    fitted_by: tuple[str, str | None] = ("fit", None)  # a method, and the output that it returns
    deciding: Mapping[str, Any] = {}  # the parameters that its conventions go by, with their defaults
    implies: Callable[[Values, Size], Values] = lambda parameters, size: {}
    derived: Mapping[str, Attribute | Method | Derived] = {}  # further outputs, which go by these names alone
    documented: Mapping[str, Any] = {}  # conventions that its documentation settles for those

    def conventions(self, parameters: Mapping[str, Any], size: Size = None) -> Values:
        """Those that no probe assumes, so that they must be declared."""
        return self.implies({**self.deciding, **parameters}, size)


_CLUSTERS: Values = {
    "labels": Attribute("labels_"),
    "centers": Attribute("cluster_centers_"),
    "inertia": Attribute("inertia_"),
    "predicted": Method("predict", "X_new"),
    "distances": Method("transform", "X_new"),
}
_PROJECTIONS: Values = {
    "components": Attribute("components_"),
    "scores": Method("transform", "X"),
    "transformed": Method("transform", "X_new"),
    "reconstructed": Method("inverse_transform", "scores"),
}
_PRINCIPAL_AXES: Values = {
    **_PROJECTIONS,
    "variances": Attribute("explained_variance_"),
    "ratios": Attribute("explained_variance_ratio_"),
    "noise": Attribute("noise_variance_"),
    "covariance": Method("get_covariance"),
}

_MEAN: Values = {"mean": Attribute("mean_")}
_SPECTRUM: Values = {**_MEAN, "singular_values": Attribute("singular_values_")}
_PRECISION: Values = {"precision": Method("get_precision", inverts=True)}
_DENSITIES: Values = {
    "new_log_densities": Method("score_samples", "X_new", inverts=True),
    "score": Method("score", "X_new", inverts=True),
}
_MINUS_J: Values = {"derived": {"score": Method("score", "X_new")}, "documented": {"score": "-sum"}}

# By the name of the class. The first of each function is its usual one.
ESTIMATORS = {
    "KMeans": Estimator("kmeans", {**_CLUSTERS, "n_iter": Attribute("n_iter_")}, _set_kmeans, **_MINUS_J),
    "MiniBatchKMeans": Estimator(
        "kmeans", _CLUSTERS, _set_kmeans, implies=lambda *_: {"approximate": True}, **_MINUS_J
    ),
    "BisectingKMeans": Estimator("kmeans", _CLUSTERS, implies=lambda *_: {"algorithm": "bisecting"}),
    "AgglomerativeClustering": Estimator(
        "linkage", {"merges": Derived(_merges), "labels": Attribute("labels_")}, _set_tree
    ),
    "GaussianMixture": Estimator(
        "gmm",
        {
            "weights": Attribute("weights_"),
            "means": Attribute("means_"),
            "covariances": Attribute("covariances_", by_type=True),
            "log_likelihood": Attribute("lower_bound_"),
            "responsibilities": Method("predict_proba", "X"),
            "labels": Method("predict", "X"),
            "n_iter": Attribute("n_iter_"),
            "converged": Attribute("converged_"),
            "predicted": Method("predict", "X_new"),
            "log_densities": Method("score_samples", "X"),
            "bic": Method("bic", "X"),
            "aic": Method("aic", "X"),
            "samples": Method("sample", "n_samples", part=0),
        },
        _set_mixture,
        fitted_by=("fit_predict", "labels"),
        derived={
            "precisions": Attribute("precisions_", by_type=True),
            "precision_factors": Attribute("precisions_cholesky_", by_type=True),
            **_DENSITIES,
        },
        documented={"score": "mean"},
    ),
    "FactorAnalysis": Estimator(
        "factor_analysis",
        {
            "scores": Method("transform", "X"),
            "loadings": Derived(lambda model: model.components_.T),
            "noise": Attribute("noise_variance_"),
            "log_likelihood": Method("score", "X"),  # loglike_ pairs the new loadings with the old noise
            "transformed": Method("transform", "X_new"),
            "covariance": Method("get_covariance"),
        },
        fitted_by=("fit_transform", "scores"),
        deciding={"svd_method": "randomized"},
        implies=_of_factor_analysis,
        derived={**_MEAN, **_PRECISION, **_DENSITIES, "converged_likelihood": Derived(converged_likelihood)},
        documented={"score": "mean"},
    ),
    "PCA": Estimator(
        "pca",
        _PRINCIPAL_AXES,
        fitted_by=("fit_transform", "scores"),
        deciding={"svd_solver": "auto", "tol": 0, "iterated_power": "auto", "n_oversamples": 10},
        implies=_of_pca,
        derived={**_SPECTRUM, **_PRECISION, **_DENSITIES},
        documented={"score": "mean", "share": "exceeded"},
    ),
    "IncrementalPCA": Estimator(
        "pca", _PRINCIPAL_AXES, implies=_of_incremental_pca, derived={**_SPECTRUM, **_PRECISION}
    ),
    "TruncatedSVD": Estimator(
        "truncated_svd",
        {**_PROJECTIONS, "singular_values": Attribute("singular_values_")},
        fitted_by=("fit_transform", "scores"),
        deciding={"algorithm": "randomized", "tol": 0, "n_iter": 5, "n_oversamples": 10},
        implies=_of_truncated_svd,
    ),
    "FastICA": Estimator(
        "ica",
        {
            "sources": Method("transform", "X"),
            "unmixing": Attribute("components_"),
            "mixing": Attribute("mixing_"),
            "transformed": Method("transform", "X_new"),
            "reconstructed": Method("inverse_transform", "sources"),
        },
        fitted_by=("fit_transform", "sources"),
        derived={**_MEAN, "whitening": Attribute("whitening_")},
    ),
}


def of(model: Any) -> Estimator | None:
    """By the nearest of its classes that is in the table."""
    return next(
        (ESTIMATORS[kind.__name__] for kind in model.__class__.__mro__ if kind.__name__ in ESTIMATORS), None
    )


def usual(function: str) -> Estimator | None:
    return next((estimator for estimator in ESTIMATORS.values() if estimator.function == function), None)


def _known(model: Any) -> Estimator:
    estimator = of(model)
    if estimator is None:
        raise TypeError(f"{model.__class__.__name__} is none of {', '.join(ESTIMATORS)}")
    return estimator


def outputs(model: Any, **values: Any) -> Values:
    """Of a fitted estimator. `values` are what its methods are called on, and outputs that are known."""
    sources = {**_known(model).outputs, **_known(model).derived}
    for name, source in sources.items():
        if name not in values:
            values[name] = source.read(model, values)
    return {name: values[name] for name in sources}


def fit(
    model: Any,
    X: Any,
    X_new: Any = None,
    n_samples: int | None = None,
    sample_weight: Any = None,
    **controls: Any,
) -> Values:
    """Fit a new estimator under these controls, and return its outputs."""
    estimator = _known(model)
    estimator.configure(model, **controls)
    decline_what_it_cannot_fit(model, X)
    method, returned = estimator.fitted_by
    result = getattr(model, method)(X, **({} if sample_weight is None else {"sample_weight": sample_weight}))
    return outputs(model, X=X, X_new=X_new, n_samples=n_samples, **({returned: result} if returned else {}))
