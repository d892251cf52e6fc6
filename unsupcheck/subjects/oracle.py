"""The reference implementations as a subject: every function, control and output of the contract."""

from typing import Any

from unsupcheck import __version__, oracle
from unsupcheck.oracle._inputs import Array, Labels

CONVENTIONS = {"kmeans": {"seeding": "k-means++"}}
VERSIONS = {"unsupcheck": __version__}
Outputs = dict[str, Any]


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
    return {
        "labels": fit.labels,
        "centers": fit.centers,
        "inertia": fit.distortion,
        "n_iter": len(fit.trace) - 1,
        "predicted": None if X_new is None else oracle.kmeans.assign(X_new, fit.centers),
    }


def kmeans_plus_plus(X: Array, k: int, seed: int | None = None, sample_weight: Array | None = None) -> Array:
    return oracle.kmeans.plus_plus(X, k, seed=seed, weights=sample_weight)


def silhouette(X: Array, labels: Labels) -> Array:
    return oracle.silhouette.silhouettes(X, labels).s


def calinski_harabasz(X: Array, labels: Labels) -> float:
    return oracle.calinski_harabasz.score(X, labels)


def davies_bouldin(X: Array, labels: Labels) -> float:
    return oracle.davies_bouldin.score(X, labels)


def linkage(X: Array, method: str, k: int) -> Outputs:
    merges = oracle.linkage.agglomerate(X, method)
    return {"merges": merges, "labels": oracle.linkage.cut(merges, k)}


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
) -> Outputs:
    options: Outputs = {"covariance_type": covariance_type, "ridge": ridge, "max_iter": max_iter, "tol": tol}
    if init is None:
        fit = oracle.gmm.fit(X, k, n_init=n_init, seed=seed, **options)
    else:
        fit = oracle.gmm.em(X, oracle.gmm.Mixture(**init), **options)
    responsibilities = oracle.gmm.e_step(X, fit.mixture)
    return fit.mixture._asdict() | {
        "log_likelihood": fit.trace[-1],
        "responsibilities": responsibilities,
        "labels": responsibilities.argmax(axis=1),
        "n_iter": len(fit.trace) - 1,
        "converged": fit.converged,
        "predicted": None if X_new is None else oracle.gmm.e_step(X_new, fit.mixture).argmax(axis=1),
    }


def factor_analysis(
    X: Array,
    k: int,
    init: dict[str, Array] | None = None,
    max_iter: int = 300,
    tol: float = 1e-5,
    seed: int | None = None,
) -> Outputs:
    model = oracle.factor_analysis
    if init is None:
        fit = model.fit(X, k, max_iter=max_iter, tol=tol, seed=seed)
    else:
        fit = model.em(X, model.Factors(**init), max_iter=max_iter, tol=tol)
    scores = model.e_step(X, fit.factors).means
    return fit.factors._asdict() | {"log_likelihood": fit.trace[-1], "scores": scores}


def pca(X: Array, k: int, X_new: Array) -> Outputs:
    fit = oracle.pca.fit(X, k)
    return fit._asdict() | {"transformed": oracle.pca.project(oracle.pca.center(X, X_new), fit.components)}


def standardized_pca(X: Array, k: int, X_new: Array) -> Outputs:
    fit = oracle.pca.fit(X, k, standardized=True)
    transformed = oracle.pca.project(oracle.pca.standardize(X, X_new), fit.components)
    return fit._asdict() | {"transformed": transformed}


def ica(X: Array, k: int, seed: int) -> Outputs:
    return oracle.ica.fastica(X, k, seed=seed)._asdict()


def ica__logistic(X: Array, k: int, seed: int) -> Outputs:
    return oracle.ica.maximum_likelihood(X, k, max_iter=500, seed=seed)._asdict()
