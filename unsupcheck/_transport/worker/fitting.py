"""Fitting a scikit-learn-style estimator, and reading the contract's outputs from whatever it has."""

from __future__ import annotations

from typing import Any

import numpy as np


def mixture_start(init: dict[str, np.ndarray], covariance_type: str) -> dict[str, np.ndarray]:
    inverses = np.linalg.inv(init["covariances"])
    full = (inverses + inverses.transpose(0, 2, 1)) / 2
    diagonal = full.diagonal(axis1=1, axis2=2).copy()
    precisions = {"full": full, "tied": full[0], "diag": diagonal, "spherical": diagonal[:, 0]}
    return {
        "weights_init": init["weights"],
        "means_init": init["means"],
        "precisions_init": precisions[covariance_type],
    }


def _kmeans(model: Any, X: np.ndarray, controls: dict[str, Any]) -> dict[str, Any]:
    model.fit(X, **{name: value for name, value in controls.items() if name == "sample_weight"})
    outputs = _read(model, labels="labels_", centers="cluster_centers_", inertia="inertia_", n_iter="n_iter_")
    if outputs["labels"] is None:
        outputs["labels"] = _apply(model, "predict", X)
    return {**outputs, "predicted": _apply(model, "predict", controls.get("X_new"))}


def _linkage(model: Any, X: np.ndarray, controls: dict[str, Any]) -> dict[str, Any]:
    for option in ("compute_full_tree", "compute_distances"):
        if hasattr(model, option):
            setattr(model, option, True)
    model.fit(X)
    outputs = _read(model, labels="labels_")
    if hasattr(model, "children_") and hasattr(model, "distances_"):
        sizes = [1] * len(X)
        for left, right in model.children_:
            sizes.append(sizes[left] + sizes[right])
        outputs["merges"] = np.column_stack([model.children_, model.distances_, sizes[len(X) :]])
    return outputs


def _gmm(model: Any, X: np.ndarray, controls: dict[str, Any]) -> dict[str, Any]:
    model.fit(X)
    outputs = _read(model, weights="weights_", means="means_", n_iter="n_iter_", converged="converged_")
    if hasattr(model, "covariances_"):
        kind = controls.get("covariance_type", "full")
        outputs["covariances"] = _matrices(np.asarray(model.covariances_), kind, controls["k"], X.shape[1])
    return {
        **outputs,
        "log_likelihood": model.lower_bound_ if hasattr(model, "lower_bound_") else _apply(model, "score", X),
        "responsibilities": _apply(model, "predict_proba", X),
        "labels": _apply(model, "predict", X),
        "predicted": _apply(model, "predict", controls.get("X_new")),
    }


def _factor_analysis(model: Any, X: np.ndarray, controls: dict[str, Any]) -> dict[str, Any]:
    scores = _fit_transform(model, X)
    outputs = _read(model, loadings="components_", noise="noise_variance_")
    if outputs["loadings"] is not None:
        outputs["loadings"] = np.transpose(outputs["loadings"])
    return {**outputs, "scores": scores, "log_likelihood": _apply(model, "score", X)}


def _pca(model: Any, X: np.ndarray, controls: dict[str, Any]) -> dict[str, Any]:
    estimator = _last_step(model)
    solver = getattr(estimator, "svd_solver", None)
    if solver == "arpack" and controls["k"] == min(X.shape):
        raise NotImplementedError("ARPACK needs k below min(m, d)")
    scores = _fit_transform(model, X)
    if solver == "auto" and getattr(estimator, "_fit_svd_solver", None) == "randomized":
        raise NotImplementedError("the library picked its randomized solver, which is approximate")
    outputs = _read(
        model, components="components_", variances="explained_variance_", ratios="explained_variance_ratio_"
    )
    return {**outputs, "scores": scores, "transformed": _apply(model, "transform", controls.get("X_new"))}


def _ica(model: Any, X: np.ndarray, controls: dict[str, Any]) -> dict[str, Any]:
    return {"sources": _fit_transform(model, X), **_read(model, unmixing="components_", mixing="mixing_")}


FITS = {
    "kmeans": _kmeans,
    "linkage": _linkage,
    "gmm": _gmm,
    "factor_analysis": _factor_analysis,
    "pca": _pca,
    "standardized_pca": _pca,
    "ica": _ica,
}


def _matrices(covariances: np.ndarray, covariance_type: str, k: int, d: int) -> Any:
    if covariances.ndim == 3 or covariance_type == "full":
        return covariances
    if covariance_type == "tied":
        return np.array([covariances] * k)
    return covariances.reshape(k, -1, 1) * np.eye(d, dtype=covariances.dtype)


def _fit_transform(model: Any, X: np.ndarray) -> Any:
    if hasattr(model, "fit_transform"):
        return model.fit_transform(X)
    model.fit(X)
    return _apply(model, "transform", X)


def _apply(model: Any, method: str, X: np.ndarray | None) -> Any:
    return getattr(model, method)(X) if X is not None and hasattr(model, method) else None


def _read(model: Any, **attributes: str) -> dict[str, Any]:
    return {output: getattr(_last_step(model), name, None) for output, name in attributes.items()}


def _last_step(model: Any) -> Any:
    return model.steps[-1][1] if hasattr(model, "named_steps") else model
