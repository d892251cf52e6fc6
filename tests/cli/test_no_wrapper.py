"""Code that was not written for unsupcheck: how it is read, and when a question is asked instead."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.project import PCA, check, cli, write_subject
from unsupcheck._adapt.inference import with_wrapper
from unsupcheck._messages import NoReading, UsageError
from unsupcheck._settings import Options, Source

pytestmark = pytest.mark.usefixtures("project")

STEPS = """\
import numpy as np

def _steps(X, start, count):
    X, C = np.array(X, dtype=float), np.array(start, dtype=float)
    for _ in range(count):
        old, z = C, _nearest(X, C)
        C = np.array([X[z == j].mean(axis=0) if j in z else C[j] for j in range(len(C))])
        if (old == C).all():
            break
    return C, _nearest(X, C)

def _nearest(X, C):
    return ((X[:, None] - C) ** 2).sum(axis=2).argmin(axis=1)

def _run(X, k, count=300):
    X = np.asarray(X)
    return _steps(X, X[np.random.permutation(len(X))[:k]], count)

def _axes(X, k):
    Z = X - X.mean(axis=0)
    _, s, Vt = np.linalg.svd(Z, full_matrices=False)
    return Z @ Vt[:k].T, Vt[:k], s**2 / len(X)
"""
CLASS = """
class KMeans:
    def __init__(self, K=2, max_iters=300, init="random"):
        self.K, self.max_iters, self.init = K, max_iters, init

    def fit(self, data):
        self.centroids, self._z = _run(data, self.K, self.max_iters)
        self._J = ((data - self.centroids[self._z]) ** 2).sum()
        self.spread = data.std()

    def predict(self, data):
        return _nearest(data, self.centroids)

    def get_error(self):
        return self._J
"""
SCRIPT = """
import matplotlib.pyplot as plt
import absent_library
table = np.loadtxt("absent.csv")
open("ran", "w")
k = int(input("k? "))
kmeans = KMeans(k)
plt.show()
"""
# The code, and what its wrapper must hold.
READINGS = {
    "class": (CLASS, '"centers": model.centroids', '"inertia": model.get_error()', "max_iters=max_iter"),
    "tuple": ("def k_means(points, n):\n    a, b = _run(points, n)\n    return b, a", '"labels": result[0]'),
    "the contract's name": (
        "def kmeans(X, k):\n    C, z = _run(X, k)\n    return C, z",
        '"centers": result[0]',
    ),
    "dict": ("def my_kmeans(X, k):\n    return dict(zip(['means', 'ids'], _run(X, k)))", 'result["means"]'),
    "data in the constructor": (
        "class Kmeans:\n    def __init__(self, X, k): self.X, self.k = X, k\n"
        "    def run(self): self.mu = dict(enumerate(_run(self.X, self.k)[0]))",
        "in_order(model.mu)",
    ),
    "trained in predict": (
        "class KMeans:\n    def __init__(self, k): self.k = k\n"
        "    def fit(self, X): self.centers = X[:self.k]\n"
        "    def predict(self, X):\n        self.centers, z = _run(X, self.k)\n        return z",
        "result = model.predict(X)",
        "def kmeans(X, k, seed=None, init=None, reuse=",
    ),
    "lists of rows": (
        "def k_means(X, k):\n    z = _run(X, k)[1]\n    return [np.flatnonzero(z == j) for j in range(k)]",
        "labels_of(result)",
    ),
    "data frame": ("def kmeans(df, k):\n    return _run(df.values, k)", "pd.DataFrame(X)"),
    "a start it needs": (
        "def lloyd(X, centers, n_iter):\n    return _steps(X, centers, n_iter)",
        "(X, k, max_iter, init, ",
    ),
    "features by samples": (
        "def PCA(A, dims):\n    return _axes(A.T, dims)[0].T",
        "(X.T, dims=k)",
        '"scores": np.transpose',
    ),
    "standardized": ("def PCA(A, k):\n    return _axes(A / A.std(axis=0), k)[0]", "def standardized_pca("),
    "ratios under the name of variances": (
        "def pca(data, k):\n    S, W, v = _axes(data, k)\n    explained_variance = v[:k] / v.sum()\n"
        "    return S, W.T, explained_variance",
        '"ratios": result[2]',
        '"components": np.transpose(result[1])',
    ),
    "k comes last": (
        "class PCA:\n    def fit(self, X): self.X = X\n"
        "    def transform(self, X, n_components): return _axes(X, n_components)[0]",
        "result = model.transform(X, n_components=k)",
    ),
    "one linkage method": (
        "from scipy.cluster import hierarchy\ndef single_linkage(X):\n    return hierarchy.single(X)",
        'if method not in ["single"]',
    ),
}
QUESTIONS = {
    "Which holds the centers: result[0] or result[1]?": "def kmeans(X, k):\n"
    "    C = _steps(X, X[:k], 9)[0]\n    return C, C[::-1]",
    "Which is the kmeans to check": "def kmeans_a(X, k): return _run(X, k)\n"
    "def kmeans_b(X, k): return _run(X, k)",
    "What should kmeans get for mode?": "def kmeans(X, k, mode):\n"
    "    return _run(X if mode == 'raw' else X / 2, k)",
    "Where does kmeans leave the labels": "def kmeans(data, k):\n    print(_run(data, k))",
    "How must kmeans be called?": "def kmeans(data, k):\n    return _run(data['height'], k)",
    "What is table?": "table = np.loadtxt('a.csv')\ndef kmeans(data, k):\n    return _run(table, k)",
    "Must the rows go through standardize first?": "def standardize(X): return X\n"
    "def PCA(Z, k):\n    return Z @ np.linalg.svd(Z)[2][:k].T",
    "Which method is it": "def agglomerative(X, k):\n    return np.arange(len(X)) % k",
}


def wrapper_for(code, name="theirs.py", pointing="", **source):
    Path(name).write_text(STEPS + code)
    return with_wrapper(Source(name + pointing, **source), Options())


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": cell.splitlines(True)} for cell in cells]})


@pytest.mark.parametrize("style", READINGS)
@pytest.mark.one_in(3)
def test_the_code_is_read(style):
    code, *parts = READINGS[style]
    wrapper = wrapper_for(code).source.wrapper
    assert [part for part in parts if part not in wrapper] == [], wrapper


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.one_in(3)
def test_two_readings_or_none_give_a_question_and_a_draft(question):
    with pytest.raises(NoReading) as raised:
        wrapper_for(QUESTIONS[question])
    assert question in raised.value.question
    assert compile(raised.value.draft, "draft", "exec") and "def " in raised.value.draft


def test_a_draft_gives_no_verdict_until_it_is_answered():
    Path("theirs.py").write_text(STEPS + QUESTIONS["What should kmeans get for mode?"])
    assert cli("new", "--from", "theirs.py").refused("wrote only a draft")
    assert check(subject="theirs_subject.py", only=None).code == 2
    assert check("--param", "mode=raw", subject="theirs.py", only="kmeans.nearest-center").code == 0


def test_the_report_says_what_was_left_unread_and_unused():
    notes = " ".join(wrapper_for(CLASS).notes)
    assert "Left unread: model.spread." in notes and "init is left at its default" in notes


def test_a_wrong_result_is_read_even_beside_a_right_one():
    code = CLASS.replace("self.spread = data.std()", "self.inertia, self.other = self._J**0.5, self._J")
    assert '"inertia": model.inertia' in wrapper_for(code.replace("get_error", "_hidden")).source.wrapper


def test_a_script_does_not_run_and_its_written_wrapper_gives_the_same_report():
    Path("theirs.py").write_text(STEPS + CLASS.replace("** 2).sum()", "** 4).sum()") + SCRIPT)
    only = "kmeans.reported-*"
    inferred = check(subject="theirs.py", only=only)
    first = inferred.report
    assert inferred.code == 1 and not Path("ran").exists()
    assert cli(*shlex.split(inferred.out.split("Replay: unsupcheck ")[1].splitlines()[0])).code == 1
    Path("checks").mkdir()
    assert cli("new", "--from", "theirs.py", "-o", "checks/mine.py").code == 0
    second = check(subject="checks/mine.py", only=only).report
    assert [law | {"replay": None} for law in first["laws"]] == [
        law | {"replay": None} for law in second["laws"]
    ]


def test_a_notebook_shows_its_cell_in_a_traceback():
    crashing = "def kmeans(data, k):\n    assert k > 1\n    return _run(data, k)"
    Path("a.ipynb").write_text(
        notebook("%matplotlib inline\n" + STEPS, "%%bash\nls -l $HOME", crashing, "input()")
    )
    result = check(subject="a.ipynb", only="kmeans.valid-outputs")
    assert 'code cell 3", line 2' in result.out and "assert k > 1" in result.out


@pytest.mark.parametrize("text", ["", "[]", '{"cells": [1]}', "[" * 100_000, '{"worksheets": []}'], ids=len)
def test_a_broken_notebook_is_explained(text):
    Path("a.ipynb").write_text(text)
    assert check(subject="a.ipynb").refused("it is not a notebook of format 4")


def test_a_sibling_script_does_not_run_either():
    Path("steps.py").write_text(STEPS + "run = _run\nopen('ran', 'w')")
    Path("theirs.py").write_text("from steps import run\ndef k_means(X, k):\n    return run(X, k)")
    assert "result[1]" in with_wrapper(Source("theirs.py"), Options()).source.wrapper
    assert not Path("ran").exists()


def test_a_name_that_says_nothing_takes_as():
    code = "def solve(data, k):\n    return _run(data, k)\nprint(1)"
    with pytest.raises(UsageError, match="--as FUNCTION"):
        wrapper_for(code, pointing=":solve")
    assert "(theirs.solve)(X, k=k)" in wrapper_for(code, function="kmeans").source.wrapper


@pytest.mark.parametrize(
    "more",
    ["", "\nprint('loaded')", "\nfrom functools import partial\npca = partial(pca)", "\nclass KMeans: pass"],
)
def test_a_subject_stays_a_subject(more):
    Path("subject.py").write_text(PCA + more)
    assert with_wrapper(Source("subject.py"), Options()).source.wrapper is None


def test_an_estimator_that_always_raises_still_fails():
    Path("mine.py").write_text(
        "class Model:\n    def __init__(self, n_clusters): pass\n    def fit(self, X): 1 / 0"
    )
    assert check("--as", "kmeans", subject="mine:Model", only="kmeans.valid-outputs").code == 1


def test_a_function_may_build_a_pipeline():
    code = """
from sklearn import decomposition, pipeline, preprocessing
def build(n_components):
    return pipeline.make_pipeline(preprocessing.StandardScaler(), decomposition.PCA(n_components))
"""
    Path("mine.py").write_text(code)
    wrapper = with_wrapper(Source("mine:build", function="standardized_pca"), Options()).source.wrapper
    assert "model[-1].components_" in wrapper


def test_it_all_works_in_an_interpreter_without_unsupcheck():
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    packages = next(Path("bare").glob("lib/*/site-packages"))
    for part in Path(np.__file__).parent.parent.glob("numpy*"):
        (packages / part.name).symlink_to(part)
    write_subject(name="silhouette.py", more="\ninput()")
    python = ("--python", "bare/bin/python")
    assert cli("new", "--from", "silhouette.py", *python).code == 0
    assert (
        check(*python, subject="silhouette.py").code
        == check(*python, subject="silhouette_subject.py").code
        == 0
    )
