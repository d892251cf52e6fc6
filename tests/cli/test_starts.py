"""Code that takes no start is given one where that is sure to work, and is never blamed where it is not."""

import sys
from pathlib import Path

import numpy as np
import pytest

from tests import unstarted
from tests.cli.test_export import RUN
from tests.project import check, cli, mostly_slow, python
from unsupcheck._subject.worker.starts import steered
from unsupcheck._subject.worker.watching import tracing

pytestmark = pytest.mark.usefixtures("project")
MEAN = "X[labels == j].mean(axis=0)"
HALF_STEP = (MEAN, f"(self.centers[j] + {MEAN}) / 2")  # it still ends at a fixed point


def run(text, law, *edits):
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    Path("theirs.py").write_text(text)
    result = check("--no-sweep", "-j", "1", subject="theirs.py", only=law)
    return result.laws[law]["status"]


STEERED = {
    "KMEANS_CLASS": "kmeans.one-step",
    "FILLED_ROW_BY_ROW": "kmeans.follows-lloyd",
    "PLAIN_PYTHON": "kmeans.follows-lloyd",
    "WITH_RESTARTS": "kmeans.one-step",
    "LABELS_ONLY": "kmeans.one-step",
    "MIXTURE": "gmm.one-step",
    "MIXTURE_OF_DICTS": "gmm.monotone-likelihood",
}


@pytest.mark.parametrize(("name", "law"), mostly_slow(STEERED.items(), lambda name, _: "DICTS" not in name))
def test_a_correct_program_passes_a_law_on_its_steps(name, law):
    assert run(getattr(unstarted, name), law) == "passed"


UNSTEERED = {
    "in other units": (unstarted.SHIFTED,),
    "from labels": (unstarted.FROM_LABELS,),
    "fixed restarts": (unstarted.WITH_RESTARTS, (", n_init=3", ""), ("n_init", "3")),
    "a step before the loop": (unstarted.KMEANS_CLASS, ("range(self.max_iter)", "range(self.max_iter + 1)")),
}


@pytest.mark.parametrize("name", UNSTEERED)
def test_a_start_that_would_not_take_hold_is_not_given(name):
    text, *edits = UNSTEERED[name]
    assert run(text, "kmeans.follows-lloyd", *edits) == "skipped"


FAULTS = {
    "half a step": (unstarted.KMEANS_CLASS, "kmeans.one-step", HALF_STEP),
    "overshooting": (
        unstarted.KMEANS_CLASS,
        "kmeans.monotone-distortion",
        (MEAN, f"self.centers[j] + 2.2 * ({MEAN} - self.centers[j])"),
    ),
    "old means": (unstarted.MIXTURE, "gmm.one-step", ("X - means[j]", "X - before[j]")),
    "a start that is remembered": (
        unstarted.KMEANS_CLASS,
        "kmeans.seed-honored",
        ("class KMeans:", "class KMeans:\n    shapes = {}\n"),
        ("fit(self, X):", "fit(self, X):\n        self.shapes[X.shape] = self.shapes.get(X.shape, -1) + 1"),
        (
            "        self._start(X)",
            "        self._start(np.roll(X, self.shapes[X.shape] * (len(X) < 40), axis=0))",
        ),
    ),
}


@pytest.mark.parametrize("name", FAULTS)
@pytest.mark.one_in(2)
def test_a_wrong_step_is_caught(name):
    assert run(*FAULTS[name]) == "failed"


def test_a_generator_of_its_own_gets_no_seed():
    assert run(unstarted.FILLED_ROW_BY_ROW, "kmeans.seed-honored") == "skipped"


def test_the_laws_on_its_own_start_still_see_it():
    far_off = (".astype(float)", " + 1e4 * np.arange(self.k)[:, None]")
    assert run(unstarted.KMEANS_CLASS, "kmeans.clusters-used", far_off) == "failed"


def test_an_exported_test_gives_the_start_too():
    assert run(unstarted.KMEANS_CLASS, "kmeans.one-step", HALF_STEP) == "failed"
    assert cli("export", ".unsupcheck/kmeans.one-step.json", "-o", "test_it.py").code == 0
    assert "AssertionError" in python("-B", "-c", RUN).err
    Path("theirs.py").write_text(unstarted.KMEANS_CLASS)
    assert python("-B", "-c", RUN).code == 0


# One call


def their_fit(X, then):
    if len(X) == 1:
        return X
    centers = X[:2]
    traced = sys.gettrace()
    return then(centers, traced)


def one_call(X, then=lambda centers, traced: centers):
    def wrapper(X, init=None):
        return {"centers": their_fit(X, then)}

    arguments = {"X": X, "init": np.array([[0.5], [2.5]])}
    return steered(wrapper, arguments, "their_fit", "traced = sys.gettrace()", init="centers")["centers"]


ROWS = np.arange(3.0)[:, None]


def test_the_data_stays_as_it_was_and_the_tracing_stops():
    X = ROWS.copy()
    with tracing(None):
        centers = one_call(X, lambda centers, traced: None if traced else centers)
    assert (centers.tolist(), X.tolist()) == ([[0.5], [2.5]], ROWS.tolist())


def test_another_tracer_sees_every_line():
    lines = []

    def trace(frame, event, argument):
        lines.extend([frame.f_lineno] * (event == "line" and frame.f_code.co_name == "their_fit"))
        return trace

    with tracing(trace):
        one_call(ROWS)
    assert len(lines) == len(set(lines)) == 4


DECLINED = {
    "another way": (ROWS[:1],),
    "whole numbers": (ROWS.astype(int),),
    "started again": (ROWS, lambda centers, _: np.random.permutation(centers)),
    "went wrong": (ROWS, lambda centers, _: centers * 0 / 0),
}


@pytest.mark.parametrize("words", DECLINED)
def test_a_call_that_the_start_does_not_decide_is_declined(words):
    with pytest.raises(NotImplementedError, match=words):
        one_call(*DECLINED[words])
