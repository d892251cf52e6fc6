"""The figures of a published rewrite of the CS229 cheatsheet (Amidi and Amidi), to the printed digit."""

import numpy as np
import pytest
from sklearn.cluster import kmeans_plusplus

from unsupcheck.oracle import choosing_k, gmm, kmeans, pca, silhouette

X = np.random.RandomState(0).randn(120, 3)
X[60:] += 4


def as_scikit_learn_starts(k, n_init=10):
    """The best of Lloyd's loop from the starts of KMeans(k, n_init=n_init, random_state=0)."""
    state = np.random.RandomState(0)
    runs = [kmeans.lloyd(X, kmeans_plusplus(X, k, random_state=state)[0]) for _ in range(n_init)]
    return min(runs, key=lambda run: run.distortion)


def rounded(values, digits):
    return np.round(values, digits).tolist()


def test_the_table_of_k():
    rows = [choosing_k.row(X, as_scikit_learn_starts(k)) for k in range(1, 6)]
    assert rounded([row.distortion for row in rows], 1) == [1632.8, 344.3, 296.9, 251.7, 220.2]
    assert rounded([row.silhouette for row in rows[1:]], 3) == [0.667, 0.445, 0.241, 0.250]
    assert round(silhouette.silhouettes(X, rows[1].labels).s[0], 6) == 0.528307


def test_our_own_starts_choose_two_clusters():
    rows = choosing_k.table(X, range(1, 6))
    J = [row.distortion for row in rows]
    assert rounded(J[:2], 1) == [1632.8, 344.3]
    assert choosing_k.elbow(range(1, 6), J) == choosing_k.best_silhouette(rows) == 2
    assert (rows[0].silhouette, rows[1].negative_share) == (None, 0)


@pytest.mark.parametrize(("k", "best_known"), [(3, 296.7), (4, 250.7), (5, 219.3)])
@pytest.mark.one_in(2)
def test_more_restarts_beat_the_printed_distortions(k, best_known):
    assert round(as_scikit_learn_starts(k, 500).distortion, 1) == best_known


def test_the_printed_likelihoods_are_a_plateau_near_one_gaussian():
    shares = np.random.RandomState(0).uniform(size=(120, 2))  # scikit-learn's init_params="random"
    start = gmm.m_step(X, shares / shares.sum(axis=1, keepdims=True), ridge=1e-6)
    trace = np.array(gmm.em(X, start, max_iter=7, tol=0).trace) / 120
    assert rounded(trace, 3) == [-5.434, -5.433, -5.433, -5.432, -5.431, -5.431, -5.430, -5.429]
    assert rounded([gmm.fit(X, k, seed=0).trace[-1] / 120 for k in (1, 2)], 3) == [-5.434, -4.848]


def test_standardized_pca():
    principal = pca.fit(X, 3, standardized=True)
    assert rounded(principal.ratios, 4) == [0.8575, 0.0840, 0.0586]
    assert rounded(principal.variances, 3) == [2.572, 0.252, 0.176]


def test_the_optimum_can_have_a_negative_silhouette():
    points = np.array([[0], [1], [4], [8]])
    s = silhouette.silhouettes(points, [0, 0, 1, 1]).s
    assert (s[2], choosing_k.negative_share(s)) == (-0.125, 0.25)
    assert kmeans.fit(points, 2, n_init=50, seed=0).distortion == 8.5  # that of 0, 1 | 4, 8
