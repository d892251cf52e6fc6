"""A failure points at the line that it comes from, where there is evidence for one."""

import csv
import json
import os
from pathlib import Path

import pytest

import unsupcheck
from tests.corpus.running import module_from
from tests.project import CASE, HALVED, LAW, PCA, ROOT, SILHOUETTE, check, cli, run_pytest, write_subject
from unsupcheck._run import driver
from unsupcheck._settings import Source
from unsupcheck._subject import connect
from unsupcheck._subject.worker.answering import REWRITING

pytestmark = pytest.mark.usefixtures("project")

# No single edit mends this: each row's distance to itself counts towards its mean.
OWN_ROW = """\
import numpy as np

def silhouette(X, labels):
    values = []
    for row, label in zip(X, labels):
        distances = np.linalg.norm(X - row, axis=1)
        a = distances[labels == label].mean()
        b = min(distances[labels == other].mean() for other in set(labels) - {label})
        values.append((b - a) / max(a, b, 1e-300) if (labels == label).sum() > 1 else 0)
    return np.array(values)
"""
STALE_MEANS = """\
import numpy as np

class Mixture:
    def step(self, X, weights, means, covariances):
        densities = []
        for weight, mean, covariance in zip(weights, means, covariances):
            squares = ((X - mean) @ np.linalg.inv(covariance) * (X - mean)).sum(axis=1)
            densities.append(np.log(weight) - (squares + np.linalg.slogdet(covariance)[1]) / 2)
        shares = np.exp(densities - np.max(densities, axis=0))
        shares /= shares.sum(axis=0)
        counts = shares.sum(axis=1)
        moved = shares @ X / counts[:, None]
        scatters = []
        for j in range(len(counts)):
            deviations = X - means[j]
            scatters.append(shares[j] * deviations.T @ deviations / counts[j])
        return {"weights": counts / len(X), "means": moved, "covariances": scatters}

def gmm(X, k, init, max_iter):
    for _ in range(min(max_iter, 2)):
        init = Mixture().step(X.astype(float), **init)
    return init
"""


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """So that a busy machine finds what an idle one does."""
    monkeypatch.setattr(driver, "_LEAST_LOCATING", 30)
    monkeypatch.setattr(driver, "_MOST_LOCATED", 1)


def source_of(text, only=LAW):
    Path("subject.py").write_text(text, encoding="utf-8")
    result = check(only=only)
    assert result.code == 1 and Path("subject.py").read_text(encoding="utf-8") == text
    return result.report["causes"][0]["source"]


def test_the_example_shows_its_line_and_an_edit():
    result = check(subject=ROOT / "examples/my_kmeans.py", only="kmeans.nearest-center")
    source = result.report["causes"][0]["source"]
    assert (Path(source["file"]).name, source["line"], source["function"]) == ("my_kmeans.py", 22, "predict")
    assert source["edit"] == source["text"].replace("np.abs", "np.square")
    assert source["expected"] != source["actual"]
    assert "my_kmeans.py, line 22, in predict:" in result.out and source["edit"] in result.out


def test_a_stale_variable_is_replaced():
    source = source_of(STALE_MEANS, only="gmm.one-step")
    assert (source["line"], source["edit"]) == (15, "deviations = X - moved[j]")


def test_a_misspelt_name_is_mended():
    text = STALE_MEANS.replace("X - means[j]", "X - moved[j]").replace("shares /= ", "sharse = shares / ")
    source = source_of(text, only="gmm.one-step")
    assert (source["line"], source["edit"]) == (10, "shares = shares / shares.sum(axis=0)")


def test_a_missing_centering_is_added():
    source = source_of(PCA.replace("X - X.mean(axis=0)", "X"), only="pca.eigenvectors")
    assert source["line"] == 5 and "X.mean(axis=0)" in source["edit"]


def test_the_trace_finds_what_no_edit_mends():
    source = source_of(OWN_ROW)
    assert (source["line"], source["edit"]) == (7, None)
    expected, actual = (json.loads(source[side]) for side in ("expected", "actual"))
    assert all(right >= wrong for right, wrong in zip(expected, actual, strict=True)) and expected != actual


def test_a_crash_points_at_the_authors_last_line_and_a_raise_at_its_function():
    crash = source_of(SILHOUETTE.format(fault="np.linalg.inv(s)"))
    assert (crash["line"], crash["text"]) == (14, "np.linalg.inv(s)")
    refusal = source_of(SILHOUETTE.format(fault="raise ValueError('no')"))
    assert (refusal["line"], refusal["function"]) == (None, "silhouette")


def test_a_sibling_and_a_notebook_are_named():
    Path("scores.py").write_text(OWN_ROW)
    wrapper = "{}\ndef silhouette(X, labels):\n    return theirs.silhouette(X, labels)\n"
    assert source_of(wrapper.format("import scores as theirs"))["file"] == "scores.py"
    cells = [{"cell_type": "code", "source": text} for text in OWN_ROW.split("\n\n")]
    Path("work.ipynb").write_text(json.dumps({"cells": cells}))
    source = source_of(
        wrapper.format("import unsupcheck\ntheirs = unsupcheck.load_definitions('work.ipynb')")
    )
    assert (source["file"], source["cell"], source["line"]) == ("work.ipynb", 2, 5)


def test_edits_that_hang_or_exit_cost_only_themselves():
    traps = "count = 0\n    while count < 0: print(count)\n    if count > 0: os._exit(3)\n    "
    source = source_of(SILHOUETTE.format(fault=f"{traps}s = (s + count) * 2"))
    assert source["line"] == 17 and source["edit"]


def test_an_edit_that_breaks_a_passing_case_is_not_kept():
    """To halve it, on line 14, would mend the wide cases and break the narrow ones."""
    source = source_of(SILHOUETTE.format(fault="s = s * 1 / 1\n    if X.shape[1] > 2: s = np.add(s, s)"))
    assert source["line"] == 15


def test_the_search_keeps_to_its_time(monkeypatch):
    monkeypatch.setattr(driver, "_MOST_LOCATING", 0)
    assert source_of(SILHOUETTE.format(fault=HALVED)) is None


def test_code_without_a_source_keeps_its_verdict():
    report = unsupcheck.check(module_from(OWN_ROW), only=LAW, profile="quick")
    assert report.exit_code == 1 and report.causes[0][0].explanation.source is None


def test_an_edit_ends_with_its_call():
    Path("subject.py").write_text("def double(X):\n    return 2 * X\n")
    file = str(Path("subject.py").resolve())

    with connect(Source("subject.py")) as worker:

        def call(body):
            functions = [(file, 1, "double", f"def double(X):\n    {body}")]
            rewriting = {REWRITING: {"functions": functions, "seconds": 0.05}} if body else {}
            return worker.call("double", {"X": 1} | rewriting, seed=0, timeout=5)

        assert call("return 3 * X").outputs["values"] == 3
        assert call("while True: pass").status != "ok"
        assert call(None).outputs["values"] == 2


def test_each_report_has_the_line():
    write_subject(f"{HALVED}  # 100%0A, ::error::", name="a,b.py")
    os.environ["GITHUB_ACTIONS"] = "true"
    result = check("--csv", "grades.csv", subject="a,b.py")
    (row,) = csv.DictReader(Path("grades.csv").read_text().splitlines())
    assert (row["file"], row["line"]) == ("a,b.py", "14") and row["text"].startswith(HALVED)
    (annotation,) = [
        line for line in (result.out + result.err).splitlines() if line.lstrip().startswith("::")
    ]
    assert annotation.startswith(f"::error file=a%2Cb.py,line=14,title={LAW}::") and "100%250A" in annotation
    assert "a,b.py, line 14, in silhouette" in cli("replay", CASE).out


def test_pytest_shows_the_line():
    Path("subject.py").write_text(SILHOUETTE.format(fault="np.linalg.inv(s)"))
    call = f"unsupcheck.as_tests('subject.py', only='{LAW}', profile='quick')"
    Path("test_it.py").write_text(f"import unsupcheck\ntest_laws = {call}\n")
    ((outcome, text),) = run_pytest()[1].values()
    assert outcome == "failure" and "Look at subject.py, line 14" in text
