"""Code that has only steps: finding them by what they do, and the loop around them."""

import json
from pathlib import Path

import pytest

import unsupcheck
from tests.project import cli
from unsupcheck._adapt.inference import infer
from unsupcheck._adapt.steps import find_steps
from unsupcheck._messages import NoReading
from unsupcheck._settings import Options, Source

pytestmark = pytest.mark.usefixtures("project")

NAMELESS = """\
import numpy as np

def first(b, a):
    return np.array([((a - one) ** 2).sum(axis=1) for one in b]).argmin(axis=0)

def second(e, f, a):
    return np.array([a[f == j].mean(axis=0) if j in f else a[0] for j in range(e)])

a = np.loadtxt("absent.txt")
b = a[:3]
for _ in range(9):
    f = first(b, a)
    b = second(3, f, a)
"""
BY_COLUMNS = """\
import numpy as np

def expect(data, mus, sigmas, priors):
    joint = []
    for mu, sigma, prior in zip(mus.T, sigmas, priors):
        offsets = data - mu[:, None]
        squares = (offsets * np.linalg.solve(sigma, offsets)).sum(axis=0)
        joint.append(np.log(prior) - (squares + np.linalg.slogdet(2 * np.pi * sigma)[1]) / 2)
    total = np.logaddexp.reduce(joint, axis=0)
    return total.sum(), np.exp(joint - total)

def maximize(gamma, data):
    counts = gamma.sum(axis=1)
    mus = data @ gamma.T / counts
    sigmas = [(g * (data - mu[:, None])) @ (data.T - mu) / n for g, mu, n in zip(gamma, mus.T, counts)]
    return mus, sigmas, counts / data.shape[1]
"""
ONE_COLUMN = """\
import numpy as np

class Model:
    def e_step(self):
        joint = np.log(self.pi / self.sigma) - ((self.x[:, None] - self.mu) / self.sigma) ** 2 / 2
        self.r = np.exp(joint - np.logaddexp.reduce(joint, axis=1)[:, None])

    def m_step(self):
        counts = self.r.sum(axis=0)
        self.pi, self.mu = counts / len(self.x), self.x @ self.r / counts
        self.sigma = np.sqrt((self.r * (self.x[:, None] - self.mu) ** 2).sum(axis=0) / counts)
"""
GROUPS = """\
def nearest(point, centroids):
    gaps = [sum((a - b) ** 2 for a, b in zip(point, centroid)) for centroid in centroids]
    return gaps.index(min(gaps))

def update(clusters):
    return [[sum(column) / len(rows) for column in zip(*rows)] for rows in clusters if rows]
"""
FLAT_ASSIGNMENT = NAMELESS.replace("((a - one) ** 2).sum(axis=1)", "abs(a - float(one))").partition(
    "a = np.l"
)[0]


def write(text, *edit):
    assert not edit or text.count(edit[0]) == 1
    Path("steps.py").write_text(text.replace(*edit) if edit else text)


def checked(*only, subject=("steps.py",)):
    flags = [word for law in only for word in ("--only", law)]
    result = cli(
        "check", *subject, "--profile", "quick", "--cases", "4", "-j", "1", "--json", "r.json", *flags
    )
    report = json.loads(Path("r.json").read_text())
    return result, report, {name: own["grade"] for name, own in report["functions"].items()}


KMEANS = "kmeans_assign", "kmeans_update", "kmeans.one-step"
MIXTURE = "gmm_e_step", "gmm_m_step", "gmm.one-step"


@pytest.mark.parametrize(
    ("text", "only"),
    [
        (NAMELESS, KMEANS),
        (GROUPS, KMEANS),
        (FLAT_ASSIGNMENT, KMEANS),
        (BY_COLUMNS, (*MIXTURE, "gmm_log_likelihood")),
        (ONE_COLUMN, MIXTURE),
    ],
    ids=["nameless", "groups", "one step in one column", "by columns", "one column"],
)
@pytest.mark.one_in(3)
def test_right_steps_are_found_and_pass_with_their_loop(text, only):
    write(text)
    result, _, grades = checked(*only)
    assert (result.code, list(grades.values())) == (0, ["right"] * len(only)), result.out


@pytest.mark.parametrize(
    ("text", "edit", "only", "step"),
    [
        (NAMELESS, ("((a - one) ** 2)", "abs(a - one)"), KMEANS, "kmeans_assign"),
        (NAMELESS, (".mean(axis=0)", ".sum(axis=0)"), KMEANS, "kmeans_update"),
        (BY_COLUMNS, ("/ n for", "/ data.shape[1] for"), MIXTURE, "gmm_m_step"),
    ],
    ids=["near", "fed by the other", "one output"],
)
@pytest.mark.one_in(2)
def test_a_faulty_step_is_found_and_comes_first(text, edit, only, step):
    write(text, *edit)
    result, _, grades = checked(*only)
    assert [name for name, grade in grades.items() if grade != "right"] == [step, step.partition("_")[0]]
    assert result.code == 1 and result.out.split("FAILED ")[1].startswith(step)


def test_the_textbooks_densities_without_logarithms_are_only_fragile():
    write(BY_COLUMNS, "np.exp(joint - total)", "np.exp(joint) / np.exp(joint).sum(axis=0)")
    report = unsupcheck.check("steps.py", profile="quick", jobs=1, only=["gmm_e_step", "gmm.one-step"])
    assert report.ok and report.counts["fragile"]


def test_steps_that_disagree_on_a_meaning_are_not_each_excused():
    write(ONE_COLUMN, "np.sqrt(", "(")
    result, _, grades = checked(*MIXTURE)
    assert (result.code, grades["gmm__spherical"]) == (1, "wrong")


def test_a_function_that_may_be_something_else_gets_a_question_whose_answer_works():
    write("import numpy as np\ndef totals(X, labels, k):\n    return np.eye(k)[labels].T @ X\n")
    with pytest.raises(NoReading, match="Then check ") as asked:
        infer(Source("steps.py", function="kmeans"), Options())
    answer = str(asked.value).partition("Then check ")[2].removesuffix(".").split()
    assert checked(subject=answer)[2] == {"kmeans_update": "wrong"}


def test_a_loop_that_returns_labels_is_not_accused_as_a_step():
    loop = "def go(a, b):\n    for _ in range(9):\n        f = (abs(a[:, None] - b) ** 2).sum(2).argmin(1)\n"
    write(f"{loop}        b = [a[f == j].mean(0) for j in range(len(b))]\n    return f\n")
    assert not find_steps(Source("steps.py"), Options(), ["kmeans"]).ways


def test_a_blank_that_a_wrong_call_leaves_is_no_result():
    write("def assign(size, centers):\n    return [0] * len(size) if len(centers) else None\n")
    assert not find_steps(Source("steps.py"), Options(), ["kmeans"]).ways
    assert checked(subject=("steps.py:assign", "--as", "kmeans_assign"))[2] == {"kmeans_assign": "wrong"}


def test_a_step_that_is_called_as_its_names_ask_fails_for_a_blank():
    write("def assign(X, centers):\n    return [0] * len(X)\n")
    assert checked()[2] == {"kmeans_assign": "wrong"}


def test_steps_are_found_in_a_sibling_and_what_writes_files_is_never_called():
    Path("parts.py").write_text(NAMELESS)
    write("from parts import first, second\ndef keep(a, b):\n    open('written', 'w').close()\n")
    wrapper = infer(Source("steps.py"), Options()).source.wrapper
    assert "theirs_1.first(b=centers, a=X)" in wrapper and "def kmeans_update" in wrapper
    assert not Path("written").exists()


WHOLE = (
    NAMELESS.partition("a = np.loadtxt")[0]
    + """
def kmeans(X, k, init, max_iter):
    for _ in range(max_iter):
        init = second(k, first(init, X), X)
    return first(init, X), init
"""
)


def test_a_wrong_whole_fit_is_shown_under_its_wrong_step():
    write(WHOLE, "((a - one) ** 2)", "abs(a - one)")
    result, _, grades = checked("kmeans.one-step")
    assert grades == {"kmeans_assign": "wrong", "kmeans": "wrong"}
    assert result.out.split("FAILED ")[1].startswith("kmeans_assign") and result.out.count("FAILED ") == 1


def test_a_helper_of_a_right_whole_fit_is_not_judged():
    write(WHOLE.replace(".mean(axis=0)", ".mean(axis=0) * 2"), "first(init, X), X)", "first(init, X), X / 2)")
    assert checked("kmeans.one-step")[2] == {"kmeans": "right"}


def test_an_audit_of_a_step_is_refused():
    with pytest.raises(unsupcheck.UsageError, match="is a step, and an audit judges a whole fit"):
        unsupcheck.audit([[0.0], [1.0]], {"values": [0, 1]}, "kmeans_assign")
