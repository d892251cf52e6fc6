"""Results of scikit-learn and SciPy on their own tables, and corrupted copies of them."""

import warnings
from functools import partial

import numpy as np
from scipy.cluster import hierarchy
from sklearn import cluster, datasets, decomposition, metrics, mixture, preprocessing

import unsupcheck

TABLES = ("iris", "wine", "breast_cancer", "digits")


K = 3


_ROUNDINGS = {
    "6 digits": np.vectorize(lambda value: float(f"{value:.6g}")),
    "6 decimals": lambda values: np.round(values, 6),
}


PRECISIONS = ("float64", "float32", *_ROUNDINGS)


def _kmeans(kind, declared, X):
    model = kind(K, random_state=0).fit(X)
    outputs = {"labels": model.labels_, "centers": model.cluster_centers_, "inertia": model.inertia_}
    return model, outputs, {"function": "kmeans", "conventions": declared}


def _score(function, score, X):
    labels = cluster.KMeans(K, random_state=0).fit_predict(X)
    return None, {"labels": labels, "values": score(X, labels)}, {"function": function}


def _tree(method, X):
    return (
        None,
        {"merges": hierarchy.linkage(X, method)},
        {"function": "linkage", "params": {"method": method}},
    )


def _cut(method, X):
    model = cluster.AgglomerativeClustering(K, linkage=method).fit(X)
    return model, {"labels": model.labels_}, {"function": "linkage", "params": {"method": method}}


def _mixture(kind, X):
    model = mixture.GaussianMixture(K, covariance_type=kind, random_state=0).fit(X)
    S, d = model.covariances_, X.shape[1]
    S = S.reshape(K, -1, 1) * np.eye(d, dtype=S.dtype) if kind in ("diag", "spherical") else S
    outputs = {"weights": model.weights_, "means": model.means_, "covariances": np.broadcast_to(S, (K, d, d))}
    outputs |= {"labels": model.predict(X), "responsibilities": model.predict_proba(X)}
    return model, outputs | {"log_likelihood": model.score(X)}, {"function": "gmm"}


def _factors(X):
    model = decomposition.FactorAnalysis(2).fit(X)
    outputs = {"loadings": model.components_.T, "noise": model.noise_variance_, "scores": model.transform(X)}
    return model, outputs | {"log_likelihood": model.score(X)}, {"function": "factor_analysis"}


def _pca(whiten, X):
    model = decomposition.PCA(K, whiten=whiten, random_state=0).fit(X)
    outputs = {"components": model.components_, "variances": model.explained_variance_}
    return model, outputs | {"scores": model.transform(X)}, {"function": "pca", "params": {"whiten": whiten}}


def _svd(X):
    model = decomposition.TruncatedSVD(K, random_state=0).fit(X)
    outputs = {"components": model.components_, "singular_values": model.singular_values_}
    settings = {"function": "truncated_svd", "conventions": {"solver": "randomized"}}
    return model, outputs | {"scores": model.transform(X)}, settings


def _ica(X):
    model = decomposition.FastICA(K, random_state=0).fit(X)
    outputs = {"sources": model.transform(X), "unmixing": model.components_, "mixing": model.mixing_}
    return model, outputs, {"function": "ica"}


JOBS = {
    "KMeans": partial(_kmeans, cluster.KMeans, {}),
    "MiniBatchKMeans": partial(_kmeans, cluster.MiniBatchKMeans, {"approximate": True}),
    "BisectingKMeans": partial(_kmeans, cluster.BisectingKMeans, {"algorithm": "bisecting"}),
    "silhouette": partial(_score, "silhouette", metrics.silhouette_samples),
    "Calinski-Harabasz": partial(_score, "calinski_harabasz", metrics.calinski_harabasz_score),
    "Davies-Bouldin": partial(_score, "davies_bouldin", metrics.davies_bouldin_score),
    **{f"linkage, {method}": partial(_tree, method) for method in ("ward", "single")},
    **{f"linkage's labels, {method}": partial(_cut, method) for method in ("ward", "average", "complete")},
    **{f"mixture, {kind}": partial(_mixture, kind) for kind in ("full", "tied", "diag", "spherical")},
    "FactorAnalysis": _factors,
    "PCA": partial(_pca, False),
    "PCA, whitened": partial(_pca, True),
    "TruncatedSVD": _svd,
    "FastICA": _ica,
}


def corrupted(outputs, rng):
    """Each output by itself: a tenth of the labels changed, or the values 5% too large or too small."""
    for name, value in outputs.items():
        if name == "labels":
            if "values" not in outputs:  # there they are the input
                yield name, outputs | {name: (value + (rng.random(len(value)) < 0.1)) % K}
        else:
            factor = rng.choice([0.95, 1.05])
            factor = np.array([1, 1, factor, 1]) if name == "merges" else value.dtype.type(factor)
            yield name, outputs | {name: value * factor}


def verdicts(task):
    """The exit code of each right and each corrupted result, with what it is of."""
    job, name, scaled, precision = task
    X = getattr(datasets, f"load_{name}")().data
    if job == "FastICA":  # on a constant first column it has a real fault, which conformance.md lists
        X = X[:, np.ptp(X, axis=0) > 0]
    X = (preprocessing.scale(X) if scaled else X).astype("float32" if precision == "float32" else float)
    try:
        with warnings.catch_warnings(action="ignore"):
            model, outputs, settings = JOBS[job](X)
    except ValueError:  # the library gives up, as on a singular covariance in float32
        return []
    rounded = _ROUNDINGS.get(precision)

    def audited(result):
        saved = {key: rounded(v) if rounded and v.dtype.kind == "f" else v for key, v in result.items()}
        return unsupcheck.audit(X, saved, **settings).exit_code

    outputs = {key: np.asarray(value) for key, value in outputs.items()}
    found = [("right", "outputs", audited(outputs))]
    if model is not None and not rounded:
        found.append(("right", "estimator", unsupcheck.audit(X, model).exit_code))
    changes = corrupted(outputs, np.random.default_rng(list(map(ord, str(task)))))
    return found + [("corrupted", key, audited(changed)) for key, changed in changes]
