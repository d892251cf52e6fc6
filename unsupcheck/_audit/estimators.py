"""Fitted estimators, as the outputs of a function."""

from typing import Any

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._distances import METRICS
from unsupcheck.oracle._inputs import Array, InvalidInput
from unsupcheck.properties.auditing import Fitted, Reader, by_blocks, some_rows
from unsupcheck.properties.evidence import LIMIT, Undecided
from unsupcheck.properties.fit import MODEST_GAIN, MOST_CELLS, is_sparse

_METRICS = {"l2": "euclidean", "l1": "cityblock", "manhattan": "cityblock"}


def _dtype(model: Any) -> Any:
    """`predict` takes no other than that of the centers."""
    return np.float32 if "float32" in str(model.cluster_centers_.dtype) else np.float64


def _kmeans(model: Any, X: Any, conventions: Values, spared: dict[str, str]) -> Fitted:
    rows = some_rows(X).astype(_dtype(model))
    outputs = {"centers": model.cluster_centers_, "predicted": model.predict(rows)}
    if hasattr(model, "labels_"):
        outputs |= {"labels": model.labels_, "inertia": getattr(model, "inertia_", None)}
    if hasattr(model, "transform"):
        outputs["distances"] = model.transform(rows)
    final = {"assignments_at": "final", "objective_at": "final", "objective": "sum", "label_base": 0}
    return Fitted(outputs, {"X_new": rows}, final | conventions, spared)


def _lloyd(model: Any, X: Any) -> Fitted:
    """scikit-learn stops once the centers' squared move is under tol times the mean variance."""
    capped = getattr(model, "n_iter_", 0) >= getattr(model, "max_iter", np.inf)
    loose = getattr(model, "tol", 0) > 0.02**2 * X.shape[1]
    reason = "it stopped at max_iter" if capped else "its tol lets it stop far from a fixed point"
    return _kmeans(model, X, {}, {"fixed-point": reason} if capped or loose else {})


def _mini_batch(model: Any, X: Any) -> Fitted:
    fitted = _kmeans(model, X, {"approximate": True}, {})
    if hasattr(model, "n_iter_") and model.compute_labels:
        return fitted
    # After partial_fit, or without compute_labels, what it keeps is of the last batch.
    labels = by_blocks(lambda rows: model.predict(rows.astype(_dtype(model))), X)
    caveat = "keeps no labels of all the rows, so only its methods and the range of its centers are checked"
    return fitted._replace(outputs=fitted.outputs | {"labels": labels, "inertia": None}, caveat=caveat)


def _linkage(model: Any, X: Any) -> Fitted:
    metric = _METRICS.get(model.metric, model.metric) if isinstance(model.metric, str) else None
    if model.connectivity is not None:
        raise Undecided("with a connectivity it is another algorithm")
    if metric not in METRICS:
        raise Undecided(f"its metric is none of {', '.join(METRICS)}")
    arguments = {"method": model.linkage, "metric": None if metric == "euclidean" else metric}
    arguments["threshold"] = model.distance_threshold
    children, sizes = model.children_, [1] * len(model.labels_)
    for left, right in children:
        sizes.append(sizes[left] + sizes[right])
    heights = getattr(model, "distances_", np.zeros(len(children)))
    outputs = {
        "merges": np.column_stack([children, heights, sizes[len(children) + 1 :]]),
        "labels": model.labels_,
    }
    spared = {} if hasattr(model, "distances_") else {"heights": "it keeps none without compute_distances"}
    if model.distance_threshold is not None:
        spared["cut"] = spared["cluster-count"] = "it cuts at a height"
    return Fitted(outputs, arguments, {"ward_height": "distance"} if model.linkage == "ward" else {}, spared)


def _of_the_columns(model: Any, X: Any) -> Fitted:
    raise Undecided("it clusters the columns")


def _gmm(model: Any, X: Any) -> Fitted:
    """Its methods work from the precisions, so they are a second account of the covariances."""
    (k, d), kind, S = model.means_.shape, model.covariance_type, model.covariances_
    full = S.reshape(k, -1, 1) * np.eye(d, dtype=S.dtype) if kind in ("diag", "spherical") else S
    outputs = {
        "weights": model.weights_,
        "means": model.means_,
        "covariances": np.broadcast_to(full, (k, d, d)),
        "labels": by_blocks(model.predict, X),
        "log_densities": by_blocks(model.score_samples, X),
        "converged": model.converged_,
    }
    if len(X) * max(k, d) <= MOST_CELLS:
        outputs |= {"responsibilities": model.predict_proba(X), "bic": model.bic(X), "aic": model.aic(X)}
    # The bound is from before the last step, which says something only if that step was small.
    settled = bool(model.converged_ and model.tol <= MODEST_GAIN)
    outputs["log_likelihood"] = model.lower_bound_ if settled else outputs["log_densities"].mean(dtype=float)
    timing = {"assignments_at": "final", "objective_at": "previous" if settled else "final"}
    arguments = {"covariance_type": kind, "ridge": float(model.reg_covar)}
    return Fitted(outputs, arguments, timing | {"objective": "mean", "label_base": 0})


def _factor_analysis(model: Any, X: Any) -> Fitted:
    """Its own trace ends at the likelihood only if it converged, on a whole SVD, with no factor cut to 0."""
    loadings = model.components_.T
    whole = model.svd_method == "lapack" or loadings.shape[1] + 10 >= min(X.shape)
    traced = whole and model.n_iter_ < model.max_iter and loadings.any(axis=0).all() and not model.rotation
    outputs = {"loadings": loadings, "noise": model.noise_variance_, "scores": model.transform(X)}
    outputs["log_likelihood"] = model.loglike_[-1] / len(X) if traced else model.score(X)
    final = {"assignments_at": "final", "objective_at": "final", "objective": "mean"}
    at_rest = whole and model.n_iter_ < model.max_iter and model.tol <= MODEST_GAIN * len(X)
    spared = (
        {} if at_rest else {"converged": "its cap, its tolerance or its randomized SVD may stop it short"}
    )
    return Fitted(outputs, {}, final | {"algorithm": "other", "ddof": 0}, spared)


def projections(model: Any, X: Any) -> tuple[Values, Values]:
    """The outputs that its methods give, and the new rows that some are for."""
    rows = some_rows(X)
    outputs = {"transformed": model.transform(rows)}
    if len(X) * len(model.components_) <= MOST_CELLS:
        outputs["scores"] = by_blocks(model.transform, X)
        if not is_sparse(X) and X.size <= MOST_CELLS and hasattr(model, "inverse_transform"):
            outputs["reconstructed"] = model.inverse_transform(outputs["scores"])
    return outputs, {"X_new": rows}


def of_a_range_finder(model: Any, X: Any, power_steps: int | str) -> Values:
    """What to expect of a randomized solver. With a vector for each column or row it is exact."""
    if len(model.components_) + getattr(model, "n_oversamples", 10) >= min(X.shape):
        return {}
    return (
        {"solver": "randomized"}
        if isinstance(power_steps, str) or power_steps >= 2
        else {"approximate": True}
    )


def _read(model: Any, X: Any, conventions: Values) -> Fitted:
    if (seen := getattr(model, "n_samples_", len(X))) != len(X):
        raise InvalidInput(f"it was fitted on {seen:,} rows, and the data has {len(X):,}")
    variances, whiten = model.explained_variance_, bool(getattr(model, "whiten", False))
    outputs = {
        "components": model.components_,
        "variances": variances,
        "ratios": model.explained_variance_ratio_,
    }
    conventions = conventions | {"ddof": 1}
    if whiten and variances.min() <= 10 * LIMIT * np.finfo(variances.dtype).eps * variances.max():
        reason = "a component without variance cannot be whitened"
        spared = dict.fromkeys(("scores", "new-rows", "reconstruction"), reason)
        return Fitted(outputs, {}, conventions, spared, arbitrary=True)
    projected, arguments = projections(model, X)
    if whiten:
        arguments, conventions = arguments | {"whiten": True}, conventions | {"whiten_ddof": 1}
    return Fitted(outputs | projected, arguments, conventions)


def _blur(model: Any, X: Any) -> Array:
    """A randomized `fit_transform` gives the scores less their part outside the sketch."""
    seen, kept = by_blocks(model.transform, X).var(axis=0, ddof=1, dtype=float), model.explained_variance_
    return np.sqrt(np.maximum(seen - (1 if model.whiten else kept), 0))


def _pca(model: Any, X: Any) -> Fitted:
    solver = getattr(model, "_fit_svd_solver", getattr(model, "svd_solver", "full"))
    if solver == "randomized" and (conventions := of_a_range_finder(model, X, model.iterated_power)):
        return _read(model, X, conventions)._replace(blur=_blur(model, X))
    fitted = _read(model, X, {"approximate": True} if solver == "arpack" and model.tol else {})
    return fitted._replace(outputs=fitted.outputs | {"noise": getattr(model, "noise_variance_", None)})


def _incremental(model: Any, X: Any) -> Fitted:
    if model.n_samples_seen_ != len(X):
        raise InvalidInput(
            f"it was fitted on {int(model.n_samples_seen_):,} rows, and the data has {len(X):,}"
        )
    return _read(model, X, {"solver": "incremental"} if len(model.components_) < X.shape[1] else {})


def _truncated_svd(model: Any, X: Any) -> Fitted:
    outputs, arguments = projections(model, X)
    outputs |= {"components": model.components_, "singular_values": model.singular_values_}
    if getattr(model, "algorithm", "") == "randomized":
        return Fitted(outputs, arguments, of_a_range_finder(model, X, model.n_iter))
    return Fitted(outputs, arguments, {"approximate": True} if getattr(model, "tol", 0) else {})


def _ica(model: Any, X: Any) -> Fitted:
    outputs = {"sources": model.transform(X), "unmixing": model.components_, "mixing": model.mixing_}
    if not model.whiten:  # it takes the rows to be white already, and does not center them
        return Fitted(outputs, {}, {"centered": False, "white": False})
    unit = {"source_variance": "unit", "ddof": 0} if model.whiten == "unit-variance" else {}
    return Fitted(outputs, {}, {"white": True} | unit)


READERS: dict[str, dict[str, Reader]] = {
    "kmeans": {
        "KMeans": _lloyd,
        "MiniBatchKMeans": _mini_batch,
        "BisectingKMeans": lambda model, X: _kmeans(model, X, {"algorithm": "bisecting"}, {}),
    },
    "linkage": {"AgglomerativeClustering": _linkage, "FeatureAgglomeration": _of_the_columns},
    "gmm": {"GaussianMixture": _gmm},
    "factor_analysis": {"FactorAnalysis": _factor_analysis},
    "pca": {"PCA": _pca, "IncrementalPCA": _incremental},
    "truncated_svd": {"TruncatedSVD": _truncated_svd},
    "ica": {"FastICA": _ica},
}
