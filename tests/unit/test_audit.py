import json
import os
import zipfile
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy, vq
from sklearn import cluster, datasets, decomposition, metrics, mixture, preprocessing

from unsupcheck._audit import inputs as files
from unsupcheck._cli import main
from unsupcheck.properties.catalogue import FUNCTIONS

IRIS, SPECIES = datasets.load_iris(return_X_y=True)
TABLES = {"iris": IRIS, "wine": datasets.load_wine().data, "digits": datasets.load_digits().data[:400]}
WARD = ("--param", "method=ward")


def kmeans(X):
    model = cluster.KMeans(3, random_state=0).fit(X)
    return {"labels": model.labels_, "centers": model.cluster_centers_, "inertia": model.inertia_}


def silhouette(X):
    labels = kmeans(X)["labels"]
    return {"labels": labels, "values": metrics.silhouette_samples(X, labels)}


def calinski_harabasz(X):
    labels = kmeans(X)["labels"]
    return {"labels": labels, "values": metrics.calinski_harabasz_score(X, labels)}


def davies_bouldin(X):
    labels = kmeans(X)["labels"]
    return {"labels": labels, "values": metrics.davies_bouldin_score(X, labels)}


def linkage(X):
    merges = hierarchy.linkage(X, "ward")
    return {"merges": merges, "labels": hierarchy.fcluster(merges, 3, "maxclust")}


def gmm(X):
    model = mixture.GaussianMixture(3, random_state=0).fit(X)
    return {
        "weights": model.weights_,
        "means": model.means_,
        "covariances": model.covariances_,
        "responsibilities": model.predict_proba(X),
        "labels": model.predict(X),
        "log_likelihood": model.lower_bound_,
    }


def factor_analysis(X):
    model = decomposition.FactorAnalysis(1).fit(X)
    return {
        "loadings": model.components_.T,
        "noise": model.noise_variance_,
        "scores": model.transform(X),
        "log_likelihood": model.score(X),
    }


def pca(X):
    model = decomposition.PCA(2, svd_solver="full").fit(X)
    return {
        "components": model.components_,
        "variances": model.explained_variance_,
        "scores": model.transform(X),
    }


def standardized_pca(X):
    return pca(preprocessing.scale(X))


def ica(X):
    model = decomposition.FastICA(2, random_state=0).fit(X)
    return {"sources": model.transform(X), "unmixing": model.components_, "mixing": model.mixing_}


JOBS = (
    kmeans,
    silhouette,
    calinski_harabasz,
    davies_bouldin,
    linkage,
    gmm,
    factor_analysis,
    pca,
    standardized_pca,
    ica,
)
_fitted = cache(lambda job, table: job(TABLES[table]))


def saved(job, table="iris"):
    return {name: np.array(value) for name, value in _fitted(job, table).items()}


@pytest.fixture
def audit(tmp_path, monkeypatch, capsys):
    """The JSON report, with what was printed as `text` and the laws by their short names."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(job, result, *options, data=IRIS):
        if not isinstance(data, str):
            np.save("X.npy", data)
        if isinstance(result, dict):
            np.savez("result.npz", **result)
        words = ["audit", data if isinstance(data, str) else "X.npy", "--as", job.__name__]
        words += ["--result", result if isinstance(result, str) else "result.npz"] * (result is not None)
        words += WARD * (job is linkage and "--param" not in options)
        code = main([*words, "--json", "report.json", *options])
        report = json.loads(Path("report.json").read_text())
        assert report["exit_code"] == code
        laws = {law["id"].partition(".")[2]: law for law in report["laws"]}
        return report | laws | {"text": " ".join("".join(capsys.readouterr()).split())}

    return run


def statuses(report):
    return {law["status"] for law in report["laws"]} - {"skipped"}


def as_json(result, spell=float):
    spelled = np.vectorize(spell)
    lists = {name: (spelled(v) if v.dtype.kind == "f" else v).tolist() for name, v in result.items()}
    Path("result.json").write_text(json.dumps(lists))
    return "result.json"


@pytest.mark.parametrize(
    ("job", "table"),
    [(job, table) for job in JOBS for table in ("iris", "wine")]
    + [(job, "digits") for job in (kmeans, silhouette, calinski_harabasz, linkage, pca)],
)
@pytest.mark.one_in(3)
def test_right_results_pass(audit, job, table):
    assert statuses(audit(job, saved(job, table), data=TABLES[table])) == {"passed"}
    assert statuses(audit(job, as_json(saved(job, table)), data=TABLES[table])) == {"passed"}


@pytest.mark.parametrize("job", [kmeans, silhouette, linkage, gmm, pca])
def test_a_float32_job_is_recognized_even_as_text(audit, job):
    result = {name: np.array(value) for name, value in job(IRIS.astype(np.float32)).items()}
    shortest = {name: v.astype(str).astype(float) if v.dtype.kind == "f" else v for name, v in result.items()}
    for report in (audit(job, result), audit(job, as_json(shortest))):
        assert statuses(report) == {"passed"}
        assert [found["dtype"] for found in report["conventions"].values()] == ["float32"]


@pytest.mark.parametrize(
    ("job", "output", "law"),
    [
        (kmeans, "inertia", "reported-distortion"),
        (silhouette, "values", "matches-definition"),
        (calinski_harabasz, "values", "matches-definition"),
        (davies_bouldin, "values", "matches-definition"),
        (gmm, "covariances", "moments"),
        (gmm, "log_likelihood", "reported-likelihood"),
        (factor_analysis, "scores", "scores"),
        (pca, "variances", "variances"),
        (standardized_pca, "scores", "scores"),
        (ica, "mixing", "mixing-inverts"),
    ],
)
@pytest.mark.parametrize("factor", [0.9, 1.1])
def test_an_output_that_is_off_fails(audit, job, output, law, factor):
    result = saved(job)
    report = audit(job, result | {output: result[output] * factor})
    assert (report["exit_code"], report[law]["status"]) == (1, "failed")


@pytest.mark.parametrize(
    ("job", "output", "law"),
    [
        (kmeans, "labels", "nearest-center"),
        (gmm, "labels", "labels"),
        (silhouette, "values", "matches-definition"),
        (factor_analysis, "scores", "scores"),
        (pca, "scores", "scores"),
        (ica, "sources", "unmixes"),
    ],
)
def test_the_offending_row_is_named(audit, job, output, law):
    result = saved(job)
    result[output][7] = result[output][120]
    report = audit(job, result)
    assert report[law]["rows"] == [7]
    assert "Offending rows, from 0: 7." in report["text"]


def test_a_wrong_height_names_the_rows_of_its_merge(audit):
    merges = saved(linkage)["merges"]
    merges[3, 2] += 0.5
    assert audit(linkage, {"merges": merges})["heights"]["rows"] == sorted(merges[3, :2])


@pytest.mark.parametrize(("output", "value"), [("labels", 3), ("responsibilities", np.nan)])
def test_invalid_rows_are_named(audit, output, value):
    result = saved(gmm)
    result[output][9] = value
    law = audit(gmm, result)["valid-outputs"]
    assert (law["status"], law["rows"]) == ("failed", [9])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.one_in(2)
def test_one_wrong_label_among_many(audit, dtype):
    rng = np.random.default_rng(0)
    planted = 5 * rng.normal(size=(8, 4))
    X = (planted[rng.integers(8, size=60_000)] + rng.normal(size=(60_000, 4))).astype(dtype)
    model = cluster.KMeans(8, init=planted).fit(X)
    result = {"labels": model.labels_, "centers": model.cluster_centers_, "inertia": model.inertia_}
    right = audit(kmeans, result, data=X)
    assert right["exit_code"] == 0 and "/60,000]" in right["text"]
    assert right["reported-distortion"]["status"] == "passed"
    result["labels"][41_234] = (result["labels"][41_234] + 1) % 8
    law = audit(kmeans, result, data=X)["nearest-center"]
    assert (law["status"], law["rows"], law["counterexample"]) == ("failed", [41_234], None)


def test_a_large_mixture_is_taken_in_parts(audit):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(26_000, 20)) + 8 * np.eye(20)[np.arange(26_000) % 20]
    model = mixture.GaussianMixture(20, covariance_type="tied", means_init=8 * np.eye(20), tol=1).fit(X)
    result = {"weights": model.weights_, "means": model.means_, "covariances": [model.covariances_] * 20}
    report = audit(gmm, result | {"log_likelihood": model.score(X) - 1e-3}, data=X)
    assert statuses(report) == {"passed"}
    assert report["conventions"]["gmm__tied"]["objective_at"] == "previous"


@pytest.mark.parametrize(
    ("job", "output", "change", "convention", "value", "other"),
    [
        (kmeans, "labels", lambda labels: labels + 1, "label_base", 1, 0),
        (kmeans, "inertia", lambda J: J / 150, "objective", "mean", "sum"),
        (kmeans, "inertia", lambda J: J * 1.001, "objective_at", "previous", "final"),
        (pca, "variances", lambda variances: variances * 149 / 150, "ddof", 0, 1),
        (linkage, "merges", lambda merges: merges ** [1, 1, 2, 1], "ward_height", "squared", "distance"),
        (gmm, "log_likelihood", lambda mean: mean * 150, "objective", "sum", "mean"),
        (gmm, "weights", lambda weights: weights, "ridge", 1e-6, 0),
    ],
)
def test_conventions_are_inferred_and_can_be_pinned(audit, job, output, change, convention, value, other):
    result = saved(job)
    result[output] = change(result[output])
    report = audit(job, result)
    assert statuses(report) == {"passed"}
    assert [found[convention] for found in report["conventions"].values()] == [value]
    assert audit(job, result, "--declare", f"{convention}={other}")["exit_code"] == 1


def test_a_job_that_stopped_at_its_cap(audit):
    centers, labels = vq.kmeans2(IRIS, IRIS[:3], iter=1, minit="matrix")
    result = {"centers": centers, "labels": labels}
    assert "add --param max_iter=N" in audit(kmeans, result)["text"]
    report = audit(kmeans, result, "--param", "max_iter=1")
    assert report["conventions"]["kmeans"]["assignments_at"] == "previous"
    assert (report["exit_code"], report["fixed-point"]["status"]) == (0, "undecided")
    assert audit(kmeans, result, "--param", "max_iter=1", "--strict")["exit_code"] == 1


def test_a_failure_says_what_to_declare(audit):
    result = dict(zip(("centers", "inertia"), vq.kmeans(IRIS, 3, seed=0)))
    assert "--declare distance=unsquared" in audit(kmeans, result)["reported-distortion"]["hint"]
    assert statuses(audit(kmeans, result, "--declare", "distance=unsquared")) == {"passed"}


def test_a_known_mistake_is_named(audit):
    values = metrics.silhouette_samples(IRIS, SPECIES, metric="manhattan")
    assert (
        "city-block" in audit(silhouette, {"labels": SPECIES, "values": values})["matches-definition"]["hint"]
    )


@pytest.mark.parametrize(("decimals", "status"), [(10, "passed"), (6, "passed"), (3, "undecided")])
def test_rounding_is_no_failure_and_hides_no_large_one(audit, decimals, status):
    result = saved(silhouette)
    result["values"] = result["values"].round(decimals)
    report = audit(silhouette, result)
    assert report["matches-definition"]["status"] == status
    assert "Save the result in full precision" in report["text"]
    result["values"][5] -= 0.02
    law = audit(silhouette, result)["matches-definition"]
    assert (law["status"], law["rows"]) == ("failed", [5])


def test_labels_from_a_column_or_a_file(audit):
    frame = pd.DataFrame(IRIS, columns=list("abcd"))
    labels = pd.Series(np.array(["x", "y", "z"])[saved(kmeans)["labels"]], name="group")
    frame.assign(group=labels).to_csv("table.csv", sep=";", decimal=",")
    labels.to_csv("labels.csv")
    for options in (("--labels", "group"), ("--labels", "labels.csv"), ("--result", "labels.csv")):
        report = audit(kmeans, None, *options, "--decimal", ",", data="table.csv")
        assert report["fixed-point"]["status"] == "passed"
    values = {"values": saved(silhouette)["values"]}
    assert statuses(audit(silhouette, values, "--labels", "labels.csv")) == {"passed"}


def test_past_the_limit_a_sample_is_offered_and_labeled(audit, monkeypatch):
    for job in (silhouette, linkage):
        monkeypatch.setitem(vars(FUNCTIONS[job.__name__].auditing), "most_rows", 100)
        assert "limit is 100 rows, and the data has 150. Add --sample" in audit(job, saved(job))["error"]
        report = audit(job, saved(job), "--sample", "60", "--seed", "3")
        assert statuses(report) == {"passed"}
        assert "a sample" in report["subject"] and "of 150 rows, seed 3" in report["warnings"][0]


def test_a_sample_names_rows_of_the_whole_table(audit):
    result = saved(silhouette)
    rows = audit(silhouette, result | {"values": result["values"] - 0.01}, "--sample", "40")
    assert len(rows["matches-definition"]["rows"]) == 40
    merges = saved(linkage)["merges"]
    rows = audit(linkage, {"merges": merges + np.array([0, 0, 1, 0])}, "--sample", "40")["heights"]["rows"]
    assert rows in np.sort(merges[:, :2]).tolist()


def test_a_broken_tree_fails_even_under_a_sample(audit):
    report = audit(linkage, {"merges": saved(linkage)["merges"] + [1, 1, 0, 0]}, "--sample", "40")
    assert report["exit_code"] == 1 and "1-based" in report["valid-outputs"]["hint"]


def test_a_sample_bounds_a_mean_silhouette(audit):
    result = {"labels": SPECIES, "values": metrics.silhouette_score(IRIS, SPECIES)}
    report = audit(silhouette, result, "--sample", "140")
    assert report["exit_code"] == 0 and "only to within 0.55" in report["text"]
    assert audit(silhouette, result | {"values": -0.5}, "--sample", "140")["exit_code"] == 1


def test_junit_and_html(audit):
    result = saved(kmeans)
    result["labels"][7] = result["labels"][120]
    audit(kmeans, result, "--junit", "report.xml", "--html", "report.html", "--only", "kmeans.nearest*")
    (case,) = ElementTree.parse("report.xml").iter("testcase")
    assert "Offending rows, from 0: 7." in case.find("failure").text
    assert Path("report.html").read_text(encoding="utf-8").count("<img") == 2  # the rows, and the centers


@pytest.mark.parametrize(
    ("job", "result", "options", "message"),
    [
        (kmeans, {"labels": SPECIES[1:]}, (), "the data has 150 rows, but there are 149 labels"),
        (kmeans, {"centers": IRIS[:3, :2]}, (), "d = 4 columns"),
        (kmeans, {"centers": IRIS[:3].T}, (), "Save centers transposed"),
        (kmeans, {"centres": IRIS[:3]}, (), "Did you mean 'centers'?"),
        (kmeans, {"labels": SPECIES / 2}, (), "row 50 (from 0) is 0.5"),
        (kmeans, {"labels": SPECIES.astype(object)}, (), "never unpickled"),
        (kmeans, {"centers": IRIS[:3] + 0j}, (), "real numbers"),
        (kmeans, {"inertia": 78.85}, ("--param", "k=3"), "no law was decided"),
        (kmeans, {"labels": SPECIES, "predicted": [0]}, (), "X_new"),
        (kmeans, {"labels": SPECIES}, ("--param", "k=0"), "whole number from 1"),
        (kmeans, {"labels": SPECIES}, ("--declare", "ddof=1"), "kmeans has no ddof"),
        (kmeans, {"labels": SPECIES}, ("--only", "kmeans.em-limit"), "selects no law"),
        (kmeans, {"labels": SPECIES}, ("--labels", "1"), "Leave one out"),
        (kmeans, {"centers": IRIS[:3] * 1e200}, (), "too large"),
        (kmeans, {}, (), "holds none of"),
        (kmeans, None, (), "give the result"),
        (kmeans, "absent.npz", (), "cannot read absent.npz"),
        (silhouette, {"values": 0.5}, (), "needs the labels"),
        (silhouette, {"values": 0.5, "labels": SPECIES}, ("--sample", "1"), "--sample must be"),
        (linkage, {"labels": SPECIES}, ("--param", "method=nearest"), "one of: ward"),
        (pca, {"scores": IRIS[1:, :2]}, (), "m = 150 rows"),
    ],
)
def test_bad_input_is_a_clear_error(audit, job, result, options, message):
    report = audit(job, result, *options)
    assert report["exit_code"] == 2 and message in report["error"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("r.npz", "labels", "not an .npz file"),
        ("r.json", '{"labels": [0,', "not valid JSON"),
        ("r.json", "[0, 1]", "must hold one object"),
        ("r.json", '{"centers": [[1, 2], [3]]}', "regular array"),
        ("r.csv", "0\n" + "1\n0\n" * 75, "add --header"),
    ],
)
def test_a_bad_file_is_a_clear_error(audit, name, text, message):
    Path(name).write_text(text)
    assert message in audit(kmeans, name)["error"]


def test_an_archive_is_measured_before_it_is_unpacked(audit, monkeypatch):
    monkeypatch.setattr(files, "MOST_BYTES", 1000)
    with zipfile.ZipFile("r.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("labels.npy", bytes(2000))
    assert "unpacks to 2,000 bytes" in audit(kmeans, "r.npz")["error"]
