"""The oracle against scikit-learn and SciPy, on data without ties, where the answer is unique."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from scipy.cluster import hierarchy
from sklearn import cluster, decomposition, metrics, mixture, preprocessing

from unsupcheck.oracle import (
    calinski_harabasz,
    davies_bouldin,
    factor_analysis,
    gmm,
    ica,
    kmeans,
    linkage,
    pca,
    silhouette,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(params=[1, 2, 5], ids="{} columns".format)
def X(request):
    """Three overlapping clusters of unequal sizes, so that a fit takes several steps."""
    rng, d = np.random.default_rng(request.param), request.param
    centers = np.repeat(rng.normal(0, 2, (3, d)), [10, 20, 30], axis=0)
    return rng.permutation(centers + rng.normal(size=(60, d)) * rng.uniform(0.5, 2, d) + 7)


@pytest.mark.parametrize("max_iter", [1, 2, 300])
@pytest.mark.parametrize("weights", [None, np.linspace(0.1, 5, 60)], ids=["unweighted", "weighted"])
def test_lloyd(X, max_iter, weights):
    theirs = cluster.KMeans(3, init=X[:3], max_iter=max_iter, tol=0).fit(X, sample_weight=weights)
    ours = kmeans.lloyd(X, X[:3], max_iter=max_iter, weights=weights)
    assert_allclose(ours.centers, theirs.cluster_centers_, rtol=1e-12)
    assert_array_equal(ours.labels, theirs.labels_)
    assert_allclose(ours.distortion, theirs.inertia_, rtol=1e-12)


def test_scores_of_labels_with_gaps_and_a_singleton(X):
    labels = np.array([-4, *[0, 7, 7] * 19, 9, 9])
    assert_allclose(silhouette.silhouettes(X, labels).s, metrics.silhouette_samples(X, labels), atol=1e-9)
    assert_allclose(calinski_harabasz.score(X, labels), metrics.calinski_harabasz_score(X, labels))
    assert_allclose(davies_bouldin.score(X, labels), metrics.davies_bouldin_score(X, labels), rtol=1e-6)


def test_silhouettes_in_several_blocks():
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(1100, 3)), rng.integers(4, size=1100)
    assert_allclose(silhouette.silhouettes(X, labels).s, metrics.silhouette_samples(X, labels), atol=1e-12)


@pytest.mark.parametrize("method", linkage.METHODS)
def test_linkage_and_its_cuts(X, method):
    ours, theirs = linkage.agglomerate(X, method), hierarchy.linkage(X, method)
    assert_allclose(ours, theirs, rtol=1e-12)
    for k in (1, 2, 7, 59, 60):
        labels = linkage.cut(ours, k)
        assert set(labels) == set(range(k))
        assert len(set(zip(labels, hierarchy.fcluster(theirs, k, "maxclust")))) == k


@pytest.mark.parametrize("ridge", [0, 0.1])
@pytest.mark.parametrize("kind", gmm.COVARIANCE_TYPES)
def test_mixture_em(X, kind, ridge):
    identities = np.tile(np.eye(X.shape[1]), (3, 1, 1))
    packed = {
        "full": lambda covariances: covariances,
        "tied": lambda covariances: covariances[0],
        "diag": lambda covariances: np.diagonal(covariances, axis1=1, axis2=2),
        "spherical": lambda covariances: covariances[:, 0, 0],
    }[kind]
    start = gmm.Mixture(np.array([0.2, 0.3, 0.5]), X[:3], 8 * identities)
    shared = {"covariance_type": kind, "max_iter": 3, "tol": 0}
    ours = gmm.em(X, start, ridge=ridge, **shared)
    theirs = mixture.GaussianMixture(
        3,
        weights_init=start.weights,
        means_init=start.means,
        precisions_init=packed(identities / 8),
        reg_covar=ridge,
        **shared,
    ).fit(X)
    assert_allclose(ours.mixture.weights, theirs.weights_, rtol=1e-9)
    assert_allclose(ours.mixture.means, theirs.means_, rtol=1e-9)
    assert_allclose(packed(ours.mixture.covariances), theirs.covariances_, rtol=1e-9)
    assert_allclose(gmm.e_step(X, ours.mixture), theirs.predict_proba(X), atol=1e-9)
    assert_allclose(ours.trace[-1], theirs.score(X) * len(X), rtol=1e-9)


def test_factor_analysis_reaches_the_same_maximum():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(400, 2)) @ rng.normal(size=(2, 8)) + rng.normal(size=(400, 8)) + 5
    theirs = decomposition.FactorAnalysis(2, tol=1e-10, svd_method="lapack").fit(X)
    ours = factor_analysis.fit(X, 2, tol=1e-12, seed=0)
    assert_allclose(factor_analysis.implied_covariance(ours.factors), theirs.get_covariance(), atol=1e-4)
    assert_allclose(ours.trace[-1], theirs.score(X) * len(X), rtol=1e-9)
    factors = factor_analysis.Factors(theirs.components_.T, theirs.noise_variance_)
    assert_allclose(factor_analysis.e_step(X, factors).means, theirs.transform(X), atol=1e-12)


@pytest.mark.parametrize("standardized", [False, True])
def test_pca(X, standardized):
    k, scaler = min(3, X.shape[1]), preprocessing.StandardScaler(with_std=standardized).fit(X)
    theirs = decomposition.PCA(k, svd_solver="full").fit(scaler.transform(X))
    ours = pca.fit(X, k, standardized=standardized)
    signs = np.sign((ours.components * theirs.components_).sum(axis=1))
    assert_allclose(ours.components * signs[:, None], theirs.components_, atol=1e-12)
    assert_allclose(ours.variances * 60 / 59, theirs.explained_variance_, rtol=1e-12)
    assert_allclose(ours.ratios, theirs.explained_variance_ratio_, rtol=1e-12)
    assert_allclose(ours.scores * signs, theirs.transform(scaler.transform(X)), atol=1e-12)
    prepare = pca.standardize if standardized else pca.center
    assert_allclose(prepare(X, 2 * X[:4]), scaler.transform(2 * X[:4]), rtol=1e-12)


@pytest.fixture
def mixed():
    """Three heavy-tailed sources, and four columns that mix them."""
    rng = np.random.default_rng(0)
    sources = rng.laplace(size=(2000, 3))
    return sources, sources @ rng.normal(size=(3, 4)) + 3


def matches(first, second):
    """How well each column of the first correlates with its best match in the second."""
    return np.abs(np.corrcoef(first.T, second.T)[:3, 3:]).max(axis=1)


def test_fastica_steps(mixed):
    Z = pca.center(mixed[1]) @ ica.whitener(mixed[1], 3).T
    assert_allclose(np.cov(Z.T, ddof=0), np.eye(3), atol=1e-12)
    start = np.random.default_rng(0).normal(size=(3, 3))
    theirs = decomposition.FastICA(whiten=False, w_init=start, max_iter=1).fit(Z)
    assert_allclose(ica.fastica_step(Z, ica.decorrelate(start)), theirs.components_, atol=1e-10)


def test_fastica_finds_the_same_sources(mixed):
    theirs = decomposition.FastICA(3, tol=1e-10, random_state=0).fit_transform(mixed[1])
    assert matches(theirs, ica.fastica(mixed[1], 3, seed=0).sources).min() > 1 - 1e-8


def test_the_logistic_rule_is_the_gradient_of_the_likelihood(mixed):
    Z, W = mixed[0][:50], np.random.default_rng(0).normal(size=(3, 3))
    expected = stats.logistic.logpdf(Z @ W.T).sum(axis=1).mean() + np.log(abs(np.linalg.det(W)))
    assert_allclose(ica.log_likelihood(Z, W), expected)
    slopes = optimize.approx_fprime(W.ravel(), lambda flat: ica.log_likelihood(Z, flat.reshape(3, 3)))
    assert_allclose(ica.logistic_gradient(Z, W).ravel(), slopes, atol=1e-5)


@pytest.mark.parametrize("method", [ica.fastica, ica.maximum_likelihood])
def test_ica_recovers_planted_sources(mixed, method):
    sources, X = mixed
    found = method(X, 3, seed=0)
    assert matches(sources, found.sources).min() > 0.99
    assert_allclose(found.sources @ found.mixing.T + X.mean(axis=0), X, atol=1e-10)
