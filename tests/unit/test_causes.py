"""The grade, and which cause a report opens with."""

from pathlib import Path

import pytest

import unsupcheck
from tests.corpus.catalogue import EVERY_FAULT
from tests.corpus.running import module_from
from tests.project import HALVED, PCA, SINGLETONS, check, write_subject

pytestmark = pytest.mark.usefixtures("project")

_ONE_COLUMN = "if X.shape[1] == 1: raise ValueError('needs two columns')"


@pytest.mark.parametrize(
    ("fault", "grade", "code"), [("", "right", 0), (SINGLETONS, "edges", 0), (HALVED, "wrong", 1)]
)
@pytest.mark.one_in(2)
def test_allow_edges_lets_only_edge_cases_through(fault, grade, code):
    write_subject(fault)
    result = check("--allow-edges")
    assert (result.report["functions"]["silhouette"]["grade"], result.code) == (grade, code)
    assert check().code == bool(fault)


def test_an_edge_case_does_not_hide_a_fault_on_ordinary_data():
    write_subject(f"{_ONE_COLUMN}\n    {HALVED}")
    result = check("--allow-edges", only=None)
    first, second = result.report["causes"]
    assert result.code == 1 and (first["edge"], second["edge"]) == (False, True)
    assert "silhouette.matches-definition" in first["laws"] and second["laws"] == ["silhouette.valid-outputs"]


def test_a_crash_is_one_failure_that_shows_the_authors_line():
    write_subject(_ONE_COLUMN)
    result = check(only=None)
    assert [law for law, row in result.laws.items() if row["status"] not in ("passed", "skipped")] == [
        "silhouette.valid-outputs"
    ]
    assert "needs two columns')" in result.out and "subject.py" in result.out


def test_two_bugs_in_two_variants_are_two_causes():
    body = PCA.partition("def pca")[2]
    one, other = body.replace("/ len(X)", "/ 7"), body.replace("Vt[:k]", "Vt[::-1][:k]")
    Path("subject.py").write_text(f"import numpy as np\ndef pca__one{one}def pca__other{other}")
    causes = check("--only", "pca.eigenvectors", only="pca.variances").report["causes"]
    assert {cause["variant"] for cause in causes} == {"one", "other"}


@pytest.mark.parametrize(("change", "advised"), [("** 2", True), ("** 2 * (1 + (len(X) > 9))", False)])
def test_a_declaration_is_advised_only_if_it_explains_the_failure(change, advised):
    Path("subject.py").write_text(PCA.replace("** 2 / len(X)", change))
    result = check(only="pca.variances")
    assert result.code == 1 and ("CONVENTIONS" in result.out) == advised


@pytest.mark.parametrize("seed", range(4))
def test_a_fault_that_most_ordinary_cases_hide_is_not_put_down_to_edge_cases(seed):
    fault = module_from(EVERY_FAULT["pca/ratios-of-the-sketch"].source())
    report = unsupcheck.check(fault, only="pca.sketched-variances", profile="quick", seed=seed)
    assert report.grades == {"pca": "wrong"}
