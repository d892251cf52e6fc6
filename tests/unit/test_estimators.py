"""The table of scikit-learn's estimators."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import decomposition

import unsupcheck
from unsupcheck import estimators
from unsupcheck.properties.catalogue import FUNCTIONS


@pytest.mark.parametrize("name", estimators.ESTIMATORS)
def test_every_output_is_one_of_the_contract(name):
    estimator = estimators.ESTIMATORS[name]
    assert estimator.outputs.keys() <= FUNCTIONS[estimator.function].outputs.keys()


@pytest.mark.parametrize(
    ("shape", "k"), [((500, 60), 3), ((501, 60), 3), ((600, 60), 3), ((501, 60), 48), ((501, 60), 0.5)]
)
def test_the_rule_for_the_randomized_solver_is_the_librarys(shape, k):
    """Only that solver's result depends on the seed."""
    X = np.random.default_rng(0).normal(size=shape)
    one, other = (decomposition.PCA(k, random_state=seed).fit(X) for seed in (0, 1))
    assert estimators.picks_randomized(one, X) == (not np.array_equal(one.components_, other.components_))
    assert not estimators.picks_randomized(one, sparse.csr_matrix(X))


@pytest.mark.parametrize(
    ("method", "columns", "approximate"),
    [("randomized", 13, True), ("randomized", 12, False), ("lapack", 13, False)],
)
def test_a_factor_analysis_is_approximate_only_on_a_partial_sketch(method, columns, approximate):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 2)) @ rng.normal(size=(2, columns)) + rng.normal(size=(60, columns))
    report = unsupcheck.audit(X, decomposition.FactorAnalysis(2, svd_method=method).fit(X))
    assert report and report.conventions["factor_analysis"].get("approximate", False) == approximate
