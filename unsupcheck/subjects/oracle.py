"""The reference implementations as a subject: all of the contract but its chunks."""

from typing import Any

import numpy as np

from unsupcheck import __version__, oracle
from unsupcheck.oracle._inputs import Array, Labels

CONVENTIONS: dict[str, dict[str, Any]] = {
    "kmeans": {"seeding": "k-means++"},
    "linkage__further": {"methods": oracle.linkage.FURTHER_METHODS},
    "linkage__metrics": {"methods": ["average"]},
}
VERSIONS = {"unsupcheck": __version__}
Outputs = dict[str, Any]


def _densities(X_new: Array | None, mixture: oracle.gmm.Mixture) -> Outputs:
    if X_new is None:
        return {}
    log_densities = oracle.gmm.log_densities(X_new, mixture)
    return {"new_log_densities": log_densities, "score": log_densities.mean()}


def _gaussian(X: Array, X_new: Array | None, covariance: Array) -> Outputs:
    outputs = {"mean": X.mean(axis=0, dtype=float), "covariance": covariance}
    try:
        (A,) = oracle.gmm.whiteners(covariance[None])
    except np.linalg.LinAlgError:
        return outputs
    centered = oracle.gmm.Mixture(np.ones(1), np.zeros((1, len(A))), covariance[None])
    rows = None if X_new is None else oracle.pca.center(X, X_new)
    return outputs | {"precision": A.T @ A} | _densities(rows, centered)


def kmeans(
    X: Array,
    k: int,
    init: Array | None = None,
    max_iter: int = 300,
    seed: int | None = None,
    n_init: int = 1,
    sample_weight: Array | None = None,
    X_new: Array | None = None,
) -> Outputs:
    if init is None:
        fit = oracle.kmeans.fit(X, k, n_init=n_init, max_iter=max_iter, seed=seed, weights=sample_weight)
    else:
        fit = oracle.kmeans.lloyd(X, init, max_iter=max_iter, weights=sample_weight)
    squares = None if X_new is None else oracle.kmeans.squared_distances(X_new, fit.centers)
    return {
        "labels": fit.labels,
        "centers": fit.centers,
        "inertia": fit.distortion,
        "n_iter": len(fit.trace) - 1,
        "predicted": None if X_new is None else oracle.kmeans.assign(X_new, fit.centers),
        "distances": None if squares is None else squares**0.5,
        "score": None if squares is None else -squares.min(axis=1).sum(),
    }


def kmeans_plus_plus(X: Array, k: int, seed: int | None = None, sample_weight: Array | None = None) -> Array:
    return oracle.kmeans.plus_plus(X, k, seed=seed, weights=sample_weight)


def silhouette(X: Array, labels: Labels, metric: str = "euclidean") -> Array:
    return oracle.silhouette.silhouettes(X, labels, metric).s


def calinski_harabasz(X: Array, labels: Labels) -> float:
    return oracle.calinski_harabasz.score(X, labels)


def davies_bouldin(X: Array, labels: Labels) -> float:
    return oracle.davies_bouldin.score(X, labels)


def linkage(X: Array, method: str, k: int = 1, threshold: float | None = None) -> Outputs:
    merges = oracle.linkage.agglomerate(X, method)
    labels = oracle.linkage.cut(merges, k) if threshold is None else oracle.linkage.cut_at(merges, threshold)
    return {"merges": merges, "labels": labels}


def linkage__further(X: Array, method: str, k: int) -> Outputs:
    return linkage(X, method, k)


def linkage__metrics(X: Array, method: str, metric: str = "euclidean") -> Outputs:
    return {"merges": oracle.linkage.agglomerate(X, method, metric)}


def gmm(
    X: Array,
    k: int,
    init: dict[str, Array] | None = None,
    max_iter: int = 300,
    tol: float = 1e-4,
    ridge: float = 1e-6,
    seed: int | None = None,
    n_init: int = 1,
    covariance_type: str = "full",
    X_new: Array | None = None,
    n_samples: int | None = None,
) -> Outputs:
    options: Outputs = {"covariance_type": covariance_type, "ridge": ridge, "max_iter": max_iter, "tol": tol}
    if init is None:
        fit = oracle.gmm.fit(X, k, n_init=n_init, seed=seed, **options)
    else:
        fit = oracle.gmm.em(X, oracle.gmm.Mixture(**init), **options)
    responsibilities, A = oracle.gmm.e_step(X, fit.mixture), oracle.gmm.whiteners(fit.mixture.covariances)
    return fit.mixture._asdict() | {
        "log_likelihood": fit.trace[-1],
        "responsibilities": responsibilities,
        "labels": responsibilities.argmax(axis=1),
        "n_iter": len(fit.trace) - 1,
        "converged": fit.converged,
        "predicted": None if X_new is None else oracle.gmm.e_step(X_new, fit.mixture).argmax(axis=1),
        "log_densities": oracle.gmm.log_densities(X, fit.mixture),
        **oracle.gmm.criteria(
            fit.trace[-1], oracle.gmm.free_parameters(k, X.shape[1], covariance_type), len(X)
        ),
        "samples": None if n_samples is None else oracle.gmm.sample(fit.mixture, n_samples, seed),
        "precisions": A.mT @ A,
        "precision_factors": A.mT,
        **_densities(X_new, fit.mixture),
    }


def factor_analysis(
    X: Array,
    k: int,
    init: dict[str, Array] | None = None,
    max_iter: int = 300,
    tol: float = 1e-5,
    seed: int | None = None,
    X_new: Array | None = None,
) -> Outputs:
    model = oracle.factor_analysis
    if init is None:
        fit = model.fit(X, k, max_iter=max_iter, tol=tol, seed=seed)
    else:
        fit = model.em(X, model.Factors(**init), max_iter=max_iter, tol=tol)
    scores = model.e_step(X, fit.factors).means
    derived = _gaussian(X, X_new, model.implied_covariance(fit.factors))
    if X_new is not None and "precision" in derived:
        derived["transformed"] = oracle.pca.center(X, X_new) @ np.linalg.solve(
            derived["covariance"], fit.factors.loadings
        )
    if len(fit.trace) <= max_iter:
        derived["converged_likelihood"] = fit.trace[-1]
    return fit.factors._asdict() | {"log_likelihood": fit.trace[-1], "scores": scores} | derived


def pca(
    X: Array, k: int, X_new: Array, whiten: bool = False, share: float | None = None, mle: bool = False
) -> Outputs:
    variances = oracle.pca.principal_axes(oracle.pca.covariance(oracle.pca.center(X)))[0]
    if share:
        k = 1 + int((variances.cumsum() < share * variances.sum()).sum())
    fit = oracle.pca.fit(X, oracle.pca.likeliest_k(variances, len(X)) if mle else k)
    projected = {
        "scores": fit.scores,
        "transformed": oracle.pca.project(oracle.pca.center(X, X_new), fit.components),
    }
    noise = oracle.pca.noise(variances, len(fit.components))
    return fit._asdict() | {
        **{
            name: oracle.pca.whiten(rows, fit.variances) if whiten else rows
            for name, rows in projected.items()
        },
        "reconstructed": X - oracle.pca.center(X) + fit.scores @ fit.components,
        "noise": noise,
        "singular_values": np.sqrt(len(X) * fit.variances),
        **_gaussian(X, X_new, oracle.pca.model_covariance(fit.components, fit.variances, noise)),
    }


def truncated_svd(X: Array, k: int, X_new: Array, seed: int | None = None) -> Outputs:
    fit = oracle.truncated_svd.fit(X, k)
    return fit._asdict() | {"transformed": X_new @ fit.components.T}


def standardized_pca(X: Array, k: int, X_new: Array) -> Outputs:
    fit = oracle.pca.fit(X, k, standardized=True)
    transformed = oracle.pca.project(oracle.pca.standardize(X, X_new), fit.components)
    spectrum = oracle.pca.principal_axes(oracle.pca.covariance(oracle.pca.standardize(X)))[0]
    noise = oracle.pca.noise(spectrum, k)
    model = {"noise": noise, "covariance": oracle.pca.model_covariance(fit.components, fit.variances, noise)}
    rows = X - oracle.pca.center(X) + fit.scores @ fit.components * oracle.pca.center(X).std(axis=0)
    model["singular_values"] = np.sqrt(len(X) * fit.variances)
    return fit._asdict() | model | {"transformed": transformed, "reconstructed": rows}


def ica(X: Array, k: int, seed: int, X_new: Array) -> Outputs:
    fit, mean = oracle.ica.fastica(X, k, seed=seed), X.mean(axis=0, dtype=float)
    return fit._asdict() | {
        "transformed": oracle.pca.center(X, X_new) @ fit.unmixing.T,
        "reconstructed": fit.sources @ fit.mixing.T + mean,
        "mean": mean,
        "whitening": oracle.ica.whitener(X, k),
    }


def ica__logistic(X: Array, k: int, seed: int) -> Outputs:
    return oracle.ica.maximum_likelihood(X, k, max_iter=500, seed=seed)._asdict()


def kmeans_assign(X: Array, centers: Array) -> Labels:
    return oracle.kmeans.assign(X, centers)


def kmeans_update(X: Array, labels: Labels, k: int) -> Array:
    return oracle.kmeans.update(X, labels, X[[0] * k])


def gmm_e_step(X: Array, weights: Array, means: Array, covariances: Array) -> Array:
    return oracle.gmm.e_step(X, oracle.gmm.Mixture(weights, means, covariances))


def gmm_m_step(X: Array, responsibilities: Array) -> Outputs:
    return oracle.gmm.m_step(X, responsibilities)._asdict()


def gmm_log_likelihood(X: Array, weights: Array, means: Array, covariances: Array) -> float:
    return oracle.gmm.log_likelihood(X, oracle.gmm.Mixture(weights, means, covariances))
