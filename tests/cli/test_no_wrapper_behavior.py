"""Code whose names say little: it is read by what it does, and a part of a fit is never read as the whole."""

from pathlib import Path

import pytest

from tests.cli.test_no_wrapper import STEPS, wrapper_for
from tests.project import check
from unsupcheck._adapt import explorer, targets
from unsupcheck._adapt.reading import HELPERS, Unclear, opening
from unsupcheck._settings import Options, Source

pytestmark = pytest.mark.usefixtures("project")

EM = """
def _shares(X, w, M, S):
    D = X[:, None] - M
    logs = np.log(w) - (np.einsum("mki,kij,mkj->mk", D, np.linalg.inv(S), D) + np.linalg.slogdet(S)[1]) / 2
    R = np.exp(logs - logs.max(axis=1, keepdims=True))
    return R / R.sum(axis=1, keepdims=True)

def _moments(X, R):
    M = R.T @ X / R.sum(axis=0)[:, None]
    D = X[:, None] - M
    return R.mean(axis=0), M, np.einsum("mk,mki,mkj->kij", R, D, D) / R.sum(axis=0)[:, None, None]

def _em(X, theta, count=40):
    for _ in range(count):
        theta = _moments(X, _shares(X, *theta))
    return theta

def _start(X, k):
    return np.ones(k) / k, _run(X, k)[0], np.array([np.eye(X.shape[1])] * k)

def _diagonals(X, k):
    w, M, S = _em(X, _start(X, k))
    return w, M, S.diagonal(0, 1, 2)
"""
PREPARED = """
class Mixture:
    def __init__(self, a, b):
        self.a, self.b = a, b

    def initialize(self):
        self.p, self.q, self.r = _start(self.b, self.a)

    def go(self):
        self.p, self.q, self.r = _em(self.b, (self.p, self.q, self.r))
"""
# The function, the code, and what its wrapper must hold.
READINGS = {
    "a start in parts": (
        "gmm",
        "def em(X, sigma, c, mu, n_iter): return _em(X, (c, mu, sigma), n_iter)",
        'sigma=init["covariances"], c=init["weights"], mu=init["means"]',
    ),
    "an optional start": (
        "gmm",
        "def gmm(X, k, pi0=None, mu0=None, cov0=None):\n"
        "    return _em(X, _start(X, k) if mu0 is None else (pi0, mu0, cov0), 3)",
        'mu0=init and init["means"]',
    ),
    "half a start": (
        "gmm",
        "def gmm(X, mu): return _em(X, (np.ones(len(mu)), mu, _start(X, len(mu))[2]))",
        'mu=start["means"]',
    ),
    "a tuple for each component, and rows as columns": (
        "gmm",
        "def em(D, gmm):\n    w, M, S = map(np.array, zip(*gmm))\n"
        "    w, M, S = _em(D.T, (w, M[:, :, 0], S))\n    return list(zip(w, M[:, :, None], S))",
        "X.T, gmm=list(zip(",
        '"means": np.squeeze([part[1] for part in result])',
    ),
    "two calls, and no name at all": (
        "gmm",
        PREPARED,
        "Mixture(k, b=X)\n    model.initialize()\n    model = reuse(model)\n    model.go()",
        '"means": model.q',
    ),
    "variances": ("gmm", "def gmm(X, k): return _diagonals(X, k)", "np.reshape(result[2]", '["diag"]'),
    "deviations": (
        "gmm",
        "def gmm(X, k):\n    pi, mu, v = _diagonals(X, k)\n    sigma = v**0.5\n    return pi, mu, sigma",
        "np.square(result[2])",
    ),
    "results that are only printed": (
        "gmm",
        "def gmm(X, k):\n    pi, mu, cov = _em(X, _start(X, k))\n    print(mu)",
        "variables_of(theirs.gmm)",
        '"means": result["mu"]',
    ),
    "a count, a tolerance and a flag": (
        "kmeans",
        "def kmeans(a, b, c, e, f):\n    C = a[:b] / (2 if f else 1)\n    for _ in range(c):\n"
        "        old, C = C, _steps(a, C, 1)[0]\n        if np.abs(old - C).max() < e: break\n    return C",
        "(X, b=k, c=max_iter, e=1e-9, f=None)",
    ),
    "a history": (
        "kmeans",
        "def kmeans(X, k): return [_steps(X, X[:k], n)[0] for n in range(9)]",
        '"centers": result[-1]',
    ),
    "k at the top level": (
        "kmeans",
        "K = 7\ndef cluster(X): return _run(X, K)",
        "theirs.K = k",
    ),
    "the rows of each cluster, and a method that nothing names": (
        "linkage",
        "from scipy.cluster import hierarchy\ndef agglomerate(X, k):\n"
        "    z = hierarchy.cut_tree(hierarchy.complete(X), k).ravel()\n"
        "    return [X[z == j] for j in range(k)]",
        "labels_by_rows(result, X)",
        '["complete"]',
    ),
    "no k, and so every column": (
        "ica",
        "def ica(X): return _axes(X.T, len(X))[0].T",
        "if k != X.shape[1]:",
        "(X.T)",
    ),
    "a score, and not its term for one row": (
        "silhouette",
        "def silhouette_at(X, labels, i): return X[i, 0] + labels[i]\n"
        "def silhouette_a(X, labels): return X[:, 0]\n"
        "def silhouette_score(X, labels): return silhouette_a(X, labels).mean()",
        "theirs.silhouette_score",
    ),
    "an older NumPy, and a missing progress bar": (
        "kmeans",
        "from tqdm import tqdm\ndef kmeans(X, k): return list(tqdm(_run(np.mat(X).A.astype(np.float), k)))",
        '"centers": result[0]',
    ),
}
NO_WHOLE_FIT = {
    "one step": ("gmm", "def em(X, w, mu, S): return _moments(X, _shares(X, w, mu, S))"),
    "one step of k-means": (
        "kmeans",
        "def move(X, C): return np.array([X[_nearest(X, C) == j].mean(axis=0) for j in range(len(C))])",
    ),
    "it hands the start back": ("gmm", "def em(X, w, mu, S):\n    _em(X, (w, mu, S))\n    return w, mu, S"),
    "only a start": ("gmm", PREPARED.partition("    def go")[0]),
    "a start that has a loop, and one step": (
        "gmm",
        PREPARED.replace(
            "_em(self.b, (self.p, self.q, self.r))", "_moments(self.b, self.b[:, : self.a] ** 2)"
        ),
    ),
    "a seeding": (
        "kmeans",
        "def kmeans_pp(X, k):\n    C = X[:1]\n    while len(C) < k: C = np.r_[C, X[[len(C)]]]\n    return C",
    ),
}


@pytest.mark.parametrize("style", READINGS)
@pytest.mark.one_in(3)
def test_the_code_is_read_by_what_it_does(style):
    function, code, *parts = READINGS[style]
    wrapper = wrapper_for(EM + code, function=function).source.wrapper
    assert [part for part in parts if part not in wrapper] == [], wrapper


@pytest.mark.parametrize("style", NO_WHOLE_FIT)
@pytest.mark.one_in(3)
def test_a_part_is_not_read_as_the_whole(style):
    function, code = NO_WHOLE_FIT[style]
    Path("theirs.py").write_text(STEPS + EM + code)
    source = Source("theirs.py", function=function)
    top = "\n".join(["import numpy as np", opening("theirs.py", is_file=True), *HELPERS.values()])
    with explorer.Explorer(source, top, Options()) as exploring, pytest.raises(Unclear):
        targets.readings_of(exploring, exploring.survey(), source)


@pytest.mark.parametrize(
    ("more", "code"), [("", 0), ("\n    return X", 1)], ids=["only draws", "has a result"]
)
def test_a_plot_for_two_columns_does_not_fail_the_fit(more, code):
    plot = "import matplotlib.pyplot as plt\ndef plot(X):\n    plt.scatter(X[:, 0], X[:, 1])"
    fit = "\ndef k_means(X, k):\n    plot(X)\n    return _run(X, k)"
    Path("theirs.py").write_text(STEPS + plot + more + fit)
    assert check(subject="theirs.py", only="kmeans.valid-outputs").code == code


@pytest.mark.parametrize(("fault", "code"), [("", 0), ("; self.r *= 1.3", 1)])
@pytest.mark.one_in(2)
def test_a_guessed_reading_tells_right_from_wrong(fault, code):
    Path("theirs.py").write_text(STEPS + EM + PREPARED.replace("Mixture", "GMM").rstrip() + fault)
    assert check(subject="theirs.py", only="gmm.moments").code == code
