"""scikit-learn. A control that is not given keeps the library's default."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import sklearn
from scipy import sparse
from sklearn import cluster, decomposition, metrics, mixture, preprocessing

VERSIONS = {"scikit-learn": sklearn.__version__}
CONVENTIONS: dict[str, dict[str, Any]] = {
    "kmeans__minibatch": {"approximate": True},
    "factor_analysis": {"approximate": True},  # its default solver is randomized
    "factor_analysis__lapack": {"approximate": None, "algorithm": "other"},
    "pca__randomized": {"approximate": True},
    "kmeans__partial_fit": {"approximate": True},
    "linkage__metrics": {"methods": ["average"]},
    "pca__incremental": {"approximate": True},
    "truncated_svd": {"approximate": True},  # its default solver is randomized
}


def kmeans(
    X: Any,
    k: int,
    init: np.ndarray | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    seed: int | None = None,
    n_init: int | None = None,
    sample_weight: np.ndarray | None = None,
    X_new: np.ndarray | None = None,
    **options: Any,
) -> dict[str, Any]:
    n_init = n_init if init is None else 1
    estimator = options.pop("estimator", cluster.KMeans)
    model = _build(
        estimator, k, init=init, max_iter=max_iter, tol=tol, random_state=seed, n_init=n_init, **options
    ).fit(X, sample_weight=sample_weight)
    return {
        "labels": model.labels_,
        "centers": model.cluster_centers_,
        "inertia": model.inertia_,
        "n_iter": model.n_iter_ if estimator is cluster.KMeans else None,
        "predicted": None if X_new is None else model.predict(X_new),
        "distances": None if X_new is None else model.transform(X_new),
    }


def kmeans__partial_fit(
    X: np.ndarray,
    k: int,
    chunks: list[int],
    seed: int,
    init: Any = "k-means++",
    sample_weight: np.ndarray | None = None,
) -> dict[str, Any]:
    # Moving a center that has seen few rows is documented, but is no running mean.
    model = cluster.MiniBatchKMeans(k, init=init, n_init=1, random_state=seed, reassignment_ratio=0)
    for rows in np.split(np.arange(len(X)), np.cumsum(chunks)[:-1]):
        model.partial_fit(X[rows], sample_weight=None if sample_weight is None else sample_weight[rows])
    return {"centers": model.cluster_centers_, "labels": model.predict(X)}


def kmeans__sparse(
    X: np.ndarray, k: int, max_iter: int, seed: int, init: np.ndarray | None = None
) -> dict[str, Any]:
    return kmeans(sparse.csr_matrix(X), k, init, max_iter, seed=seed)


def silhouette(X: np.ndarray, labels: np.ndarray, metric: str = "euclidean") -> Any:
    return metrics.silhouette_samples(X, labels, metric=metric)


def calinski_harabasz(X: np.ndarray, labels: np.ndarray) -> Any:
    return metrics.calinski_harabasz_score(X, labels)


def davies_bouldin(X: np.ndarray, labels: np.ndarray) -> Any:
    return metrics.davies_bouldin_score(X, labels)


def linkage(
    X: np.ndarray, method: str, k: int | None = None, threshold: float | None = None, **options: Any
) -> dict[str, Any]:
    options.update({} if threshold is None else {"distance_threshold": threshold})
    model = cluster.AgglomerativeClustering(k, linkage=method, compute_full_tree=True, **options)
    model.compute_distances = True
    model.fit(X)
    if not hasattr(model, "distances_"):  # before 0.24
        return {"labels": model.labels_}
    sizes = [1] * len(X)
    for left, right in model.children_:
        sizes.append(sizes[left] + sizes[right])
    return {
        "merges": np.column_stack([model.children_, model.distances_, sizes[len(X) :]]),
        "labels": model.labels_,
    }


def linkage__metrics(X: np.ndarray, method: str, k: int, metric: str = "euclidean") -> dict[str, Any]:
    return linkage(X, method, k, None, **{"metric" if _RELEASE >= (1, 2) else "affinity": metric})


def gmm(
    X: np.ndarray,
    k: int,
    init: dict[str, np.ndarray] | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    ridge: float | None = None,
    seed: int | None = None,
    n_init: int | None = None,
    covariance_type: str = "full",
    X_new: np.ndarray | None = None,
    n_samples: int | None = None,
) -> dict[str, Any]:
    model = _build(
        mixture.GaussianMixture,
        k,
        covariance_type=covariance_type,
        max_iter=max_iter,
        tol=tol,
        reg_covar=ridge,
        random_state=seed,
        **({"n_init": n_init} if init is None else _mixture_start(init, covariance_type)),
    )
    labels = model.fit_predict(X)
    covariances, d = model.covariances_, X.shape[1]
    if covariance_type == "tied":
        covariances = [covariances] * k
    elif covariance_type != "full":
        covariances = covariances.reshape(k, -1, 1) * np.eye(d, dtype=covariances.dtype)
    return {
        "weights": model.weights_,
        "means": model.means_,
        "covariances": covariances,
        "log_likelihood": model.lower_bound_,
        "responsibilities": model.predict_proba(X),
        "labels": labels,
        "n_iter": model.n_iter_,
        "converged": model.converged_,
        "predicted": None if X_new is None else model.predict(X_new),
        "log_densities": model.score_samples(X),
        "bic": model.bic(X),
        "aic": model.aic(X),
        "samples": None if n_samples is None else model.sample(n_samples)[0],
    }


def factor_analysis(
    X: np.ndarray,
    k: int,
    max_iter: int | None = None,
    tol: float | None = None,
    seed: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    model = _build(decomposition.FactorAnalysis, k, max_iter=max_iter, tol=tol, random_state=seed, **options)
    return {
        "scores": model.fit_transform(X),
        "loadings": model.components_.T,
        "noise": model.noise_variance_,
        "log_likelihood": model.score(X),  # loglike_ pairs the new loadings with the old noise
    }


def pca(
    X: np.ndarray, k: int, X_new: np.ndarray | None = None, whiten: bool = False, **options: Any
) -> dict[str, Any]:
    model = decomposition.PCA(k, whiten=whiten, **options)
    if model.svd_solver == "arpack" and k == min(X.shape):
        raise NotImplementedError("ARPACK needs k below min(m, d)")
    scores = model.fit_transform(X)
    if model.svd_solver == "auto" and model._fit_svd_solver == "randomized" and k > 4:
        raise NotImplementedError("the library picked its randomized solver, which pca__randomized covers")
    return _of_a_pca(model, scores, X_new)


def pca__incremental(
    X: np.ndarray, k: int, chunks: list[int], X_new: np.ndarray | None = None
) -> dict[str, Any]:
    model = decomposition.IncrementalPCA(k)
    for rows in np.split(X, np.cumsum(chunks)[:-1]):
        model.partial_fit(rows)
    return _of_a_pca(model, model.transform(X), X_new)


def _of_a_pca(model: Any, scores: np.ndarray, X_new: np.ndarray | None) -> dict[str, Any]:
    return {
        "components": model.components_,
        "variances": model.explained_variance_,
        "ratios": model.explained_variance_ratio_,
        "scores": scores,
        "transformed": None if X_new is None else model.transform(X_new),
        "reconstructed": model.inverse_transform(scores),
        "noise": model.noise_variance_,
        "covariance": model.get_covariance(),
    }


def truncated_svd(
    X: Any, k: int, seed: int, X_new: np.ndarray | None = None, **options: Any
) -> dict[str, Any]:
    if X.shape[1] == 1 or (options and k == min(X.shape)):
        raise NotImplementedError("it needs two columns, and ARPACK needs k below min(m, d)")
    model = decomposition.TruncatedSVD(k, random_state=seed, **options)
    scores = model.fit_transform(X)
    return {
        "components": model.components_,
        "singular_values": model.singular_values_,
        "scores": scores,
        "transformed": None if X_new is None else model.transform(X_new),
        "reconstructed": model.inverse_transform(scores),
    }


def truncated_svd__sparse(X: np.ndarray, k: int, seed: int) -> dict[str, Any]:
    return truncated_svd(sparse.csr_matrix(X), k, seed, algorithm="arpack")


def standardized_pca(X: np.ndarray, k: int, X_new: np.ndarray | None = None) -> dict[str, Any]:
    scaler = preprocessing.StandardScaler().fit(X)
    fit = pca(scaler.transform(X), k, None if X_new is None else scaler.transform(X_new))
    return {**fit, "reconstructed": scaler.inverse_transform(fit["reconstructed"])}


def ica(X: np.ndarray, k: int, seed: int | None = None, **options: Any) -> dict[str, Any]:
    model = decomposition.FastICA(k, random_state=seed, **options)
    return {"sources": model.fit_transform(X), "unmixing": model.components_, "mixing": model.mixing_}


kmeans__elkan = partial(kmeans, algorithm="elkan")
# Its cap and tolerance are about batches, not Lloyd's steps, so they are not offered as controls.
kmeans__minibatch = partial(kmeans, estimator=cluster.MiniBatchKMeans, max_iter=None, tol=None)
factor_analysis__lapack = partial(factor_analysis, svd_method="lapack")
pca__full = partial(pca, svd_solver="full", whiten=False)
pca__arpack = partial(pca, svd_solver="arpack", whiten=False)
pca__randomized = partial(pca, svd_solver="randomized", whiten=False)
ica__deflation = partial(ica, algorithm="deflation")

_RELEASE = tuple(int(part) for part in sklearn.__version__.split(".")[:2])
if _RELEASE >= (1, 2):
    ica__eigh = partial(ica, whiten_solver="eigh")
if _RELEASE >= (1, 3):  # from here on the seeding heeds the weights
    CONVENTIONS["kmeans"] = {"seeding": "k-means++"}
    for variant in ("kmeans__minibatch", "kmeans__partial_fit"):  # they seed from a sample of the rows
        CONVENTIONS[variant]["seeding"] = None

    def kmeans_plus_plus(
        X: np.ndarray, k: int, seed: int | None = None, sample_weight: np.ndarray | None = None
    ) -> Any:
        return cluster.kmeans_plusplus(X, k, random_state=seed, sample_weight=sample_weight)[0]


if _RELEASE >= (1, 5):
    pca__covariance_eigh = partial(pca, svd_solver="covariance_eigh", whiten=False)


def _build(estimator: Any, k: int, **parameters: Any) -> Any:
    return estimator(k, **{name: value for name, value in parameters.items() if value is not None})


def _mixture_start(init: dict[str, np.ndarray], covariance_type: str) -> dict[str, Any]:
    inverses = np.linalg.inv(init["covariances"])
    full = (inverses + inverses.transpose(0, 2, 1)) / 2
    diagonal = full.diagonal(axis1=1, axis2=2).copy()
    precisions = {"full": full, "tied": full[0], "diag": diagonal, "spherical": diagonal[:, 0]}
    return {
        "weights_init": init["weights"],
        "means_init": init["means"],
        "precisions_init": precisions[covariance_type],
        "init_params": "random",  # old releases would run k-means, only to discard the result
    }
