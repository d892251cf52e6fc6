"""An empty cluster or an overwritten input is an edge case, and no other fault can pass for one."""

from pathlib import Path

import pytest

import unsupcheck
from tests.corpus.running import module_from

pytestmark = [pytest.mark.usefixtures("project"), pytest.mark.filterwarnings("ignore::RuntimeWarning")]

_MAIN_LAWS = "kmeans.valid-outputs", "kmeans.nearest-center", "kmeans.fixed-point"
KMEANS = """\
import numpy as np

def kmeans(X, k, seed):
    rng = np.random.default_rng(seed)
    X = np.array(X, dtype=float)
    centers = X[rng.choice(len(X), k, replace=False)]
    for _ in range(30):
        labels = ((X[:, None] - centers) ** 2).sum(axis=2).argmin(axis=1)
        before = centers.copy()
        for j in range(k):
            centers[j] = X[labels == j].mean(axis=0)
        if (before == centers).all():
            break
    return {"labels": labels, "centers": centers}
"""
_ROWS, _MEAN = "X[rng.choice(len(X), k, replace=False)]", "X[labels == j].mean(axis=0)"
IN_THE_BOX = _ROWS, "rng.uniform(X.min(axis=0), X.max(axis=0), (k, X.shape[1]))"
WITH_REPLACEMENT = "replace=False", "replace=True"
HANDLED = "for j in range(k)", "for j in set(labels)"
DIVIDING = _MEAN, "X[labels == j].sum(axis=0) * (1 / int((labels == j).sum()))"
NO_COPY = "np.array(X, ", "np.asarray(X, "


def finally_(line):
    return "    return", f"    {line}\n    return"


def edited(text, *edits):
    for old, new in edits:
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


def checked(*edits, text=KMEANS, only=_MAIN_LAWS, **options):
    return unsupcheck.check(module_from(edited(text, *edits)), only=only, profile="quick", **options)


def opening(report):
    return [(cause[0].id.partition(".")[2], cause[0].edge, cause[0].mistake) for cause in report.causes]


@pytest.mark.parametrize(
    ("edits", "mistake"),
    [
        ([WITH_REPLACEMENT], "empty_cluster"),
        ([IN_THE_BOX], "empty_cluster"),
        ([IN_THE_BOX, DIVIDING], "unlucky_start"),
    ],
)
@pytest.mark.one_in(2)
def test_an_unhandled_empty_cluster_is_an_edge_case_that_still_fails(edits, mistake):
    report = checked(*edits)
    assert (report.grade, report.exit_code) == ("edges", 1)
    assert opening(report) == [("valid-outputs", True, mistake)]
    assert checked(*edits, allow_edges=True).exit_code == 0  # with the saved case, too


@pytest.mark.parametrize(
    "fault",
    [
        "if len(X) % 3 == 0: centers[0] = np.nan",
        "if int(abs(X[0, 0]) * 1000) % 3 == 0: centers[0] = np.nan",
        "if rng.random() < 1 / 3: centers[0] = np.nan",
        "if k > 1 and rng.random() < 1 / 3: centers[0] = np.nan",
        "if k > 3: centers[0] = np.nan",
        "if len(X) > 1000: centers[0] = np.nan",
        "X[rng.integers(len(X) + 1, size=k)]",
        "if rng.random() < 0.1: centers += X.std()",
    ],
)
@pytest.mark.one_in(3)
def test_no_other_fault_passes_for_an_unlucky_start(fault):
    assert checked(finally_(fault)).grade == "wrong"


def test_frequent_empty_clusters_do_not_cover_for_nan_on_some_datasets():
    assert checked(IN_THE_BOX, finally_("if len(X) % 3 == 0: centers[0] = np.nan")).grade == "wrong"


def test_the_main_fault_comes_before_an_empty_cluster_and_keeps_its_name():
    report = checked(IN_THE_BOX, ("].mean(axis=0)", "].mean()"))
    assert opening(report) == [
        ("fixed-point", False, "mean_over_all_cells"),
        ("valid-outputs", True, "empty_cluster"),
    ]


@pytest.mark.parametrize(
    ("edit", "grade"), [(finally_("X -= 1"), "edges"), ((_ROWS, "X[:k]"), "wrong")], ids=["after", "during"]
)
def test_an_overwritten_input_is_an_edge_case_unless_it_spoils_the_result(edit, grade):
    report = checked(NO_COPY, HANDLED, edit, only=("kmeans.inputs-untouched", "kmeans.fixed-point"))
    assert (report.grade, report.exit_code) == (grade, 1)
    assert opening(report)[-1] == ("inputs-untouched", True, "works_in_place")


MIXTURE = """\
import numpy as np

def gmm(X, k, seed):
    X, (m, d) = np.array(X, dtype=float), X.shape
    weights, means = np.full(k, 1 / k), X[np.random.default_rng(seed).choice(m, k, replace=False)]
    covariances, before = np.array([np.eye(d) * X.var(axis=0).max()] * k), -np.inf
    for _ in range(200):
        apart = X - means[:, None]
        squares = (apart @ np.linalg.inv(covariances) * apart).sum(axis=2)
        joint = np.log(weights) - (squares.T + np.log(np.linalg.det(2 * np.pi * covariances))) / 2
        total = np.logaddexp.reduce(joint, axis=1, keepdims=True)
        r = np.exp(joint - total)
        weights, means = r.mean(axis=0), r.T @ X / r.sum(axis=0)[:, None]
        covariances = np.array([(w * (X - mu).T) @ (X - mu) / w.sum() for w, mu in zip(r.T, means)])
        if abs(total.sum() - before) < 1e-6:
            break
        before = total.sum()
    return {"weights": weights, "means": means, "covariances": covariances}
"""
RIDGE = "/ w.sum() for", "/ w.sum() + 1e-6 * np.eye(d) for"
UNIT_WIDTH = " * X.var(axis=0).max()", ""
NO_LOGS = "np.exp(joint - total)", "np.exp(joint) / np.exp(total)"


@pytest.mark.parametrize(
    ("edits", "grade"),
    [
        ([RIDGE, UNIT_WIDTH, NO_LOGS], "edges"),
        ([RIDGE, finally_("if len(X) % 3 == 0: means[0] = np.nan")], "wrong"),
        ([finally_("if k > 2: means[k]")], "wrong"),
    ],
)
def test_a_mixture_is_excused_only_for_what_its_start_brings_about(edits, grade):
    assert (
        checked(*edits, ("200", "10"), text=MIXTURE, only=("gmm.valid-outputs", "gmm.moments")).grade == grade
    )


@pytest.mark.parametrize(("when", "grade"), [("np.ptp(X) > 500", "edges"), ("k == 2", "wrong")])
def test_trials_that_are_refused_only_on_wide_data_are_an_edge_case(when, grade):
    refusing = finally_(f"if {when}: raise np.linalg.LinAlgError")
    assert checked(refusing, ("200", "20"), text=MIXTURE, only="gmm.recovery").grade == grade


STARTED = (
    ("k, seed)", "k, seed, init, max_iter)"),
    ("range(200)", "range(min(max_iter, 10))"),
    (
        "    for _ in",
        "    weights, means, covariances = init['weights'], init['means'], init['covariances']\n    for _ in",
    ),
)


@pytest.mark.parametrize(("more", "grade"), [((), "edges"), ([("r.mean(axis=0)", "weights")], "wrong")])
def test_densities_that_underflow_from_a_given_start_are_an_edge_case(more, grade):
    laws = "gmm.valid-outputs", "gmm.one-step", "gmm.kmeans-limit"
    assert checked(*STARTED, RIDGE, NO_LOGS, *more, text=MIXTURE, only=laws).grade == grade


def test_two_mistakes_that_break_one_law_are_both_named():
    about_old_means = "zip(r.T, means)", "zip(r.T, X[0] - apart[:, 0])"
    edits = *STARTED, RIDGE, about_old_means, ("r.mean(axis=0)", "weights")
    hint = checked(*edits, text=MIXTURE, only="gmm.one-step").causes[0][0].hint
    assert "weights are never updated" in hint and "Also, " in hint and "mean" in hint


def test_code_may_turn_down_a_list_by_returning_none():
    guard = "    rng =", "    if not isinstance(X, np.ndarray): return None\n    rng ="
    returning = '{"labels": labels, "centers": centers}', "centers, labels"
    Path("own.py").write_text(edited(KMEANS, HANDLED, guard, returning))
    report = unsupcheck.check("own.py:kmeans", function="kmeans", only="kmeans.sequences", profile="quick")
    assert report.counts == {"passed": 1}


def test_a_refusal_by_none_survives_a_wrapper_that_transposes_it():
    refusal = finally_("if k > 2: return {'means': np.transpose(None)}")
    (law,) = checked(refusal, ("200", "10"), text=MIXTURE, only="gmm.valid-outputs").laws
    assert law.status == "passed" and law.refused


STEPS = """
def kmeans_assign(X, centers):
    return abs(X[:, None] - centers).sum(axis=2).argmin(axis=1)

def kmeans(X, k, init, max_iter):
    centers = np.array(init, dtype=float)
    for _ in range(min(max_iter, 30)):
        labels = kmeans_assign(X, centers)
        for j in set(labels):
            centers[j] = X[labels == j].mean(axis=0)
    labels = kmeans_assign(X, centers)
    inertia = np.linalg.norm(X - centers[labels], axis=1).sum()
    return {"centers": centers, "labels": labels, "inertia": inertia}
"""


def test_a_faulty_step_comes_first_with_what_it_breaks_and_without_a_second_bug():
    laws = "*.nearest-center", "kmeans.one-step", "kmeans.reported-distortion"
    step, second = checked(text=f"import numpy as np{STEPS}", only=laws).causes
    assert [law.id for law in step] == [
        "kmeans_assign.nearest-center",
        "kmeans.nearest-center",
        "kmeans.one-step",
    ]
    assert [law.mistake for law in second] == ["unsquared_inertia"]
