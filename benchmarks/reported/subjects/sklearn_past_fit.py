"""What scikit-learn offers past `fit`, from 0.18 on."""

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_samples
from sklearn.mixture import GaussianMixture

CONVENTIONS = {"kmeans": {"approximate": True}}


def pca__whitening(X, k, whiten=False, X_new=None):
    model = PCA(k, whiten=whiten, svd_solver="full")
    scores = model.fit_transform(X)
    transformed = None if X_new is None else model.transform(X_new)
    return {"components": model.components_, "scores": scores, "transformed": transformed}


def pca__covariance(X, k, whiten=False):
    return {"covariance": PCA(k, whiten=whiten, svd_solver="full").fit(X).get_covariance()}


def pca__arpack(X, k):
    if k == min(X.shape):
        raise NotImplementedError("ARPACK needs k below min(m, d)")
    model = PCA(k, svd_solver="arpack").fit(X)
    return {"variances": model.explained_variance_, "noise": model.noise_variance_}


def kmeans(X, k, chunks, seed, init="k-means++"):
    model = MiniBatchKMeans(k, init=init, n_init=1, random_state=seed, reassignment_ratio=0)
    for rows in np.split(X, np.cumsum(chunks)[:-1]):
        model.partial_fit(rows)
    return {"centers": model.cluster_centers_}


def silhouette(X, labels, metric="euclidean"):
    return silhouette_samples(X, labels, metric=metric)


def gmm(X, k, seed, n_samples):
    model = GaussianMixture(k, random_state=seed).fit(X.astype(float))
    parameters = {"weights": model.weights_, "means": model.means_, "covariances": model.covariances_}
    return {**parameters, "samples": model.sample(n_samples)[0]}
