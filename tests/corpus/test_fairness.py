"""What correct code may do without being accused, and the broken code that must not hide behind it."""

from pathlib import Path

import numpy as np
import pytest

import unsupcheck
from tests.corpus.catalogue import BASES
from tests.corpus.running import module_from
from tests.project import PCA, check, cli, write_subject
from unsupcheck.fixtures.case import Case
from unsupcheck.properties.catalogue import LAWS

pytestmark = pytest.mark.usefixtures("project")


def edited(function, *edits):
    text = (BASES / f"{function}.py").read_text(encoding="utf-8")
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    return text


def checked(text, **settings):
    Path("subject.py").write_text(text)  # so that a traceback has its lines
    return unsupcheck.check(unsupcheck.load_definitions("subject.py"), profile="quick", **settings)


def failed(report):
    return {law.id for law in report.laws if law.status == "failed"}


FIRST_LINE = "    X = np.array(X, dtype=float)\n"


@pytest.mark.parametrize(
    ("guard", "note"),
    [
        ("if tol <= 0: raise ValueError('tol must be positive')", "gets tol = 1e-12 in place of 0"),
        ("assert seed is None or seed > 0", "gets seed = 100 in place of 0"),
        ("if max_iter < 2: raise RuntimeError('did not converge')", "is not given max_iter"),
    ],
)
@pytest.mark.one_in(2)
def test_a_value_that_is_rejected_on_purpose_is_withdrawn(guard, note):
    report = checked(edited("kmeans", ("tol=0.0", "tol=1e-9"), (FIRST_LINE, f"{FIRST_LINE}    {guard}\n")))
    assert report.ok and any(note in warning for warning in report.warnings)


@pytest.mark.parametrize(
    "slip", ["1 / tol", "np.max(np.ones(max_iter - 1))", "[0] * max_iter and [0][:seed][0]"]
)
def test_a_value_that_the_code_trips_over_is_not_withdrawn(slip):
    text = edited("kmeans", ("tol=0.0", "tol=1e-9"), (FIRST_LINE, f"{FIRST_LINE}    {slip}\n"))
    assert failed(checked(text, only="kmeans.valid-outputs")) == {"kmeans.valid-outputs"}


def test_an_empty_center_at_the_origin_may_come_back_rounded():
    def kmeans(X, k, init, max_iter):
        mean = X.astype(np.float32).mean(axis=0)
        centers = unsupcheck.oracle.kmeans.lloyd(X - mean, init - mean, max_iter=max_iter).centers
        return {"centers": centers.astype(np.float32) + mean - np.float32([1e-8] + [0] * (len(mean) - 1))}

    values = {"X": np.array([[0.0, 1], [0, 1], [1, 1]]), "k": 2, "init": np.zeros((2, 2)), "max_iter": 1}
    unsupcheck.verify(kmeans, Case(values, law=LAWS["kmeans.empty-center"]))


MIXTURE = [
    "gmm.valid-outputs[full]",
    "gmm.moments[full]",
    "gmm.one-step[full]",
    "gmm.monotone-likelihood[full]",
]
NONE_IF = """
_gmm = gmm

def gmm(X, k, init=None, max_iter=300, ridge=1e-6, seed=None):
    try:
        return None if {} else _gmm(X, k, init, max_iter, ridge=ridge, seed=seed)
    except (ValueError, np.linalg.LinAlgError):
        return None
"""


def test_none_is_a_refusal_only_where_there_is_no_good_answer():
    report = checked(edited("gmm") + NONE_IF.format("False"), only="gmm.valid-outputs")
    assert report.ok and report.laws[0].refused
    report = checked(edited("gmm") + NONE_IF.format("len(X) % 2 == 0"), only="gmm.valid-outputs")
    assert "it returned None" in str(report) and not report.ok


def with_ridge(ridge, *edits):
    own = ("    ridge=1e-6,\n", ""), (FIRST_LINE, f"{FIRST_LINE}    ridge = {ridge}\n")
    return edited("gmm", *own, *edits)


@pytest.mark.parametrize("ridge", ["1e-6 * X.var(axis=0)", "1e-5 * X.var(axis=0, ddof=1).mean()"])
@pytest.mark.one_in(2)
def test_a_ridge_may_be_a_share_of_the_variance(ridge):
    report = checked(with_ridge(ridge), only="gmm.*[full]")
    assert report.ok and report.conventions["gmm__full"]["relative_ridge"] == float(ridge[:4]), str(report)


@pytest.mark.parametrize(
    "text",
    [
        with_ridge("1e-2 * X.var(axis=0)"),
        with_ridge("1e-6 * X.var(axis=0)", ("X - means[j]", "X - means[0]")),
    ],
    ids=["too large", "beside a fault"],
)
@pytest.mark.one_in(2)
def test_a_wrong_covariance_does_not_pass_for_a_relative_ridge(text):
    assert "gmm.one-step" in failed(checked(text, only=MIXTURE))


def test_ignoring_the_cap_is_one_failure():
    def kmeans(X, k, max_iter, seed):
        centers = unsupcheck.oracle.kmeans.plus_plus(X, k, seed=seed)
        for _ in range(300):
            labels, before = unsupcheck.oracle.kmeans.assign(X, centers), centers
            centers = unsupcheck.oracle.kmeans.update(X, labels, centers)
            if np.abs(centers - before).max() <= X.std(axis=0).max() / 200:
                break
        return {"labels": labels, "centers": centers}

    only = ["kmeans.nearest-center", "kmeans.cap-honored"]
    assert failed(unsupcheck.check(kmeans, only=only, cases=30)) == {"kmeans.cap-honored"}


def test_a_functions_conventions_hold_for_its_variants():
    variants = "\npca__svd = pca__exact = pca\n"
    declared = 'CONVENTIONS = {"pca": {"approximate": True}, "pca__exact": {"approximate": None}}'
    found = unsupcheck.check(module_from(PCA + variants + declared), only="pca.valid-outputs", cases=2)
    approximate = {key: own.get("approximate") for key, own in found.conventions.items()}
    assert approximate == {"pca": True, "pca__svd": True, "pca__exact": None}


def test_the_exit_code_does_not_depend_on_the_machines_speed():
    write_subject()
    check(only=None)
    cli("accept", "--baseline")
    write_subject("time.sleep((len(X) > 50) * len(X) ** 2 / 20_000)")
    result = check("--strict", only=None)
    assert result.code == 0 and "too slow" in result.report["functions"]["silhouette"]["gaps"][0]


@pytest.mark.parametrize("rows", [100, 150])
def test_a_failure_on_an_edge_case_does_not_end_the_search(rows):
    text = PCA.replace("    _, singular", f"    X = X[:{rows}]\n    _, singular")
    report = unsupcheck.check(module_from(text), profile="quick", allow_edges=True)
    graded = report.to_json()["functions"]["pca"]
    assert (report.exit_code, graded["grade"]) == (1, "wrong")
    assert graded["covered"]["rows"] == max(
        law.coverage.largest["rows"] for law in report.laws if law.failure and law.failure.evidence
    )


def test_a_crash_on_edge_cases_does_not_end_the_search():
    write_subject("if X.shape[1] == 1 or own.min() == 1: os.abort()\n    if len(X) > 200: s /= 2")
    assert check("--allow-edges", only=None).report["functions"]["silhouette"]["grade"] == "wrong"


LEAST_LIKELY = '"labels": responsibilities.argmax(axis=1) if settled else responsibilities.argmin(axis=1),'
KEEPING = """
_gmm = gmm

def gmm(X, k, max_iter, seed):
    fit = _gmm(X, k, None, max_iter, seed=seed)
    return {{name: fit[name] for name in {}}}
"""


@pytest.mark.parametrize(
    "outputs", [("labels", "responsibilities"), ("labels", "weights", "means", "covariances")], ids=" ".join
)
def test_labels_are_judged_at_the_cap_too(outputs):
    text = edited("gmm", ('"labels": responsibilities.argmax(axis=1),', LEAST_LIKELY)) + KEEPING.format(
        outputs
    )
    assert checked(text, only="gmm.labels").grade == "wrong"


def test_converged_may_not_be_always_false():
    outputs = ("converged", "weights", "means", "covariances")
    text = edited("gmm", ("n_iter < max_iter,", "False,")) + KEEPING.format(outputs)
    assert failed(checked(text, only="gmm.conver*")) == {"gmm.convergence-noticed"}


@pytest.mark.parametrize("function", ["kmeans", "gmm"])
@pytest.mark.one_in(2)
def test_a_step_count_that_is_one_too_high_is_a_named_convention(function):
    for count, extra in (("n_iter", 0), ("n_iter + 1", 1)):
        text = edited(function, ('"n_iter": n_iter', f'"n_iter": {count}'))
        report = checked(text, only=f"{function}.valid-outputs", cases=2)
        assert {own["n_iter_extra"] for own in report.conventions.values()} == {extra}


@pytest.mark.parametrize("counted", ["1:", ":-1"])
@pytest.mark.parametrize("seed", range(3))
def test_a_mean_that_skips_a_row_shows_in_the_labels_alone(counted, seed):
    text = edited(
        "kmeans",
        (
            "_update(X, weights, labels, previous)\n        labels",
            f"_update(X[{counted}], weights[{counted}], labels[{counted}], previous)\n        labels",
        ),
    )
    text += "\n_kmeans = kmeans\nkmeans = lambda X, k: {'labels': _kmeans(X, k, n_init=1)['labels']}"
    report = unsupcheck.check(module_from(text), profile="quick", only="kmeans.every-row-counts", seed=seed)
    assert report.grade == "wrong"


@pytest.mark.parametrize(
    ("guard", "grade"),
    [("pass", "right"), ("if self.__dict__.get('mean_') is not None: return self", "wrong")],
)
def test_a_second_fit_must_fit_again(guard, grade):
    Path("model.py").write_text(f"""
import numpy as np

class PCA:
    def __init__(self, n_components):
        self.n_components = n_components

    def fit(self, X):
        {guard}
        self.mean_ = X.mean(axis=0)
        self.components_ = np.linalg.svd(X - self.mean_)[2][: self.n_components]
        return self
""")
    report = unsupcheck.check("model.py", profile="quick", only=("pca.eigenvectors", "pca.sequences"))
    assert report.grade == grade
    assert [cause["calls"] for cause in report.to_json()["causes"]] == [["fit", "fit"]] * (grade == "wrong")


def test_code_that_hangs_just_past_the_small_cases_does_not_pass_a_strict_gate():
    write_subject("time.sleep(0.01 if len(X) <= 50 else 60)")
    result = check("--strict", "--timeout", 1, "--cases", 5)
    assert result.code == 1 and "51 to 500 rows" in result.report["functions"]["silhouette"]["gaps"][0]


@pytest.mark.parametrize(("floor", "holds"), [("1e-6", True), ("1e-3", False)])
def test_one_step_may_raise_a_collapsed_variance_to_a_small_floor(floor, holds):
    text = (BASES.parent.parent / "correct/steps_from_one_with_variances.py").read_text(encoding="utf-8")
    report = checked(text.replace("1e-6", floor), seed=204, only="gmm.one-step[diag]")
    assert report.ok == holds
