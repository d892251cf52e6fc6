"""Six facts of unsupervised learning, each in a few lines of NumPy, tested on scikit-learn.

The laws in the folders beside this file say the same of any implementation, and on harder data.
"""

import numpy as np
import pytest
from hypothesis import assume, given, reject, settings
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_samples
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler

from unsupcheck.strategies import datasets

# These tests stop a fit after a step or two, on purpose.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
repeatably = settings(max_examples=50, deadline=None, derandomize=True)


def rounding(X):
    """The relative error of sums over m rows and d columns: (m + d) eps, twice on each side of a test."""
    return 4 * sum(X.shape) * np.finfo(float).eps


def size(X):
    """No squared distance among the rows, their means and the origin is larger."""
    return 4 * (X**2).sum(axis=1).max()


def squared_distances(X, centers):
    return ((X[:, None] - centers) ** 2).sum(axis=2)


@repeatably
@given(datasets(min_rows=4))
def test_a_kmeans_step_never_raises_the_distortion(X):
    """J = sum_i min_j |x_i - c_j|^2. Assigning picks the best labels, and averaging the best centers."""

    def J(centers):
        return squared_distances(X, centers).min(axis=1).sum()

    centers = X[:3]
    for _ in range(4):
        moved = KMeans(3, init=centers, n_init=1, max_iter=1).fit(X).cluster_centers_
        assert J(moved) <= J(centers) + len(X) * size(X) * rounding(X)
        centers = moved


@repeatably
@given(datasets("blobs", "unclustered", "correlated", min_rows=20, max_columns=3))
def test_an_em_step_never_lowers_the_likelihood(X):
    """L = sum_i log sum_j w_j N(x_i; mean_j, S_j). A step maximizes a lower bound that touches L."""

    def L(gmm):
        S, gaps = gmm.covariances_, X - gmm.means_[:, None]
        mahalanobis = (gaps @ np.linalg.inv(S) * gaps).sum(axis=2).T
        log_densities = -(mahalanobis + np.linalg.slogdet(2 * np.pi * S)[1]) / 2
        return np.logaddexp.reduce(np.log(gmm.weights_) + log_densities, axis=1).sum()

    try:  # a ridge would move the step off the maximum, so there is none
        fits = [GaussianMixture(2, max_iter=n, tol=0, reg_covar=0, random_state=0).fit(X) for n in (1, 2, 3)]
    except ValueError:
        reject()  # a component fell onto too few rows, where L has no maximum
    narrowest = min(np.linalg.eigvalsh(fit.covariances_).min() for fit in fits)
    assume(narrowest > 1e-9 * size(X))
    condition = size(X) / narrowest  # inverting a covariance magnifies the rounding by this much
    assert np.diff([L(fit) for fit in fits]).min() >= -len(X) * condition * rounding(X)


@repeatably
@given(datasets(min_rows=4))
def test_a_silhouette_lies_between_minus_one_and_one(X):
    """s = (b - a) / max(a, b), where a and b are mean distances: to the row's own cluster and to the next."""
    s = silhouette_samples(X, labels=np.arange(len(X)) % 2)
    # For a, b >= 0, |b - a| <= max(a, b). Rounding keeps that order, so there is no tolerance.
    assert np.all((s >= -1) & (s <= 1))


@repeatably
@given(datasets(min_rows=3, min_columns=2))
def test_the_sign_of_a_component_does_not_matter(X):
    """If u is an eigenvector then so is -u, and both give the same projection: (-u)(-u)' = uu'."""
    mean = X.mean(axis=0)
    variances, vectors = np.linalg.eigh(np.cov(X.T))
    gap, u = variances[-1] - variances[-2], vectors[:, -1]
    assume(gap > 1e-8 * size(X))  # with a tie, there is no one first component
    turn = size(X) * rounding(X) / gap  # the most that rounding can turn u, by Davis and Kahan

    pca = PCA(1).fit(X)
    for _ in range(2):
        projected = pca.inverse_transform(pca.transform(X))
        assert np.abs(projected - (mean + (X - mean) @ np.outer(u, u))).max() <= 2 * turn * size(X) ** 0.5
        pca.components_ = -pca.components_


@repeatably
@given(datasets(min_rows=4))
def test_em_with_tiny_equal_variances_is_kmeans(X):
    """Responsibilities go as exp(-|x - c_j|^2 / 2v). As v falls to 0, the nearest center takes all."""
    centers = X[:2]
    distances = squared_distances(X, centers)
    margin = np.abs(distances[:, 0] - distances[:, 1]).min()
    assume(margin > 1e-8 * size(X))  # a row midway is shared, however small v is
    kmeans_step = [X[distances.argmin(axis=1) == j].mean(axis=0) for j in range(2)]

    v = margin / 100  # the farther center gets exp(-50) of a row at most, which is lost in rounding
    start = {"weights_init": [0.5, 0.5], "means_init": centers, "precisions_init": [1 / v, 1 / v]}
    # The ridge comes after the means, and keeps the variance of a lone row above 0.
    em = GaussianMixture(2, covariance_type="spherical", max_iter=1, reg_covar=size(X), **start).fit(X)
    assert np.abs(em.means_ - kmeans_step).max() <= size(X) ** 0.5 * rounding(X)


@repeatably
@given(datasets(min_rows=6, min_columns=2, max_columns=5))
def test_standardized_pca_is_pca_of_the_correlations(X):
    """Z = (X - mean) / std has the correlations R for its covariance, and their eigenvalues sum to d."""
    assume(np.ptp(X, axis=0).all())  # a constant column has no correlations
    eigenvalues = np.linalg.eigvalsh(np.corrcoef(X.T))[::-1]

    shares = PCA().fit(StandardScaler().fit_transform(X)).explained_variance_ratio_
    # Centering magnifies the rounding in R by this much. By Weyl, an eigenvalue moves d times that at most.
    cancellation = (np.abs(X) / X.std(axis=0)).max()
    assert np.abs(shares - eigenvalues / X.shape[1]).max() <= cancellation * rounding(X)
