"""Results that follow from a fit's parameters: correct ones pass, and without a wrapper wrong ones fail."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.decomposition import PCA

import unsupcheck
from tests.corpus.catalogue import BASES, derived
from tests.corpus.running import first_catch, module_from
from unsupcheck import oracle

pytestmark = pytest.mark.usefixtures("project")
LAWS = sorted({f"{name.partition('/')[0]}.{law}" for name, (law, *_) in derived.EDITS.items()})


def statuses(source, *only):
    Path("theirs.py").write_text(source, encoding="utf-8")
    report = unsupcheck.check("theirs.py", only=only, profile="quick", jobs=1)
    return {law.id: law.status for law in report.laws if law.variant is None}


def test_other_formulas_pass():
    subject = module_from((BASES / "derived.py").read_text(encoding="utf-8"))
    report = unsupcheck.check(subject, only=LAWS, profile="quick")
    assert report.ok and report.counts.keys() <= {"passed", "fragile"}, str(report)


@pytest.mark.parametrize("seed", range(5))
def test_minkas_criterion_agrees_with_scikit_learn(seed):
    X = np.random.default_rng(seed).normal(size=(30, 7)) * np.geomspace(2 + seed, 1, 7)
    assert oracle.pca.likeliest_k(oracle.pca.fit(X, 7).variances, 30) == PCA("mle").fit(X).n_components_


KMEANS = """
import numpy as np
from unsupcheck import oracle

class KMeans:
    def __init__(self, k):
        self.k = k

    def fit(self, X):
        self.centers = oracle.kmeans.fit(X, self.k, seed=0).centers

    def score(self, X):
        near = np.sort(np.linalg.norm(np.array(X)[:, None] - self.centers, axis=2), axis=1)
        return {}
"""


@pytest.mark.parametrize(
    ("score", "status"),
    [
        ("(near[:, 0] ** 2).sum()", "passed"),
        ("-near[:, 0].sum()", "failed"),
        ("(1 - near[:, 0] / near[:, -1]).mean()", "skipped"),  # a kind of silhouette
    ],
)
@pytest.mark.one_in(2)
def test_a_hand_written_score(score, status):
    assert statuses(KMEANS.format(score), "kmeans.score", "kmeans.valid-outputs")["kmeans.score"] == status


EDITS = {
    "pca.share": ('side="right"', 'side="left"'),
    "pca.mle": ("(m + rank) / 2.0", "(m - rank) / 2.0"),
    "pca.density": ("log_like -= 0.5", "log_like += 0.5"),
}
EDITED = f"""
import inspect
from sklearn.decomposition import _pca

def edited():
    source = inspect.getsource(_pca)
    for old, new in {list(EDITS.values())}:
        source = source.replace(old, new)
    exec(source, vars(_pca))
    return _pca.PCA

class MyPCA(edited()):
    pass
"""


@pytest.mark.slow
def test_single_edits_to_scikit_learns_pca_are_found():
    assert statuses(EDITED, *EDITS) == dict.fromkeys(EDITS, "failed")


@pytest.mark.parametrize(("floor", "caught"), [(0, "pca.whitening"), (1e-16, None)])
def test_whitened_new_rows_are_finite_where_the_scores_are(floor, caught):
    def pca(X, k, X_new, whiten=False):
        U, s, Vt = np.linalg.svd(oracle.pca.center(X), full_matrices=False)
        scale = s[:k] / np.sqrt(len(X)) if whiten else 1
        scores = U[:, :k] * (np.sqrt(len(X)) if whiten else s[:k])
        new = oracle.pca.center(X, X_new) @ Vt[:k].T / np.maximum(scale, floor)
        return {"components": Vt[:k], "scores": scores, "transformed": new}

    assert first_catch(SimpleNamespace(pca=pca), only=("pca.whitening",), profile="quick") == caught


HAND_WRITTEN_PCA = """
import numpy as np

class PCA:
    def __init__(self, n_components):
        self.n_components = n_components

    def fit(self, X):
        self.mean_ = X.mean(axis=0)
        _, s, Vt = np.linalg.svd(X - self.mean_, full_matrices=False)
        k = self.n_components
        if k < 1:
            k = {}
        self.components_ = Vt[:k]
"""


@pytest.mark.parametrize(
    ("count", "status"),
    [
        ("np.searchsorted(np.cumsum(s**2), k * np.sum(s**2)) + 1", "passed"),
        ("np.searchsorted(np.cumsum(s**2), k * np.sum(s**2))", "failed"),
        ("round(k * X.shape[1])", "skipped"),  # a share of the columns
    ],
)
def test_a_hand_written_fraction(count, status):
    found = statuses(HAND_WRITTEN_PCA.format(count), "pca.share", "pca.mean")
    assert found == {"pca.share": status, "pca.mean": "passed"}
