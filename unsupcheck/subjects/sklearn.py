"""scikit-learn. A control that is not given keeps the library's default."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import sklearn
from scipy import sparse
from sklearn import cluster, decomposition, metrics, mixture, preprocessing

from unsupcheck import estimators


def _conventions(estimator: str, **parameters: Any) -> dict[str, Any]:
    known = estimators.ESTIMATORS[estimator]
    return {**known.conventions(parameters), **known.documented}


VERSIONS = {"scikit-learn": sklearn.__version__}
CONVENTIONS: dict[str, dict[str, Any]] = {
    "kmeans": _conventions("KMeans"),
    "gmm": _conventions("GaussianMixture"),
    "pca": _conventions("PCA"),
    "kmeans__minibatch": _conventions("MiniBatchKMeans"),
    "kmeans__partial_fit": _conventions("MiniBatchKMeans"),
    "linkage__metrics": {"methods": ["average"]},
    "factor_analysis": _conventions("FactorAnalysis"),
    # A variant inherits from its function whatever it does not take back.
    "factor_analysis__lapack": {"approximate": None, **_conventions("FactorAnalysis", svd_method="lapack")},
    "pca__randomized": _conventions("PCA", svd_solver="randomized"),
    "pca__incremental": _conventions("IncrementalPCA"),
    "truncated_svd": _conventions("TruncatedSVD"),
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
    model = options.pop("estimator", cluster.KMeans)(k, **options)
    return estimators.fit(
        model,
        X,
        X_new,
        sample_weight=sample_weight,
        init=init,
        max_iter=max_iter,
        tol=tol,
        seed=seed,
        n_init=n_init,
    )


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
    X: np.ndarray, method: str, k: int | None = None, threshold: float | None = None
) -> dict[str, Any]:
    return estimators.fit(cluster.AgglomerativeClustering(k), X, method=method, threshold=threshold)


def linkage__metrics(X: np.ndarray, method: str, k: int, metric: str = "euclidean") -> dict[str, Any]:
    return estimators.fit(cluster.AgglomerativeClustering(k), X, method=method, metric=metric)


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
    model = mixture.GaussianMixture(k, covariance_type=covariance_type)
    return estimators.fit(
        model,
        X,
        X_new,
        n_samples,
        init=init,
        max_iter=max_iter,
        tol=tol,
        ridge=ridge,
        seed=seed,
        n_init=n_init,
    )


def factor_analysis(
    X: np.ndarray,
    k: int,
    max_iter: int | None = None,
    tol: float | None = None,
    seed: int | None = None,
    X_new: np.ndarray | None = None,
    **options: Any,
) -> dict[str, Any]:
    return estimators.fit(
        decomposition.FactorAnalysis(k, **options), X, X_new, max_iter=max_iter, tol=tol, seed=seed
    )


def pca(
    X: np.ndarray,
    k: int,
    X_new: np.ndarray | None = None,
    whiten: bool = False,
    share: float | None = None,
    mle: bool = False,
    **options: Any,
) -> dict[str, Any]:
    model = decomposition.PCA("mle" if mle else share or k, whiten=whiten, **options)
    if k > 4 and estimators.picks_randomized(model, X):
        raise NotImplementedError("the library picked its randomized solver, which pca__randomized covers")
    return estimators.fit(model, X, X_new)


def pca__incremental(
    X: np.ndarray, k: int, chunks: list[int], X_new: np.ndarray | None = None
) -> dict[str, Any]:
    model = decomposition.IncrementalPCA(k)
    for rows in np.split(X, np.cumsum(chunks)[:-1]):
        model.partial_fit(rows)
    return estimators.outputs(model, X=X, X_new=X_new)


def truncated_svd(
    X: Any, k: int, seed: int, X_new: np.ndarray | None = None, **options: Any
) -> dict[str, Any]:
    return estimators.fit(decomposition.TruncatedSVD(k, **options), X, X_new, seed=seed)


def truncated_svd__sparse(X: np.ndarray, k: int, seed: int) -> dict[str, Any]:
    return truncated_svd(sparse.csr_matrix(X), k, seed, algorithm="arpack")


def standardized_pca(X: np.ndarray, k: int, X_new: np.ndarray | None = None) -> dict[str, Any]:
    scaler = preprocessing.StandardScaler().fit(X)
    fit = pca(scaler.transform(X), k, None if X_new is None else scaler.transform(X_new))
    kept = {name: fit[name] for name in (*estimators.ESTIMATORS["PCA"].outputs, "singular_values")}
    return {**kept, "reconstructed": scaler.inverse_transform(fit["reconstructed"])}


def ica(
    X: np.ndarray, k: int, seed: int | None = None, X_new: np.ndarray | None = None, **options: Any
) -> dict[str, Any]:
    return estimators.fit(decomposition.FastICA(k, **options), X, X_new, seed=seed)


kmeans__elkan = partial(kmeans, algorithm="elkan")
# Its cap and tolerance are about batches, not Lloyd's steps, so they are not offered as controls.
kmeans__minibatch = partial(kmeans, estimator=cluster.MiniBatchKMeans, max_iter=None, tol=None)
factor_analysis__lapack = partial(factor_analysis, svd_method="lapack")
pca__full = partial(pca, svd_solver="full", whiten=False)
pca__arpack = partial(pca, svd_solver="arpack", whiten=False, share=None, mle=False)
pca__randomized = partial(pca, svd_solver="randomized", whiten=False, share=None, mle=False)
ica__deflation = partial(ica, algorithm="deflation")

if estimators.release() >= (1, 2):
    ica__eigh = partial(ica, whiten_solver="eigh")
if estimators.release() >= (1, 3):  # from here on the seeding heeds the weights
    CONVENTIONS["kmeans"]["seeding"] = "k-means++"
    for variant in ("kmeans__minibatch", "kmeans__partial_fit"):  # they seed from a sample of the rows
        CONVENTIONS[variant]["seeding"] = None

    def kmeans_plus_plus(
        X: np.ndarray, k: int, seed: int | None = None, sample_weight: np.ndarray | None = None
    ) -> Any:
        return cluster.kmeans_plusplus(X, k, random_state=seed, sample_weight=sample_weight)[0]


if estimators.release() >= (1, 5):
    pca__covariance_eigh = partial(pca, svd_solver="covariance_eigh", whiten=False)
