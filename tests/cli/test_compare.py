"""`unsupcheck compare`."""

import shlex
from pathlib import Path

import pytest

from tests.corpus.catalogue import BASES
from tests.project import PCA, cli, mostly_slow, read

pytestmark = pytest.mark.usefixtures("project")

KMEANS = """\
import numpy as np

def nearest(X, C):
    return ((X[:, None] - C) ** 2).sum(axis=2).argmin(axis=1)

def kmeans(X, k, seed, init=None, max_iter=100):
    X = X.astype(float)
    C = X[np.random.default_rng(seed).permutation(len(X))[:k]] if init is None else init * 1.0
    for n_iter in range(1, max_iter + 1):
        z, old = nearest(X, C), C
        C = np.array([X[z == j].mean(axis=0) if j in z else C[j] for j in range(k)])
        if (nearest(X, C) == z).all():
            break
    return {"centers": C, "inertia": ((X - C[nearest(X, C)]) ** 2).sum(), "labels": nearest(X, C)}
"""
_EXPANDED = ("((X[:, None] - C) ** 2).sum(axis=2)", "((C * C).sum(axis=1) - 2 * X @ C.T)")
_BACKWARDS = ("X[z == j].mean(axis=0)", "(X[z == j][::-1] / (z == j).sum()).sum(axis=0)")
_BY_EIGH = (
    "_, singular, Vt = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)",
    "w, V = np.linalg.eigh(np.atleast_2d(np.cov(X.T, bias=True)))\n"
    "    singular, Vt = (w[::-1].clip(0) * len(X)) ** 0.5, -V.T[::-1]",
)


def compare(old, *edits, seed=0):
    new = old
    for before, after in edits:
        assert before in new
        new = new.replace(before, after)
    Path("old.py").write_text(old)
    Path("new.py").write_text(new)
    return cli("compare", "old.py", "new.py", "--profile", "quick", "--seed", seed, "--json", "report.json")


def differences():
    return [one for pair in read("report.json")["pairs"] for one in pair["differences"]]


@pytest.mark.parametrize("seed", mostly_slow(range(20), lambda seed: seed == 0))
def test_reordered_arithmetic_is_alike(seed):
    for old, *edits in ((KMEANS, _EXPANDED, _BACKWARDS), (PCA, _BY_EIGH)):
        result = compare(old, *edits, seed=seed)
        assert result.code == 0, result.out


def test_other_starts_of_the_same_kind_are_alike():
    result = compare(KMEANS, ("default_rng(seed)", "default_rng(seed + 1000)"))
    assert result.code == 0 and read("report.json")["pairs"][0]["trials"] >= 60
    assert "only the objective" not in result.out


def test_without_a_shared_start_the_report_says_that_no_values_were_compared():
    without_init = KMEANS.replace("init=None, ", "").replace(" if init is None else init * 1.0", "")
    result = compare(without_init, ("default_rng(seed)", "default_rng(seed + 1000)"))
    assert result.code == 0 and "only the objective was compared" in " ".join(result.out.split())


def test_worse_starts_differ_in_distribution():
    start = "X[np.random.default_rng(seed).permutation(len(X))[:k]]"
    assert compare(KMEANS, (start, "X.min(axis=0) + np.arange(k)[:, None]")).code == 1
    assert [one["kind"] for one in differences()] == ["distribution"]


def test_the_fate_of_an_empty_cluster_is_shrunk_and_replayed():
    assert compare(KMEANS, ("else C[j]", "else X[((X - C[z]) ** 2).sum(axis=1).argmax()]")).code == 1
    first = next(one for one in differences() if one["kind"] == "value")
    replay = shlex.split(first["replay"])[1:]
    assert len(first["counterexample"]["X"]) <= 4 and first["oracle"] is not None and cli(*replay).code == 1
    Path("new.py").write_text(KMEANS)
    assert cli(*replay).code == 0


def test_a_convention_and_an_exception_are_differences():
    compare(PCA, ("/ len(X)", "/ (len(X) - 1)"), ("    _, singular", "    assert k < 3\n    _, singular"))
    found = {one["kind"]: (one["old"], one["new"]) for one in differences()}
    assert found["convention"] == (0, 1) and found["exception"] == ("returned", "raised AssertionError")


def test_one_subject_compares_its_variants():
    Path("subject.py").write_text(PCA + PCA.replace("def pca", "def pca__halved").replace("** 2", "** 2 / 2"))
    result = cli("compare", "subject.py", "--cases", 5)
    assert result.code == 1 and "pca against pca__halved: different" in result.out


@pytest.mark.parametrize("function", ["linkage", "factor_analysis", "ica", "kmeans_plus_plus", "silhouette"])
@pytest.mark.one_in(3)
def test_a_subject_is_like_itself(function):
    path = BASES / f"{function}.py"
    only = ("--only", "linkage__average") * (function == "linkage")
    assert cli("compare", path, path, "--cases", 3, *only).code == 0


def test_nothing_to_compare_is_an_error():
    assert compare(PCA, ("def pca", "def standardized_pca")).refused("no function in common")
    assert cli("compare", "old.py").refused("no two variants")
