"""The oracle against the textbook definitions, written again in fractions or with 50 digits."""

from collections import Counter
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from unsupcheck.oracle import (
    calinski_harabasz,
    davies_bouldin,
    factor_analysis,
    gmm,
    kmeans,
    linkage,
    pca,
    silhouette,
)

mp = pytest.importorskip("mpmath").mp.clone()
mp.dps = 50

POINTS = np.array([[0, 1], [1, 3], [2, 0], [2, 0], [5, 4], [6, 7], [8, 5], [13, 2]], float)
LABELS = np.array([0, 0, 0, 0, 1, 1, 1, 2])
fractions, digits = np.vectorize(Fraction, "O"), np.vectorize(mp.mpf, "O")


@pytest.fixture(params=[0, 1e9], ids=["near 0", "offset 1e9"])
def X(request):
    """The oracle judges extreme data too, so an offset must cost it nothing."""
    return POINTS + request.param


def agree(got, exact, rtol=1e-13):
    assert_allclose(got, np.array(exact, float), rtol=rtol, atol=1e-15)


def scatter(rows):
    return ((rows - rows.mean(axis=0)) ** 2).sum()


def distance(x, y):
    return mp.sqrt(((x - y) ** 2).sum())


def inverse(matrix):
    return np.array((mp.matrix(matrix.tolist()) ** -1).tolist())


def density(deviation, covariance):
    volume = mp.sqrt(mp.det(2 * mp.pi * mp.matrix(covariance.tolist())))
    return mp.exp(-deviation @ inverse(covariance) @ deviation / 2) / volume


def test_kmeans_step(X):
    weights, exact = np.array([1, 2, 3, 0, 1, 5, 1, 2]), fractions(X)
    labels = [min(range(3), key=lambda j: ((x - exact[[0, 4, 7]][j]) ** 2).sum()) for x in exact]
    assert kmeans.assign(X, X[[0, 4, 7]]).tolist() == labels == LABELS.tolist()
    clusters = [np.repeat(exact, weights * (j == LABELS), axis=0) for j in range(3)]
    centers = kmeans.update(X, LABELS, X[:3], weights)
    agree(centers, [rows.mean(axis=0) for rows in clusters], rtol=3e-16)
    agree(kmeans.distortion(X, centers, LABELS, weights), sum(map(scatter, clusters)))


def test_a_tie_goes_to_the_first_center_and_an_empty_cluster_stays():
    fitted = kmeans.lloyd([[0], [1], [2]], [[2], [0], [50]])
    assert (fitted.centers.tolist(), fitted.trace) == ([[1.5], [0], [50]], [1, 0.5])


def test_restarts_find_the_best_of_all_partitions():
    X = np.array([[0], [1], [2], [10], [11], [20], [21]])
    splits = (np.split(fractions(X), cuts) for cuts in combinations(range(1, 7), 3))
    best = min(sum(map(scatter, clusters)) for clusters in splits)
    assert {kmeans.fit(X, 4, n_init=20, seed=seed).distortion for seed in range(10)} == {best}
    assert max(kmeans.fit(X, 4, n_init=1, seed=seed).distortion for seed in range(10)) > best


def test_plus_plus_draws_by_weight_times_squared_distance():
    weights, rng = {0: 1, 1: 2, 3: 1}, np.random.default_rng(0)
    draws = (kmeans.plus_plus([[0], [1], [3]], 2, seed=rng, weights=[1, 2, 1]) for _ in range(2000))
    counts = Counter(tuple(centers.ravel()) for centers in draws)
    for first, second in product(weights, repeat=2):
        odds = {x: weight * (x - first) ** 2 for x, weight in weights.items()}
        chance = weights[first] / 4 * odds[second] / sum(odds.values())
        assert counts[first, second] == pytest.approx(2000 * chance, abs=4 * np.sqrt(2000 * chance))


def test_silhouettes(X):
    exact, got = digits(X), silhouette.silhouettes(X, LABELS)
    for i, own in enumerate(LABELS[:-1]):
        distances = np.array([distance(exact[i], y) for y in exact])
        a = np.delete(distances, i)[np.delete(LABELS, i) == own].mean()
        b = min(distances[j == LABELS].mean() for j in {0, 1, 2} - {own})
        agree([got.a[i], got.b[i], got.s[i]], [a, b, (b - a) / max(a, b)])
    assert got.s[-1] == 0  # alone in its cluster


def test_calinski_harabasz(X):
    within = sum(scatter(fractions(X)[j == LABELS]) for j in range(3))
    between = scatter(fractions(X)) - within
    agree(calinski_harabasz.dispersions(X, LABELS), [between, within])
    agree(calinski_harabasz.score(X, LABELS), (between / 2) / (within / 5))


def test_davies_bouldin_by_hand():
    # The means are 1, 12 and 30, and the scatters 1, 2 and 0.
    X, labels = [[0], [2], [10], [14], [30]], [4, 4, 0, 0, 7]
    agree(davies_bouldin.score(X, labels), (3 / 11 + 3 / 11 + 2 / 18) / 3)


def height(method, A, B):
    """From the points themselves, where the oracle uses a recurrence."""
    if method == "ward":
        return mp.sqrt(2 * (scatter(np.vstack([A, B])) - scatter(A) - scatter(B)))
    combine = {"single": min, "complete": max, "average": np.mean}[method]
    return combine([distance(x, y) for x, y in product(A, B)])


@pytest.mark.parametrize("method", linkage.METHODS)
@pytest.mark.parametrize("points", [POINTS + 1e9, np.array([*product(range(3), repeat=2)], float)])
def test_every_merge_is_a_cheapest_one_even_among_ties(points, method):
    clusters = dict(enumerate(digits(points)[:, None]))
    for number, (a, b, got, size) in enumerate(linkage.agglomerate(points, method), len(points)):
        agree(got, min(height(method, *pair) for pair in combinations(clusters.values(), 2)))
        agree(got, height(method, clusters[a], clusters[b]))
        clusters[number] = np.vstack([clusters.pop(a), clusters.pop(b)])
        assert size == len(clusters[number])


def test_mixture_step(X):
    start = gmm.Mixture(np.array([0.25, 0.75]), X[[1, 5]], np.array([[[4, 1], [1, 2]], [[9, -2], [-2, 5.0]]]))
    exact, components = digits(X), [*zip(*map(digits, start))]
    joint = np.array([[phi * density(x - mu, Sigma) for phi, mu, Sigma in components] for x in exact])
    r = joint / joint.sum(axis=1, keepdims=True)
    agree(gmm.log_likelihood(X, start), sum(map(mp.log, joint.sum(axis=1))))
    agree(gmm.e_step(X, start), r)
    got = gmm.m_step(X, gmm.e_step(X, start), ridge=0.5)
    for j, shares in enumerate((r / r.sum(axis=0)).T):
        deviations = exact - shares @ exact
        agree(got.weights[j], r[:, j].mean())
        agree(got.means[j], shares @ exact)
        agree(got.covariances[j], shares * deviations.T @ deviations + np.eye(2) / 2)


def test_a_point_far_from_every_component_does_not_underflow():
    mixture = gmm.Mixture(np.array([0.5, 0.5]), np.array([[0.0], [1]]), np.ones((2, 1, 1)))
    agree(gmm.log_likelihood([[1000]], mixture), mp.log((mp.npdf(1000) + mp.npdf(999)) / 2))
    agree(gmm.e_step([[1000]], mixture), [[0, 1]])


def test_factor_analysis_step(X):
    X = np.column_stack([X, X[::-1, 0]])
    start = factor_analysis.Factors(np.array([[2, 0.5], [1, -1], [0, 3]]), np.array([3.0, 1, 2]))
    Z, loadings = digits(X) - digits(X).mean(axis=0), digits(start.loadings)
    covariance = loadings @ loadings.T + np.diag(start.noise)
    beta = loadings.T @ inverse(covariance)
    scores = Z @ beta.T
    updated = Z.T @ scores @ inverse(scores.T @ scores + len(Z) * (np.eye(2) - beta @ loadings))
    got = factor_analysis.em(X, start, max_iter=1)
    agree(got.trace[0], sum(mp.log(density(z, covariance)) for z in Z))
    agree(factor_analysis.e_step(X, start).means, scores)
    agree(got.factors.loadings, updated)
    agree(got.factors.noise, np.diag(Z.T @ Z - updated @ scores.T @ Z) / len(Z))


@pytest.mark.parametrize("standardized", [False, True])
def test_pca(X, standardized):
    Z = digits(X) - digits(X).mean(axis=0)
    Z = Z / (Z**2).mean(axis=0) ** 0.5 if standardized else Z
    values, vectors = mp.eigsy(mp.matrix((Z.T @ Z / len(Z)).tolist()))
    got, axis = pca.fit(X, 1, standardized=standardized), np.array(vectors.tolist())[:, 1]
    agree([got.variances[0], got.ratios[0]], [values[1], values[1] / sum(values)])
    agree(got.scores @ got.components, np.outer(Z @ axis, axis))  # the product has no free sign
