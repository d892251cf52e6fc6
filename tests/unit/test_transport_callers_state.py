"""What a subject relies on stays in force, and a check in this process leaves the caller's state alone."""

import importlib
import sys
from pathlib import Path
from types import SimpleNamespace

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st

import unsupcheck
from tests.project import PCA
from unsupcheck._settings import Source
from unsupcheck._subject import InProcess, connect, local

pytestmark = pytest.mark.usefixtures("project")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs alarm signals")

UNTIL_IT_OVERFLOWS = """
import warnings
import numpy as np
{setting}

def doublings():
    x, count = np.float64(1), 0
    while True:
        try:
            x, count = 2 * x, count + 1
        except (FloatingPointError, RuntimeWarning):
            return count
"""


def call(transport, function="f", timeout=5):
    return transport.call(function, {}, seed=0, timeout=timeout)


def defined(code):
    exec(code, names := {})
    return names


@pytest.mark.parametrize("setting", ['np.seterr(all="raise")', 'warnings.filterwarnings("error")'])
def test_a_scripts_settings_apply_to_its_definitions(setting):
    Path("theirs.py").write_text(UNTIL_IT_OVERFLOWS.format(setting=setting))
    Path("wrapper.py").write_text(
        "from unsupcheck import load_definitions\n"
        "theirs = load_definitions('theirs.py')\n"
        "def f(): return theirs.doublings()"
    )
    with connect(Source("wrapper.py")) as worker:
        assert call(worker).outputs == {"values": 1023}


def test_in_this_process_a_subject_keeps_its_error_settings():
    code = UNTIL_IT_OVERFLOWS.format(setting='np.seterr(all="raise")')
    with np.errstate():
        pca = defined(code + PCA.replace("    return {", "    doublings()\n    return {"))["pca"]
        report = unsupcheck.check(pca, only="pca.orthonormal", profile="quick", timeout=2)
        assert set(np.geterr().values()) == {"raise"}
    assert [law.status for law in report.laws] == ["passed"]


@posix_only
def test_a_slow_import_is_not_interrupted(monkeypatch):
    Path("slow_to_import.py").write_text("import time\ntime.sleep(0.6)\nVALUE = 7")
    monkeypatch.syspath_prepend(Path.cwd())
    subject = SimpleNamespace(f=lambda: importlib.import_module("slow_to_import").VALUE)
    assert call(InProcess(subject), timeout=0.3).outputs == {"values": 7}
    assert sys.modules.pop("slow_to_import").VALUE == 7


@posix_only
def test_an_endless_import_is_a_hang(monkeypatch):
    Path("endless.py").write_text("while True: pass")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(local, "START_TIMEOUT", 0.2)
    subject = SimpleNamespace(f=lambda: importlib.import_module("endless"))
    assert call(InProcess(subject), timeout=0.1).status == "hung"


class Torch:
    """As much of PyTorch as has to do with its generator."""

    cuda = SimpleNamespace(is_initialized=lambda: False)

    def manual_seed(self, seed):
        self.state = seed, 0

    def initial_seed(self):
        return self.state[0]

    def get_rng_state(self):
        return self.state

    def set_rng_state(self, state):
        self.state = state


def test_pytorchs_generator_is_seeded_and_put_back(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", torch := Torch())
    torch.state = 123, 45
    assert call(InProcess(SimpleNamespace(f=torch.initial_seed))).outputs == {"values": 0}
    assert torch.state == (123, 45)


def test_check_runs_inside_a_hypothesis_test():
    pca = defined(PCA)["pca"]

    @hypothesis.settings(max_examples=1, deadline=None, database=None)
    @hypothesis.given(st.just(90_210))  # a seed whose cases no other test has drawn
    def test(seed):
        assert unsupcheck.check(pca, only="pca.orthonormal", profile="quick", seed=seed)

    test()
