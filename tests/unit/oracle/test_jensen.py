"""Why EM climbs: Jensen's bound lies below the likelihood, and the E-step makes it touch."""

import numpy as np
import pytest
from scipy.special import rel_entr

from unsupcheck.oracle import gmm

pytestmark = pytest.mark.parametrize("seed", range(5))


def problems(seed):
    """Data, a mixture, and responsibilities that owe nothing to either, from even to all or nothing."""
    rng = np.random.default_rng(seed)
    for _ in range(40):
        m, d, k = rng.integers([1, 1, 1], [30, 5, 5])
        scale, roots = 10 ** rng.uniform(-3, 3), rng.normal(size=(k, d, d))
        covariances = scale**2 * (roots @ roots.mT + np.eye(d))
        mixture = gmm.Mixture(rng.dirichlet(np.ones(k)), scale * rng.normal(size=(k, d)), covariances)
        r = rng.dirichlet(np.full(k, rng.choice([0.001, 1, 100])), m)
        yield scale * rng.normal(0, 2, (m, d)), mixture, r


def test_any_responsibilities_fall_short_by_their_divergence_from_the_posterior(seed):
    for X, mixture, r in problems(seed):
        gap = gmm.log_likelihood(X, mixture) - gmm.lower_bound(X, mixture, r)
        assert gap >= -1e-11
        assert gap == pytest.approx(rel_entr(r, gmm.e_step(X, mixture)).sum(), abs=1e-10)


def test_the_bound_is_tight_after_the_e_step(seed):
    for X, mixture, _ in problems(seed):
        bound = gmm.lower_bound(X, mixture, gmm.e_step(X, mixture))
        assert bound == pytest.approx(gmm.log_likelihood(X, mixture), abs=1e-10)
