"""A randomized solver is held to the quality that a large enough sketch gives."""

import numpy as np
import pytest
from sklearn import decomposition

import unsupcheck


def sketch(function, spare, steps):
    def solve(X, k):
        Z = X - X.mean(axis=0) * (function != "truncated_svd")
        Z /= Z.std(axis=0) if function == "standardized_pca" else 1
        Q = Z @ np.random.default_rng(0).normal(size=(Z.shape[1], k + spare))
        for _ in range(steps):
            Q = Z @ np.linalg.qr(Z.T @ np.linalg.qr(Q)[0])[0]
        _, s, Vt = np.linalg.svd(np.linalg.qr(Q)[0].T @ Z, full_matrices=False)
        values = (
            {"singular_values": s[:k]}
            if function == "truncated_svd"
            else {"ratios": s[:k] ** 2 / (Z**2).sum()}
        )
        return {"components": Vt[:k]} | values

    solve.__name__ = function
    return solve


def exit_code(subject, declared):
    laws = [f"{subject.__name__}.{name}" for name in ("recovery", "sketch-size")]
    return unsupcheck.check(subject, only=laws, conventions=declared, profile="quick").exit_code


@pytest.mark.parametrize("function", ["pca", "standardized_pca", "truncated_svd"])
@pytest.mark.parametrize(
    ("spare", "steps", "code"), [(0, 2, 1), (2, 0, 1), (10, 0, 1), (2, 2, 0), (10, 4, 0)]
)
@pytest.mark.one_in(3)
def test_a_randomized_solver_needs_spare_vectors_and_power_steps(project, function, spare, steps, code):
    assert exit_code(sketch(function, spare, steps), {"solver": "randomized"}) == code


@pytest.mark.parametrize("function", ["pca", "truncated_svd"])
@pytest.mark.parametrize("declared", [{}, {"approximate": True}])
def test_too_small_a_sketch_fails_whatever_is_declared(project, function, declared):
    assert exit_code(sketch(function, 2, 0), declared) == 1


def test_the_librarys_randomized_solvers_pass(project):
    def pca(X, k):
        model = decomposition.PCA(k, svd_solver="randomized", random_state=0)
        return {"scores": model.fit_transform(X), "variances": model.explained_variance_}

    def truncated_svd(X, k):
        return {"components": decomposition.TruncatedSVD(k, random_state=0).fit(X).components_}

    assert [exit_code(subject, {"solver": "randomized"}) for subject in (pca, truncated_svd)] == [0, 0]
