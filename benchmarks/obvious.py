"""The six headline properties as one first writes them: raw arrays, fixed tolerances, whole vectors compared.

They are the baseline for catches, false alarms and speed. Each takes a subject module, data, k and a seed.
"""

import hypothesis
import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from unsupcheck.oracle import gmm, kmeans, pca

_DATA = arrays(np.float64, st.tuples(st.integers(6, 40), st.integers(2, 5)), elements=st.floats(-100, 100))
_CAPS = range(1, 7)


def _distinct(X, k):
    rows = np.unique(X, axis=0)
    hypothesis.assume(len(rows) >= k)
    return rows


def distortion_falls(subject, X, k, seed):
    _distinct(X, k)
    trace = [subject.kmeans(X, k, max_iter=cap, seed=seed, n_init=1)["inertia"] for cap in _CAPS]
    return np.diff(trace).max() <= 1e-9


def likelihood_rises(subject, X, k, seed):
    _distinct(X, k)
    trace = [subject.gmm(X, k, max_iter=cap, tol=0, seed=seed)["log_likelihood"] for cap in _CAPS]
    return np.diff(trace).min() >= -1e-9


def silhouettes_in_range(subject, X, k, seed):
    labels = np.random.default_rng(seed).integers(k, size=len(X))
    hypothesis.assume(1 < len(set(labels)) < len(X))
    return np.abs(subject.silhouette(X, labels)).max() <= 1 + 1e-9


def signs_do_not_matter(subject, X, k, seed):
    plain, negated = (subject.pca(data, X.shape[1]) for data in (X.copy(), -X))
    return all(np.allclose(np.abs(plain[name]), np.abs(negated[name])) for name in ("components", "scores"))


def narrow_em_is_kmeans(subject, X, k, seed):
    centers = np.random.default_rng(seed).permutation(_distinct(X, k))[:k]
    start = gmm.Mixture(np.full(k, 1 / k), centers, np.tile(1e-6 * np.eye(X.shape[1]), (k, 1, 1)))
    hard, soft = kmeans.lloyd(X, centers, max_iter=1).centers, gmm.em(X, start, max_iter=1).mixture.means
    if hasattr(subject, "kmeans"):
        hard = subject.kmeans(X, k, init=centers, max_iter=1)["centers"]
    if hasattr(subject, "gmm"):
        soft = subject.gmm(X, k, init=start._asdict(), max_iter=1, covariance_type="spherical")["means"]
    return np.allclose(hard, soft)


def standardized_matches(subject, X, k, seed):
    hypothesis.assume(X.std(axis=0).all())
    values, axes = pca.principal_axes(np.corrcoef(X.T))
    fit = subject.standardized_pca(X, X.shape[1])
    return np.allclose(fit["ratios"], values / values.sum()) and np.allclose(
        np.abs(fit["components"]), np.abs(axes)
    )


PROPERTIES = {
    distortion_falls: ("kmeans",),
    likelihood_rises: ("gmm",),
    silhouettes_in_range: ("silhouette",),
    signs_do_not_matter: ("pca",),
    narrow_em_is_kmeans: ("kmeans", "gmm"),
    standardized_matches: ("standardized_pca",),
}


def red_examples(prop, subject, seed=0):
    """How many of 100 examples break the property or raise. Nothing is shrunk."""
    red = []

    @hypothesis.seed(seed)
    @hypothesis.settings(database=None, deadline=None, suppress_health_check=list(hypothesis.HealthCheck))
    @hypothesis.given(_DATA, st.integers(2, 4), st.integers(0, 1000))
    def count(X, k, draw):
        try:
            red.append(not prop(subject, X, k, draw))
        except (ArithmeticError, LookupError, TypeError, ValueError):
            red.append(True)

    count()
    return sum(red)
