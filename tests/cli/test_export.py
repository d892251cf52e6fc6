"""An exported test fails on the faulty code, passes on the mended code, and needs no unsupcheck."""

import json
import sys
from pathlib import Path

import pytest

from tests.project import (
    CASE,
    HALVED,
    LAW,
    PCA,
    ROOT,
    check,
    cli,
    edit,
    mostly_slow,
    python,
    read,
    write_subject,
)

pytestmark = pytest.mark.usefixtures("project")

RUN = """
import runpy, sys
sys.modules["unsupcheck"] = None
(test,) = [f for name, f in runpy.run_path("test_it.py").items() if name.startswith("test_")]
test()
"""

LIBRARY = """\
import numpy as np


class KMeans:
    def __init__(self, n_clusters, max_iter=300, random_state=None, algorithm="lloyd"):
        self.n_clusters, self.max_iter, self.random_state = n_clusters, max_iter, random_state
        self.algorithm = algorithm
        if algorithm not in ("lloyd", "elkan"):
            raise ValueError(algorithm)

    def fit(self, X):
        X = np.asarray(X, dtype=float)
        rows = np.unique(X, axis=0)
        centers = np.random.default_rng(self.random_state).permutation(rows)[: self.n_clusters]
        if len(centers) < self.n_clusters:
            raise ValueError("too few different rows")
        for _ in range(min(self.max_iter, 20)):
            labels = ((X[:, None] - centers) ** 2).sum(axis=2).argmin(axis=1)
            for j in set(labels):
                centers[j] = X[labels == j].mean(axis=0)
        table = ((X[:, None] - centers) ** 2).sum(axis=2)
        self.cluster_centers_, self.labels_ = centers, table.argmin(axis=1)
        self.inertia_ = table.min(axis=1).sum()
        {fault}
        return self

    def predict(self, X):
        return ((np.asarray(X)[:, None] - self.cluster_centers_) ** 2).sum(axis=2).argmin(axis=1)
"""
STALE = "self.cluster_centers_ = vars(self).setdefault('_first', centers)"
# Another right result, with the clusters in reverse.
REVERSED = "self.cluster_centers_, self.labels_ = centers[::-1], len(centers) - 1 - self.labels_"


def export(case=CASE, *words):
    result = cli("export", case, *words, "-o", "test_it.py")
    assert result.code == 0, result.err
    return Path("test_it.py").read_text()


def outcome():
    return python("-B", "-c", RUN)


def first_case(result):
    return result.report["causes"][0]["replay"]


@pytest.mark.parametrize(
    ("fault", "only", "shown"),
    mostly_slow(
        [
            (HALVED, LAW, "Not equal to tolerance"),
            ("s[0] = np.nan", "silhouette.valid-outputs", "AssertionError"),
            ("s[len(s)]", "silhouette.valid-outputs", "IndexError"),
            ("ctypes.string_at(0)", "silhouette.valid-outputs", ""),
            ("X += 1", "silhouette.inputs-untouched", "AssertionError"),
            ("s[0] /= 2", "silhouette.invariance", "AssertionError"),
            ("time.sleep(99)", "silhouette.valid-outputs", "it hangs"),
        ],
        quick=lambda fault, only, shown: "sleep" not in fault and "string_at" not in fault,
    ),
)
def test_it_fails_on_the_fault_and_passes_once_that_is_mended(fault, only, shown):
    write_subject(fault)
    result = check("--cases", 5, "-j", 1, "--timeout", 2 if "sleep" in fault else 10, only=only)
    assert len(export(first_case(result), "--timeout", 2 if "sleep" in fault else 10).splitlines()) < 35
    failing = outcome()
    assert failing.code and shown in failing.err
    write_subject()
    assert outcome().code == 0


@pytest.mark.parametrize(
    ("fault", "only"),
    [
        ("self.inertia_ *= 0.5", "kmeans.reported-distortion"),
        ("if self.algorithm == 'elkan': self.labels_ = table.argmax(axis=1)", "kmeans.nearest-center"),
        (STALE, "kmeans.sequences"),
    ],
    ids=["a formula of the outputs", "an option", "a sequence"],
)
@pytest.mark.one_in(2)
def test_code_without_a_wrapper_may_be_mended_to_another_right_result(fault, only):
    Path("lib.py").write_text(LIBRARY.format(fault=fault))
    export(first_case(check("--cases", 8, "-j", 1, subject="lib:KMeans", only=only)))
    assert "AssertionError" in outcome().err
    Path("lib.py").write_text(LIBRARY.format(fault=REVERSED))
    assert outcome().code == 0


@pytest.mark.slow
def test_of_a_notebook_only_the_definitions_run():
    def write(fault):
        cells = ["%matplotlib inline", LIBRARY.format(fault=fault), "KMeans(2).fit(np.load('absent.npy'))"]
        notebook = {"cells": [{"cell_type": "code", "source": cell} for cell in cells]}
        Path("my kmeans.ipynb").write_text(json.dumps(notebook))

    write("self.inertia_ *= 0.5")
    export(first_case(check("-j", 1, subject="my kmeans.ipynb", only="kmeans.reported-distortion")))
    assert "AssertionError" in outcome().err
    write("")
    assert outcome().code == 0


@pytest.mark.slow
def test_a_built_in_subjects_known_case():
    entry = read(ROOT / "unsupcheck/subjects/sklearn.known.json")["failures"][0]
    Path("case.json").write_text(json.dumps({"format": 1, "origin": {"subject": "sklearn"}} | entry))
    export("case.json")
    assert "test_it.py" in outcome().err


def test_text_from_the_case_file_stays_data():
    write_subject(HALVED)
    check("--cases", 5, "-j", 1)
    attack = "'''\"\"\")\nopen('attacked', 'w')\n#"
    Path(f"{attack}.py").write_text(Path("subject.py").read_text())
    origin = {"name": attack, "subject": f"{attack}.py"}
    edit(
        CASE,
        reason=attack,
        cause=attack,
        kind=attack,
        origin=origin,
        case=read(CASE)["case"] | {attack: attack},
    )
    export()
    assert "AssertionError" in outcome().err and not Path("attacked").exists()


def test_it_starts_no_interpreter_on_the_files_word_and_overwrites_only_its_own():
    write_subject(HALVED)
    check("--cases", 5, "-j", 1, "--python", sys.executable)
    assert cli("export", CASE).refused("export starts no command")
    assert cli("export", CASE, "--python", sys.executable, "-o", "subject.py").refused("left as it is")
    assert export(CASE, "--python", sys.executable) == export(CASE, "--python", sys.executable)
    write_subject()
    assert cli("export", CASE, "subject.py").refused("the law holds on this case now")


def test_mended_code_may_choose_either_sign():
    write_subject(more=PCA.replace("X - X.mean(axis=0)", "X * 1.0"))
    export(first_case(check("--cases", 5, "-j", 1, only="pca.eigenvectors")))
    assert "AssertionError" in outcome().err
    for sign in ("", "-"):
        write_subject(more=PCA.replace("Vt[:k]", f"{sign}Vt[:k]"))
        assert outcome().code == 0


def test_a_statistical_law_is_refused():
    write_subject(HALVED)
    check("--cases", 5, "-j", 1)
    edit(CASE, law="kmeans.recovery", case={"X": [[[0], [1]], [[0], [2]]], "k": 2, "seed": 0})
    assert cli("export", CASE).refused("the law is statistical") and not list(Path().glob("test_*"))
