"""No false alarm: every law holds on correct code, however it is written."""

from itertools import cycle

import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

import unsupcheck
from tests.corpus import raw_arrays
from tests.corpus.catalogue import BASES
from tests.corpus.running import module_from
from tests.project import ROOT, mostly_slow
from unsupcheck.properties.catalogue import FUNCTIONS, STEPWISE

SUBJECTS = [
    *sorted(ROOT.glob("tests/corpus/correct/*.py")),
    *(BASES / f"{function}.py" for function in FUNCTIONS if not FUNCTIONS[function].part_of),
    *(BASES / f"{whole}_steps.py" for whole in STEPWISE),
]
RUNS = list(zip(SUBJECTS, cycle([1, 2, 3])))  # each function meets three seeds; the benchmark runs more
_USUAL = {*SUBJECTS[::3]} - {BASES / "gmm.py"} - {*ROOT.glob("tests/corpus/correct/steps_[ef][xl]*")}


@pytest.mark.parametrize(
    ("path", "seed"),
    mostly_slow(RUNS, lambda path, seed: path in _USUAL),
    ids=lambda value: getattr(value, "stem", value),
)
def test_a_correct_subject_fails_no_law(project, path, seed):
    report = unsupcheck.check(module_from(path.read_text(encoding="utf-8")), profile="quick", seed=seed)
    assert report.ok, str(report)
    assert sum(report.counts.get(status, 0) for status in ("passed", "fragile")) >= 3


def test_labels_from_a_fit_that_stalls_on_a_plateau_raise_no_alarm(project):
    def gmm(X, k, covariance_type):
        model = GaussianMixture(k, covariance_type=covariance_type, init_params="random_from_data", tol=0.01)
        return {"labels": model.fit_predict(X)}

    report = unsupcheck.check(gmm, only="gmm.fixed-point", cases=100)
    assert report.counts == {"passed": 1, "skipped": 3}


@pytest.mark.parametrize("function", FUNCTIONS)
def test_each_function_has_three_correct_subjects_beside_its_base(function):
    assert sum(hasattr(module_from(path.read_text(encoding="utf-8")), function) for path in SUBJECTS) >= 4


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.one_in(2)
def test_the_oracle_holds_on_raw_arrays(function):
    verdicts = list(raw_arrays.judged(function, 12))
    assert [verdict.id for verdict in verdicts if verdict.failure] == []
    assert any(verdict.decided for verdict in verdicts)


def test_a_start_that_empties_a_cluster_only_at_a_later_step_may_be_refused():
    X = np.array([[0.0, 0], [0, 42], [14, 14], [71, 28], [85, 0]])
    call = {"X": X, "k": 4, "init": np.array([[28.0, 28], [28, 1], [0, 42], [0, 0]])}
    excuses = [
        FUNCTIONS["kmeans"].observe(call | {"max_iter": steps}, {}, frozenset(), raw=True).excuse()
        for steps in (1, 300)
    ]
    assert excuses == [None, "a start that empties a cluster"]


def test_a_component_of_weight_0_need_not_take_a_far_row():
    saved = {"weights": [1 / 3, 2 / 3, 0], "means": [[1], [0], [1 / 3]], "X_new": [[0.1]], "predicted": [1]}
    saved["covariances"] = [[[1e-6]], [[1e-6]], [[0.2]]]
    (verdict,) = unsupcheck.audit(np.array([[0.0], [0], [1]]), saved, "gmm", only="gmm.new-rows").laws
    assert verdict.status == "undecided"
