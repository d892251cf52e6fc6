"""A large column or component hides no small one, in PCA and the truncated SVD."""

import numpy as np
import pytest
from sklearn import datasets, decomposition

import unsupcheck

WINE, CANCER = datasets.load_wine().data, datasets.load_breast_cancer().data
FUNCTIONS = ("pca", "standardized_pca", "truncated_svd")


def result(function, X, k, axes=None):
    """Every output, in the precision of X. `axes` picks other axes than the first k."""
    mean = 0 if function == "truncated_svd" else X.mean(axis=0)
    scale = X.std(axis=0) if function == "standardized_pca" else 1
    Z = (X - mean) / scale
    _, s, Vt = np.linalg.svd(Z, full_matrices=False)
    axes, values = axes or list(range(k)), s**2 / len(X)
    V = Vt[axes]
    found = {"components": V, "scores": Z @ V.T, "transformed": Z[:9] @ V.T, "X_new": X[:9]}
    found["reconstructed"] = found["scores"] @ V * scale + mean
    if function == "truncated_svd":
        return found | {"singular_values": s[axes]}
    noise = values[k:].mean()
    covariance = V.T * (values[axes] - noise) @ V + noise * np.eye(X.shape[1], dtype=X.dtype)
    found |= {"variances": values[axes], "ratios": values[axes] / values.sum()}
    return found | {"noise": noise, "covariance": covariance}


def only(outputs, *names):
    return {name: outputs[name] for name in names}


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("names", [("components",), ("scores",), ("components", "scores")])
def test_the_last_axis_of_wine_is_not_its_third_in_float32(function, names):
    X = WINE.astype(np.float32)
    assert unsupcheck.audit(X, only(result(function, X, 3), *names), function).exit_code == 0
    wrong = only(result(function, X, 3, [0, 1, 12]), *names)
    decidable = function == "pca" and "components" in names
    assert unsupcheck.audit(X, wrong, function).exit_code in ((1,) if decidable else (1, 2))


@pytest.mark.parametrize("function", FUNCTIONS)
def test_nor_is_it_for_a_randomized_solver(function):
    X, declared = WINE.astype(np.float32), {"solver": "randomized"}
    assert unsupcheck.audit(X, result(function, X, 3), function, conventions=declared).exit_code == 0
    assert unsupcheck.audit(X, result(function, X, 3, [0, 1, 12]), function, conventions=declared).exit_code


@pytest.mark.parametrize(("dtype", "scales"), [("float32", [1e4, 1, 0.3]), ("float64", [1e9, 1, 0.3])])
def test_a_component_that_rounding_could_hide_is_not_passed(dtype, scales):
    X = (np.random.default_rng(0).normal(size=(200, 3)) * scales).astype(dtype)
    report = unsupcheck.audit(X, only(result("pca", X, 2, [0, 2]), "components"), "pca")
    assert report.exit_code and {v.id: v.status for v in report.laws}["pca.eigenvectors"] != "passed"


def spoiled(name, value, X):
    """The smallest part of an output, made plainly wrong."""
    value, small = np.array(value), X.std(axis=0) < 0.25
    if name in ("components", "reconstructed"):
        value[:, small] = 0
    elif name == "covariance":
        value[small, small] *= 3
    elif value.ndim:
        value[..., -1] = 0
    else:
        value *= 3
    return value


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("table", "k"), [(WINE, 3), (CANCER, 8)], ids=["wine", "cancer"])
@pytest.mark.one_in(5)
def test_no_output_passes_with_its_small_part_wrong(function, dtype, table, k):
    X = table.astype(dtype)
    right = result(function, X, k)
    assert unsupcheck.audit(X, right, function).exit_code == 0
    codes = {
        name: unsupcheck.audit(X, right | {name: spoiled(name, right[name], X)}, function).exit_code
        for name in right.keys() - {"X_new"}
    }
    assert set(codes.values()) <= ({1} if dtype == "float64" else {1, 2}), codes


@pytest.mark.parametrize("solver", ["full", "covariance_eigh", "arpack", "randomized"])
@pytest.mark.parametrize("table", ["iris", "wine", "breast_cancer", "digits"])
def test_the_librarys_solvers_pass_on_raw_tables_in_float32(solver, table):
    X = getattr(datasets, f"load_{table}")().data.astype(np.float32)
    model = decomposition.PCA(3, svd_solver=solver, random_state=0).fit(X)
    assert unsupcheck.audit(X, model).exit_code == 0


def test_a_check_in_float32_sees_a_wrong_axis_beside_a_large_column(project):
    def pca(X, k):
        Z = (X - X.mean(axis=0)).astype(np.float32)
        _, s, Vt = np.linalg.svd(Z, full_matrices=False)
        faint = s[k - 1] < 0.03 * s[0]
        return {"components": Vt[[*range(k - 1), -1 if faint else k - 1]]}

    assert unsupcheck.check(pca, only="pca.eigenvectors", data=WINE, profile="quick").exit_code == 1
