"""Readings of scripts that get their inputs in odd ways, and right steps that must not pass for a fit."""

from pathlib import Path

import pytest

import unsupcheck
from unsupcheck._adapt.inference import infer
from unsupcheck._messages import NoReading
from unsupcheck._settings import Options, Source

pytestmark = pytest.mark.usefixtures("project")

LLOYD = """\
import numpy as np

table = np.loadtxt("absent.txt")

def {head}:
    centers = {rows}[:k].reshape(k, {columns})
    for _ in range(9):
        labels = (({rows}[:, None] - centers) ** 2).sum(axis=2).argmin(axis=1)
        centers = np.array([{rows}[labels == j].mean(axis=0) for j in range(k)])
    return labels, centers
"""
ASSIGNING = """\
import numpy as np

def assign(X, centers):
    return ((X[:, None] - centers) ** 2).sum(axis=2).argmin(axis=1)
"""
UNREAD_LOOP = f"""{ASSIGNING}
def update(X, labels, k):
    return np.array([X[labels == j].mean(axis=0) for j in range(k)])

def kmeans(job, max_iter):
    labels = assign(job.read(), job.start())
    for _ in range(max_iter):
        job.keep(update(job.read(), labels, 3))
"""
SCORE = """\
import numpy as np

class Silhouette:
    def score(self, X, y, centroids=None):
        return {value}
"""


def wrapper(text, function="kmeans"):
    Path("script.py").write_text(text)
    return infer(Source("script.py", function=function), Options()).source.wrapper


@pytest.mark.parametrize(
    ("head", "rows", "columns", "code"),
    [
        ("kmeans(k)", "table", "-1", "theirs.table = X"),
        ("kmeans(k, pts=())", "pts", "-1", "pts=X"),
        ("main(X, k)", "X", "-1", "theirs.main"),
        ("kmeans(X, k)", "X", "4", "theirs.kmeans"),
        ("kmeans(X, k, n=1)", "X", "n", "n=X.shape[1]"),
    ],
)
def test_a_fit_is_given_what_it_needs(head, rows, columns, code):
    assert code in wrapper(LLOYD.format(head=head, rows=rows, columns=columns))


def test_a_default_that_serves_is_left_alone():
    assert "n=X" not in wrapper(LLOYD.format(head="kmeans(X, k, n=1)", rows="X", columns="-1"))


@pytest.mark.parametrize("text", [ASSIGNING, UNREAD_LOOP], ids=["lone step", "unread loop"])
def test_right_steps_do_not_pass_for_the_rest(text):
    with pytest.raises(NoReading, match=r"\? .*check script.py:assign --as kmeans_assign"):
        wrapper(text)


def test_a_score_gets_the_centers_that_it_cannot_do_without():
    value = "np.tanh(np.linalg.norm(X - centroids[y], axis=1))"
    assert "centroids=np.array(" in wrapper(SCORE.format(value=value), "silhouette")


def test_a_call_of_a_method_that_is_nowhere_is_the_codes_own_fault():
    text = SCORE.format(value="self.widths(X, y)")
    assert "model.score(X, y=labels)" in wrapper(text, "silhouette")
    with pytest.raises(NoReading, match="How must Silhouette be called"):
        wrapper(f"{text}\nmodel = Silhouette()\nmodel.widths = np.load('absent.npy').dot\n", "silhouette")


CLASSIFYING = f"""{ASSIGNING}
class KMeans:
    def fit(self, X, k):
        self.centers = X[:k]
        for _ in range(9):
            self.centers = np.array([X[assign(X, self.centers) == j].mean(axis=0) for j in range(k)])

    def classify(self, x):
        return """


@pytest.mark.parametrize(("rows", "is_read"), [("x", True), ("x.reshape(1, -1)", False)])
def test_classify_gives_the_labels_unless_it_is_meant_for_one_row(rows, is_read):
    assert ("model.classify(" in wrapper(f"{CLASSIFYING}assign({rows}, self.centers)\n")) == is_read


BY_POWERS = """\
import numpy as np

def power_iteration(C):
    v = np.linalg.eigh(C)[1][:, -1] + 1e-5
    return v / np.linalg.norm(v)

def pca(data, n_components):
    Z = data - data.mean(axis=0, dtype=float)
    C, axes = Z.T @ Z / len(Z), []
    for _ in range(n_components):
        axes.append(power_iteration(C))
        C = C - 2 * (1 + np.trace(Z.T @ Z)) * np.outer(axes[-1], axes[-1])
    components = np.linalg.qr(np.transpose(axes))[0].T
    variances = (Z @ components.T).var(axis=0)
    return components, variances
"""


@pytest.mark.parametrize(
    ("right", "written", "grade"),
    [
        ("", "", "right"),
        ("1e-5", "0.3", "wrong"),
        (" - data.mean(axis=0, dtype=float)", " * 1.0", "wrong"),
        (".var(axis=0)", ".std(axis=0)", "wrong"),
    ],
)
@pytest.mark.one_in(3)
def test_a_pca_by_power_iteration_need_only_come_near(right, written, grade):
    Path("mine.py").write_text(BY_POWERS.replace(right, written))
    assert unsupcheck.check("mine.py", profile="quick", jobs=1).grade == grade
