"""Audits of float32, rounded, ill-conditioned and tied results."""

import numpy as np
import pytest
from sklearn import cluster, datasets, decomposition, mixture

import unsupcheck
from tests.corpus import saved_results
from tests.unit.test_audit import IRIS, audit, gmm, kmeans  # noqa: F401

CANCER = datasets.load_breast_cancer().data


@pytest.mark.parametrize(
    "task",
    [
        ("FastICA", "iris", False, "float32"),
        ("FactorAnalysis", "iris", False, "float32"),
        ("FactorAnalysis", "wine", True, "6 decimals"),
        ("PCA", "wine", False, "6 decimals"),
        ("BisectingKMeans", "wine", True, "float64"),
        ("silhouette", "iris", True, "float32"),
        ("mixture, full", "wine", False, "float32"),
        ("mixture, full", "breast_cancer", False, "float64"),
        ("mixture, diag", "breast_cancer", False, "6 digits"),
        *(
            (f"linkage's labels, {method}", "iris", False, "float64")
            for method in ("ward", "average", "complete")
        ),
    ],
    ids=str,
)
@pytest.mark.one_in(3)
def test_right_results_pass_and_corrupted_ones_do_not(task):
    found = saved_results.verdicts(task)
    assert {code for kind, _, code in found if kind == "right"} == {0}
    assert {code for kind, _, code in found if kind == "corrupted"} in ({1}, {2}, {1, 2})


def test_float32_says_how_fine_the_check_was():
    X = (np.random.default_rng(0).normal(size=(5000, 16)) * np.arange(1, 17) + 20).astype(np.float32)
    model = decomposition.PCA(4).fit(X)
    report = unsupcheck.audit(X, model, strict=True)
    assert report and "in float32, a pass means that each law holds to 0.1%" in str(report)
    model.explained_variance_[1] *= 1.01
    assert not unsupcheck.audit(X, model)


def test_float32_does_not_vouch_for_a_parameter_that_the_laws_hardly_see():
    X = datasets.load_wine().data.astype(np.float32)
    _, result, settings = saved_results.JOBS["FactorAnalysis"](X)
    report = unsupcheck.audit(X, result | {"noise": result["noise"] * np.float32(1.05)}, **settings)
    assert not report or "may be further off" in " ".join(str(report).split())


def test_an_ill_conditioned_mixture_is_judged():
    result = gmm(CANCER)
    shuffled = {
        name: np.random.default_rng(0).permutation(result[name]) for name in ("labels", "responsibilities")
    }
    for change in (shuffled, {"labels": shuffled["labels"]}, {"log_likelihood": 1000.0}):
        assert unsupcheck.audit(CANCER, result | change, "gmm").exit_code == 1


def test_without_densities_labels_are_still_held_to_the_responsibilities_but_pass_nothing():
    X = np.c_[IRIS, np.ones(150)]
    result = gmm(X)
    result["covariances"] -= 1e-6 * np.eye(5)
    result["covariances"][:, -1] = result["covariances"][:, :, -1] = 0
    report = unsupcheck.audit(X, result, "gmm")
    assert report.exit_code == 2 and "no law on the main outputs" in report.error
    assert unsupcheck.audit(X, result | {"labels": result["labels"][::-1]}, "gmm").exit_code == 1


def test_a_likelihood_that_cannot_be_bounded_as_a_step_old_is_no_pass():
    model = decomposition.FactorAnalysis(2).fit(CANCER)
    result = {
        "loadings": model.components_.T,
        "noise": model.noise_variance_,
        "scores": model.transform(CANCER),
    }
    assert unsupcheck.audit(CANCER, result | {"log_likelihood": model.score(CANCER)}, "factor_analysis")
    assert not unsupcheck.audit(
        CANCER, result | {"log_likelihood": model.score(CANCER) - 0.05}, "factor_analysis"
    )


def test_a_large_ridge_is_taken_from_the_estimator():
    model = mixture.GaussianMixture(2, reg_covar=0.5, random_state=0).fit(IRIS)
    assert unsupcheck.audit(IRIS, model)
    model.reg_covar = 0.25
    assert unsupcheck.audit(IRIS, model).exit_code == 1


@pytest.mark.parametrize(
    ("labels", "code"), [([0, 0, 1, 2, 2], 0), ([0, 1, 1, 2, 2], 0), ([0, 0, 1, 1, 2], 1)]
)
def test_any_way_to_break_a_tie_is_right_and_no_other_cut(labels, code):
    X = [[0], [2], [4], [9], [10]]
    assert unsupcheck.audit(X, {"labels": labels}, "linkage", params={"method": "complete"}).exit_code == code


def test_the_commands_advice_works_as_printed(audit):  # noqa: F811
    labels = {"labels": cluster.KMeans(3, random_state=0).fit_predict(CANCER / CANCER.std(axis=0))}
    assert (
        "fit the standardized columns. If that is meant, add --standardize"
        in audit(kmeans, labels, data=CANCER)["text"]
    )
    assert audit(kmeans, labels, "--standardize", data=CANCER)["exit_code"] == 0
    assert "unsupcheck.audit(X, model)" in audit(kmeans, "model.joblib")["error"]


def test_random_labels_are_no_fixed_point_though_their_means_hardly_differ():
    X, groups = datasets.make_blobs(5000, centers=[[0, 0], [10, 10], [-10, 10]], random_state=0)
    assert unsupcheck.audit(X, {"labels": groups}, "kmeans")
    labels = np.random.default_rng(0).permutation(groups)
    means = [X[labels == j].mean(axis=0) for j in range(3)]
    for result in ({"labels": labels}, {"labels": labels, "centers": means}):
        assert unsupcheck.audit(X, result, "kmeans").exit_code == 1


@pytest.mark.parametrize("ddof", [0, 1])
def test_columns_may_be_standardized_with_either_divisor(audit, ddof):  # noqa: F811
    result = kmeans((IRIS - IRIS.mean(axis=0)) / IRIS.std(axis=0, ddof=ddof))
    assert "add standardize=True" in " ".join(str(unsupcheck.audit(IRIS, result)).split())
    assert unsupcheck.audit(IRIS, result, standardize=True)
    assert audit(kmeans, result, "--standardize")["exit_code"] == 0
    assert not unsupcheck.audit(IRIS, result | {"inertia": result["inertia"] * 0.99}, standardize=True)


def test_a_small_variance_does_not_hide_in_the_rounding_of_a_large_one():
    X = (np.random.default_rng(0).normal(size=(2000, 3)) * [20_000, 30, 10]).astype(np.float32)
    model = decomposition.PCA().fit(X)
    assert unsupcheck.audit(X, model)
    model.explained_variance_[1] *= 2
    assert not unsupcheck.audit(X, model)


def test_distances_may_be_symmetric_only_up_to_rounding():
    model = cluster.AgglomerativeClustering(3, metric="precomputed", linkage="average")
    D = 1 - np.corrcoef(CANCER[:60])
    assert unsupcheck.audit(D, model.fit(D))
    D[3, 5] += 0.01
    with pytest.raises(unsupcheck.UsageError, match="symmetric"):
        unsupcheck.audit(D, model)


def test_short_exact_numbers_are_not_taken_for_half_precision():
    report = unsupcheck.audit([[0], [2], [110], [112]], {"labels": [0, 0, 1, 1], "centers": [[1], [111]]})
    assert report and report.conventions["kmeans"]["dtype"] == "float64"


def test_an_approximate_objective_is_not_guessed_to_be_a_step_old():
    result = kmeans(IRIS)
    result["inertia"] *= 1.001
    report = unsupcheck.audit(IRIS, result, conventions={"approximate": True})
    assert report.exit_code == 2 and 'conventions={"objective_at": "previous"}' in report.error
    assert unsupcheck.audit(IRIS, result, conventions={"approximate": True, "objective_at": "previous"})


@pytest.mark.parametrize("job", ["silhouette", "Calinski-Harabasz", "Davies-Bouldin"])
@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_a_wrong_score_does_not_pass_on_columns_of_very_different_scales(job, precision):
    X = datasets.load_wine().data.astype(precision)
    _, result, settings = saved_results.JOBS[job](X)
    assert unsupcheck.audit(X, result, **settings).exit_code == 0
    assert unsupcheck.audit(X, result | {"values": -result["values"]}, **settings).exit_code == 1
