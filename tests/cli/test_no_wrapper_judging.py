"""Code without a wrapper: whatever is recognized in it is judged, and correct code is not accused."""

import re
import shlex
from pathlib import Path

import pytest

from tests.cli.test_no_wrapper import STEPS, wrapper_for
from tests.project import check, cli, configure
from unsupcheck._api import prepare
from unsupcheck._messages import NoReading, UsageError

pytestmark = pytest.mark.usefixtures("project")

KMEANS = """
class KMeans:
    def __init__(self, k, a=1, max_iter=300, tol=1e-9):
        self.k, self.a, self.max_iter, self.tol = k, a, max_iter, tol

    def fit(self, X):
        self.centers, self.labels_ = _run(X, self.k, self.max_iter)
"""
PCA = """
class PCA:
    def __init__(self, k):
        self.k = k

    def fit(self, X):
        self.mean = X.mean(axis=0)
        self.kept, self.components_, _ = _axes(X, self.k)
        self.every = _axes(X, X.shape[1])[1]
"""
ICA = PCA.replace("PCA", "ICA")
SCORES = "(X - self.mean) @ self.components_.T"
LINKAGE = """
from scipy.cluster import hierarchy
class Agglomerative:
    def __init__(self, k, linkage="single"):
        self.k, self.linkage = k, linkage

    def fit(self, X):
        self.labels_ = hierarchy.cut_tree(hierarchy.linkage(X, {method}), self.k).ravel()
"""
SILHOUETTE = """
from scipy.spatial.distance import cdist
def silhouette_of(X, labels, distance="euclidean"):
    D = X if distance == "precomputed" else cdist(X, X, {{"manhattan": "cityblock"}}.get({metric}, {metric}))
    member = labels[:, None] == np.unique(labels)
    sizes = member.sum(axis=0)
    own, sums = member @ sizes, D @ member
    a, b = sums[member] / np.maximum(own - 1, 1), np.where(member, np.inf, sums / sizes).min(axis=1)
    return np.where((own > 1) & (a != b), (b - a) / np.maximum(a, b), 0)
"""
SEEDING = """
class KMeans:
    def __init__(self, k, init="{default}"):
        self.k, self.init = k, init

    def _kmeans_plus_plus(self, X):
        chosen = [X[np.random.randint(len(X))]]
        while len(chosen) < self.k:
            odds = ((X[:, None] - np.array({centers})) ** 2.0).sum(axis=2).min(axis=1)
            chosen.append(X[np.random.choice(len(X), p=odds / odds.sum())])
        return chosen

    def fit(self, X):
        start = X[: self.k] if self.init == "first" else self._kmeans_plus_plus(X)
        self.centers, self.labels = _steps(X, start, 300)
"""


def having(code, *methods):
    return code + "".join(f"\n    def {method}\n" for method in methods)


def checked(code, *words, only="*.valid-outputs"):
    Path("theirs.py").write_text(STEPS + code)
    return check(*words, subject="theirs.py", only=only)


def statuses(result):
    return {law["variant"]: law["status"] for law in result.report["laws"] if law["status"] != "skipped"}


# The class, its method, and what the failure says.
MISBEHAVING = {
    "predict ignores its rows": (
        KMEANS,
        "predict(self, X): return self.labels_",
        "predict returned the shape",
    ),
    "predict raises": (KMEANS, "predict(self, X): return _nearest(X, self.centres)", "in predict"),
    "predict returns nothing": (
        KMEANS,
        "predict(self, X): _nearest(X, self.centers)",
        "predict returned None",
    ),
    "transform ignores its rows": (
        PCA,
        "transform(self, X): return self.kept",
        "transform returned the shape",
    ),
    "d columns for k": (PCA, "transform(self, X): return X @ self.every.T", "transform returned the shape"),
    "NaN": (PCA, f"transform(self, X): return np.log({SCORES})", "transform returned NaN"),
    "no control for new rows": (ICA, "transform(self, X): return self.kept", "transform returned the shape"),
    "the inverse": (
        having(PCA, f"transform(self, X): return {SCORES}"),
        "inverse_transform(self, Z): return Z",
        "inverse_transform returned the shape",
    ),
    "partial_fit": (KMEANS, "partial_fit(self, X): self.seen += len(X)", "in partial_fit"),
}
# The class, its method, and what the wrapper or its notes must hold.
CORRECT = {
    "distances": (
        KMEANS,
        "transform(self, X): return np.linalg.norm(X[:, None] - self.centers, axis=2)",
        '"distances"',
    ),
    "a quantizer": (
        KMEANS,
        "transform(self, X): return self.centers[_nearest(X, self.centers)]",
        "something else",
    ),
    "one row at a time": (
        KMEANS,
        "predict(self, point): return np.argmin([np.linalg.norm(point - c) for c in self.centers])",
        "for row in X_new",
    ),
    "a pair": (KMEANS, "predict(self, X): return self.centers, _nearest(X, self.centers)", "(X_new)[1]"),
    "predict trains": (
        KMEANS.replace("_run(X, self.k,", "_steps(X, X[: self.k],"),
        "predict(self, X):\n        self.fit(X)\n        return self.labels_",
        "predict trains the model",
    ),
    "other arguments": (KMEANS, "predict(self, X, mask): return mask(X)", "needs other arguments"),
    "a getter with an argument": (KMEANS, "get_centers(self, number): return self.centers[number]", ""),
    "no rows": (KMEANS, "predict(self, path): return open(path)", "does not seem to be rows"),
    "not implemented": (KMEANS, "transform(self, X): raise NotImplementedError", "not implemented"),
    "onto the span": (PCA, f"project(self, X): return {SCORES} @ self.components_", "something else"),
    "a linkage has no new rows": (
        LINKAGE.format(method="self.linkage"),
        "predict(self, X): return self.labels_",
        "",
    ),
}


@pytest.mark.parametrize("fault", MISBEHAVING)
@pytest.mark.one_in(2)
def test_a_method_that_misbehaves_fails_by_its_name(fault):
    code, method, words = MISBEHAVING[fault]
    result = checked(having(code, method))
    assert result.code == 1 and words in " ".join(result.out.split()), result.out


@pytest.mark.parametrize("style", CORRECT)
@pytest.mark.one_in(3)
def test_a_correct_method_of_another_sense_is_not_accused(style):
    code, method, words = CORRECT[style]
    inferred = wrapper_for(having(code, method))
    text = " ".join([inferred.source.wrapper, *inferred.notes])
    assert "require(" not in text and words in text, text


def test_compare_sees_a_method_that_misbehaves():
    for name, body in (("good", SCORES), ("bad", "self.kept")):
        Path(f"{name}.py").write_text(STEPS + having(PCA, f"transform(self, X): return {body}"))
    result = cli("compare", "good.py", "bad.py", "--profile", "quick")
    assert result.code == 1 and "DIFFERENT pca: what the call does" in result.out, result.out


@pytest.mark.parametrize(
    ("code", "question"),
    [
        (
            KMEANS + "        self.centers = self.centers[:, 1:]",
            "model.centers has the shape (3, 4), not (3, 5)",
        ),
        (having(KMEANS, "get_inertia(self): return self.J"), "What must come before model.get_inertia()?"),
        (KMEANS + "    inertia_ = property(lambda self: self.J)", "What must come before model.inertia_?"),
        (having(PCA, "project(self, X): return X @ self.every.T"), "What does model.project(X_new) give?"),
        (having(PCA, "fit_transform(self, X): return self.fit(X) or X"), "fit_transform has the shape"),
        (PCA + having(KMEANS, "get_inertia(self): return self.J"), "model.get_inertia()?"),
    ],
    ids=["attribute", "getter", "property", "loose name", "returned", "beside another function"],
)
def test_a_result_that_misbehaves_is_a_question(code, question):
    with pytest.raises(NoReading, match=re.escape(question)):
        wrapper_for(code)


def test_a_getter_that_needs_predict_first_is_read():
    predict = "predict(self, X):\n        self._J = X.var()\n        return _nearest(X, self.centers)"
    result = checked(having(KMEANS, predict, "get_inertia(self): return self._J"), only="kmeans.reported-*")
    assert set(statuses(result).values()) == {"failed"}


def test_a_control_that_is_rejected_on_purpose_is_withdrawn():
    code = KMEANS + "        if self.tol <= 0:\n            raise ValueError('tol must be positive')"
    assert checked(code, only="kmeans.fixed-point").code == 0
    assert checked(code).code == 0


@pytest.mark.parametrize(
    ("method", "offered"),
    [
        ("self.linkage", None),
        (
            "self.linkage if self.linkage[0] in 'sca' else int(self.linkage)",
            '["average", "complete", "single"]',
        ),
        ("'complete' if self.linkage[0] == 'c' else 'single'", '["complete", "single"]'),
        ("self.linkage if self.linkage[0] == 's' else 'aver' + 'age'", '["single"]'),
    ],
    ids=["none is named", "it lacks ward", "the rest are its default", "the rest are another"],
)
@pytest.mark.one_in(3)
def test_each_linkage_method_is_tried(method, offered):
    wrapper = wrapper_for(LINKAGE.format(method=method) + "\nELSEWHERE = 'ward'").source.wrapper
    assert re.findall("if method not in (.*):", wrapper) == [offered] * bool(offered)


def test_a_wrong_method_that_the_file_never_names_fails():
    code = LINKAGE.format(method="'weighted' if self.linkage[0] == 'a' else self.linkage")
    result = checked(code, only="linkage.*[average]")
    assert result.code == 1


@pytest.mark.parametrize(
    ("default", "centers", "status"),
    [("best", "chosen[-1:]", "failed"), ("best", "chosen", "passed"), ("first", "chosen[-1:]", "skipped")],
)
@pytest.mark.one_in(2)
def test_a_seeding_that_runs_under_the_name_of_plus_plus_is_held_to_it(default, centers, status):
    law = "kmeans.seeding-finds-groups"
    assert checked(SEEDING.format(default=default, centers=centers), only=law).laws[law]["status"] == status


def test_each_value_of_a_parameter_is_a_variant():
    code, law = KMEANS + "        self.centers *= self.a", "kmeans.nearest-center"
    values = ("--param", "a=2", "--param", "a=1")
    first = checked(code, *values, only=law)
    assert statuses(first) == {"a_2": "failed", "a_1": "passed"}
    replay = shlex.split(first.out.split("Replay: unsupcheck ")[1].splitlines()[0])
    assert cli(*replay).code == 1
    assert cli("accept", law, "--reason", "it scales them").code == 0
    assert statuses(checked(code, *values, only=law)) == {"a_2": "known", "a_1": "passed"}
    assert cli(*shlex.split(first.report["inferred"][-1].partition("unsupcheck ")[2])).code == 0
    written = check("--generated-only", "--known", "other.json", subject="theirs_subject.py", only=law)
    assert statuses(written) == {"a_2": "failed", "a_1": "passed"}


def test_the_project_may_repeat_a_parameter_and_like_values_keep_apart():
    Path("theirs.py").write_text(STEPS + KMEANS)
    configure('subject = "theirs.py"\nparam = ["a=1", "a=-1", "a=1", "a=fast"]')
    wrapper = prepare(None, {"config": True}).subject.wrapper
    assert re.findall(r"KMeans\(k, a=(.*?),", wrapper) == ["1", "-1", "'fast'"]
    assert len(set(re.findall(r"def (kmeans__\w+)", wrapper))) == 3


@pytest.mark.parametrize(
    ("param", "metric", "found"),
    [
        ("distance=manhattan", "distance", {"cityblock": "passed"}),
        ("metric=manhattan", "'euclidean'", {"cityblock": "failed"}),
        ("metric=precomputed", "distance", {"precomputed": "passed"}),
    ],
)
@pytest.mark.one_in(2)
def test_the_laws_follow_a_metric(param, metric, found):
    result = checked(SILHOUETTE.format(metric=metric), "--param", param, only="*.matches-definition")
    assert statuses(result) == found


def test_a_metric_without_laws_is_refused():
    with pytest.raises(UsageError, match="no laws for distance=chebyshev"):
        wrapper_for(SILHOUETTE.format(metric="distance"), params=(("distance", "chebyshev"),))


def test_the_laws_follow_a_method_under_another_word():
    code = LINKAGE.format(method="{'max': 'complete'}[self.linkage]") + "        self.n_leaves = len(X)"
    assert 'if method not in ["complete"]' in wrapper_for(code, params=(("linkage", "max"),)).source.wrapper


def test_a_low_cap_is_no_failure_to_converge():
    assert checked(KMEANS, "--param", "max_iter=1", only="kmeans.fixed-point").code == 0


@pytest.mark.parametrize(
    ("parent", "function"), [("MiniBatchKMeans", "kmeans"), ("AgglomerativeClustering", None)]
)
@pytest.mark.one_in(2)
def test_a_bare_subclass_is_read_as_its_parent(parent, function):
    code = f"from sklearn.cluster import {parent}\nclass Mine({parent}): pass"
    wrappers = [
        wrapper_for(code, function=function).source.wrapper,
        wrapper_for(code.replace("Mine", "_Mine"), pointing=f":{parent}", function=function).source.wrapper,
    ]
    assert wrappers[0].replace("Mine", parent) == wrappers[1]
    assert ("'approximate': True" if function else '"merges"') in wrappers[0]


ANSWERS = {
    "no name says it": ("def solve(a, b): return _axes(a, b)[0]\n# ICA\nprint(1)", {"NAME": "solve"}),
    "two that no name tells": (
        "def one(X, k): return _run(X, k)\ndef other(X, k): return _run(X, k)\n# k-means\nprint(1)",
        {},
    ),
    "a further argument": ("def kmeans(X, k, mode): return _run(X + (mode == 'up'), k)", {"VALUE": "1"}),
    "two results": ("def kmeans(X, k):\n    C = _steps(X, X[:k], 9)[0]\n    return C, C[::-1]", {}),
    "the method": ("def agglomerative(X, k): return np.arange(len(X)) % k", {"VALUE": "ward"}),
    "the metric": ("def k_means(X, k, metric='taxi'): return _run(X, k)", {"VALUE": "straight"}),
}


@pytest.mark.parametrize("case", ANSWERS)
@pytest.mark.one_in(3)
def test_the_answer_that_a_question_prints_works(case):
    code, blanks = ANSWERS[case]
    asked = checked(code)
    answer = re.search(r"theirs\.py:\w+( --as \w+)?|--param \S+[^\s.]", asked.err)[0]
    for blank, word in blanks.items():
        answer = answer.replace(blank, word)
    subject, *flags = shlex.split(answer if answer.startswith("theirs") else f"theirs.py {answer}")
    answered = check(*flags, subject=subject, only="*.inputs-untouched")
    assert (asked.code, answered.code) == (2, 0), asked.err + answered.err
