"""After any sequence of calls, an object answers as a fresh one does."""

from pathlib import Path

import pytest

from tests.library import STALE_CACHE, write_library
from tests.project import check, cli

pytestmark = pytest.mark.usefixtures("project")
LAW = "kmeans.sequences"
SUMMARY = "    def summary(self):"
PREDICTION = "return self._distances(np.asarray(X, dtype=float), centers).argmin(axis=1)"


def run(*words):
    return check("--no-sweep", "-j", "1", *words, subject="lib:KMeans", only=LAW)


def method(*lines):
    return SUMMARY, "\n".join([*(f"    {line}" for line in lines), "", SUMMARY])


def test_a_stale_cache_is_shown_as_its_fewest_calls():
    write_library(STALE_CACHE)
    result = run()
    (cause,) = result.report["causes"]
    assert (result.code, cause["calls"], cause["edge"]) == (1, ["fit", "predict", "fit", "predict"], False)
    assert "      model.fit(X)\n      model.predict(X_new)\n" in result.out
    assert cli("replay", cause["replay"]).code == 1
    assert cli("accept", LAW, "--reason", "to be fixed").code == 0
    assert run().laws[LAW]["status"] == "known"
    write_library()
    assert cli("replay", cause["replay"]).code == 0


def before(line, *new):
    return line, "\n        ".join([*new, line])


def in_the_constructor(line):
    return before("self.lean, self.device,", line)


FAULTS = {
    "pickle": [
        method(
            "def __setstate__(self, state):",
            "    vars(self).update(state, cluster_centers_=state['cluster_centers_'][::-1])",
        )
    ],
    "pickle, read-only": [
        before(PREDICTION, "centers *= 1"),
        method("def get_params(self, deep=True):", "    raise NotImplementedError"),
    ],
    "another": [("self.cluster_centers_, self.labels_ =", "KMeans.cluster_centers_, self.labels_ =")],
    "fit_predict": [("self.fit(X).labels_", "self.fit(X).labels_[::-1]")],
    "predict, by its batch": [before(PREDICTION, "X = np.asarray(X) - np.mean(X, axis=0)")],
    "predict, into one buffer": [
        before(
            PREDICTION,
            "out = vars(self).setdefault(f'_{len(X)}', np.zeros(len(X), int))",
            f"out[:] = {PREDICTION.removeprefix('return ')}",
            "return out",
        )
    ],
    "fit, ignoring strides": [
        before(
            "rng = np.random",
            "if not X.flags.forc:",
            "    X = np.lib.stride_tricks.as_strided(X, X.shape, (8 * X.shape[1], 8))",
        )
    ],
    "set_params": [
        before("rng = np.random", "k = vars(self).setdefault('_k', k)"),
        method("def get_params(self, deep=True):", "    return {name: vars(self)[name] for name in NAMES}"),
        method("def set_params(self, **params):", "    vars(self).update(params)"),
        ("class KMeans", "NAMES = 'n_clusters init max_iter random_state'.split()\nclass KMeans"),
    ],
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.one_in(2)
def test_a_fault_of_state_is_found(fault):
    write_library(*FAULTS[fault])
    result = run()
    assert result.code == 1 and fault.partition(",")[0] in result.report["causes"][0]["calls"]


WARM = before(
    "labels = self._assign(X, centers, None)",
    "if np.shape(getattr(self, 'cluster_centers_', ())) == centers.shape:",
    "    centers = self.cluster_centers_",
)
SEEDING = "rng = np.random.default_rng(self.random_state)"
OWN_GENERATOR = [in_the_constructor("self._own = np.random.default_rng(1)"), (SEEDING, "rng = self._own")]
RIGHT = {
    "its own generator": OWN_GENERATOR,
    "the global generator": [(SEEDING, "rng = np.random")],
    "asks for a warm start": [WARM, in_the_constructor("self.warm_start = True")],
    "cannot be pickled": [in_the_constructor("self.hook = lambda: None")],
    "takes only arrays": [before("X, k = np", "X = X.astype(float)")],
    "refuses a second fit": [
        before("X, k = np", "assert not hasattr(self, 'labels_'), 'already fitted'"),
        ("def fit_predict", "def _unused"),
    ],
}


@pytest.mark.parametrize("name", RIGHT)
@pytest.mark.one_in(3)
def test_right_code_passes(name):
    write_library(*RIGHT[name])
    assert run().laws[LAW]["status"] == "passed"


def test_a_method_that_is_documented_to_take_lists_must():
    estimator = method("def get_params(self, deep=True):", "    raise NotImplementedError")
    only_arrays = before("centers = self.cluster_centers_", "'X : array'", "X.shape")
    write_library(estimator, only_arrays)
    assert run().code == 0
    write_library(estimator, only_arrays, ("X : array", "X : array-like"))
    assert "model.predict(X_new.tolist())" in run().out


def test_a_warm_start_that_was_not_asked_for_is_an_edge_case():
    write_library(WARM)
    assert [cause["edge"] for cause in run().report["causes"]] == [True]


def test_a_generator_of_its_own_excuses_no_stale_cache():
    write_library(*OWN_GENERATOR, STALE_CACHE)
    assert [cause["edge"] for cause in run().report["causes"]] == [False]


def test_a_law_of_your_own_asks_the_model():
    write_library()
    Path("laws.py").write_text(
        "import unsupcheck\n"
        "@unsupcheck.law('kmeans.own')\n"
        "def own(X, k, model):\n"
        "    assert model.summary() == f'{k} clusters' and not hasattr(model, 'absent')\n"
        "    assert (model.predict(X) == model.labels_).all()\n"
        "@unsupcheck.law('kmeans.absent')\n"
        "def absent(model):\n"
        "    assert model.absent\n"
    )
    laws = ("--laws", "laws.py", "--only", "kmeans.own", "--only", "kmeans.absent")
    statuses = {name: law["status"] for name, law in run(*laws).laws.items()}
    assert statuses == {LAW: "passed", "kmeans.own": "passed", "kmeans.absent": "undecided"}
    write_library(("{self.n_clusters} clusters", "{self.n_clusters} groups"))
    assert run(*laws).laws["kmeans.own"]["status"] == "failed"
