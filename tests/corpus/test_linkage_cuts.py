"""Labels of a linkage where the merges tie at the cut, and where the method is approximate."""

import numpy as np
import pytest
from scipy.cluster import hierarchy
from sklearn import cluster, datasets, neighbors

import unsupcheck
from unsupcheck.properties.catalogue import FUNCTIONS, LAWS
from unsupcheck.properties.evidence import worst


def holds(rows, k, labels, with_merges):
    X = np.array(rows, dtype=float)[:, None]
    fit = FUNCTIONS["linkage"].observe({"X": X, "method": "single", "k": k}, {}, frozenset(), raw=True)
    fit.accept({"labels": np.array(labels)} | ({"merges": hierarchy.linkage(X)} if with_merges else {}))
    findings = list(LAWS["linkage.cluster-count"](fit))
    assert findings
    return worst(findings) == 0


@pytest.mark.parametrize("with_merges", [False, True])
@pytest.mark.parametrize(
    ("labels", "right"),
    [
        ([0, 1, 2, 2, 3], True),
        ([0, 0, 1, 1, 2], True),
        ([0, 0, 0, 0, 0], False),
        ([0, 1, 2, 3, 4], False),
        ([0, 1, 2, 3, 3], False),
    ],
)
def test_k_above_the_distinct_rows_gives_k_clusters_or_the_distinct_rows(labels, right, with_merges):
    assert holds([0, 0, 5, 5, 9], 4, labels, with_merges) == right


@pytest.mark.parametrize(
    ("labels", "right"),
    [([0, 0, 0, 1], True), ([0, 1, 1, 2], True), ([0, 0, 0, 0], False), ([0, 1, 2, 2], False)],
)
def test_a_tie_at_the_cut_frees_only_the_tied_merges(labels, right):
    assert holds([0, 1, 2, 9], 3, labels, with_merges=True) == right


def exit_code(linkage, law, **declared):
    return unsupcheck.check(linkage, only=f"linkage.{law}", profile="quick", conventions=declared).exit_code


def test_a_check_finds_one_cluster_for_too_large_a_k(project):
    def linkage(X, method, k):
        too_many = k > len(np.unique(X, axis=0))
        return {"labels": hierarchy.fcluster(hierarchy.linkage(X, method), 1 if too_many else k, "maxclust")}

    assert exit_code(linkage, "cluster-count[ward]") == 1


@pytest.mark.parametrize(("named", "used"), [("ward", "single"), ("complete", "single"), ("single", "ward")])
def test_another_methods_labels_are_no_approximation(project, named, used):
    def linkage(X, method, k):
        return {"labels": hierarchy.fcluster(hierarchy.linkage(X, used), k, "maxclust")}

    assert exit_code(linkage, f"nearly-the-cut[{named}]", approximate=True) == 1


def test_rounding_may_break_the_tie_among_equal_rows():
    X = np.array([[0.0, 4], [0, 4], [0, 4], [1, 0], [4, 2], [4, 2]])
    merges = hierarchy.linkage(X, "single", "cosine")
    result = {"merges": merges, "labels": np.array([0, 0, 0, 1, 2, 3])}
    params = {"method": "single", "metric": "cosine", "k": 5}
    assert unsupcheck.audit(X, result, "linkage", params=params).exit_code == 0
    result["labels"] = np.array([0, 1, 2, 3, 3, 3])
    assert unsupcheck.audit(X, result, "linkage", params=params).exit_code == 1


def test_wards_linkage_among_near_neighbors_is_one(project):
    def linkage(X, method, k):
        graph = neighbors.kneighbors_graph(X, min(len(X) - 1, 15))
        return {
            "labels": cluster.AgglomerativeClustering(k, linkage=method, connectivity=graph).fit_predict(X)
        }

    assert exit_code(linkage, "nearly-the-cut[ward]", approximate=True) == 0


@pytest.mark.parametrize("method", ["single", "average", "ward"])
def test_a_low_merge_does_not_hide_in_the_rounding_of_a_high_one(method):
    X = datasets.load_wine().data.astype(np.float32)
    merges = hierarchy.linkage(X, method)
    assert unsupcheck.audit(X, {"merges": merges}, "linkage", params={"method": method}).exit_code == 0
    merges[0, 2] /= 2
    assert unsupcheck.audit(X, {"merges": merges}, "linkage", params={"method": method}).exit_code


def test_the_right_number_of_clusters_is_no_verdict_on_the_labels():
    X = datasets.load_wine().data
    labels = {"labels": np.arange(len(X)) % 3}
    report = unsupcheck.audit(
        X, labels, "linkage", params={"method": "ward"}, conventions={"approximate": True}
    )
    assert report.exit_code == 2


@pytest.mark.parametrize("method", ["single", "complete"])
@pytest.mark.parametrize("k", [3, 4, 5, 8])
def test_an_audits_tighter_bounds_break_no_tie(method, k):
    """The gaps are equal but for the last bits, so a cut by height may make all of those merges or none."""
    steps = np.arange(60)
    X = (steps + 13 * (steps // 10))[:, None] / 10
    merges = hierarchy.linkage(X, method)
    rounded = np.c_[merges[:, :2], merges[:, 2].round(9), merges[:, 3]]
    result = {"merges": merges, "labels": hierarchy.fcluster(rounded, k, "maxclust")}
    report = unsupcheck.audit(X, result, "linkage", params={"method": method, "k": k})
    assert report.exit_code == 0
