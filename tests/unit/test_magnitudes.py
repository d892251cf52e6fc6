"""Data whose squares overflow or vanish meets a stated limit, on every way in."""

import numpy as np
import pytest

import unsupcheck
from tests.project import PCA, QUICK, cli, read

pytestmark = pytest.mark.usefixtures("project")
ROWS = np.random.default_rng(0).normal(size=(30, 3))
LABELS = np.arange(30) % 2
CHECK = ("check", "oracle", *QUICK, "--only", "kmeans.one-step", "--data", "X.npy")
AUDIT = ("audit", "X.npy", "--as", "kmeans", "--labels", "labels.npy")


@pytest.mark.parametrize(
    ("words", "X"),
    [
        *((words, ROWS * 1e155) for words in (CHECK, AUDIT, (*AUDIT, "--standardize"), ("explore", "X.npy"))),
        *((words, ROWS * 1e-170) for words in (CHECK, (*AUDIT, "--standardize"), ("explore", "X.npy"))),
        (CHECK, (ROWS * 1e25).astype(np.float32)),
    ],
)
def test_a_command_states_the_limit(words, X):
    np.save("X.npy", X)
    np.save("labels.npy", LABELS)
    result = cli(*words, "--json", "report.json")
    assert result.code == 2 and "limit" in result.err and "Traceback" not in result.err


def test_python_states_the_limit():
    np.save("X.npy", X := ROWS * 1e155)
    for data in (X, "X.npy"):
        with pytest.raises(unsupcheck.UsageError, match=r"limit is 1e\+140"):
            unsupcheck.check("oracle", data=data, only="kmeans.one-step")
    for standardize in (False, True):
        with pytest.raises(unsupcheck.UsageError, match="limit"):
            unsupcheck.audit(X, {"labels": LABELS}, "kmeans", standardize=standardize)


@pytest.mark.parametrize("scale", [1e139, 1e-139])
def test_data_within_the_limits_gets_a_verdict(scale):
    assert unsupcheck.check("oracle", data=ROWS * scale, only="pca.variances", cases=5, profile="quick")


def test_a_float32_subject_gets_a_verdict_on_data_that_float32_cannot_hold(project):
    (project / "subject.py").write_text(PCA.replace("    _, s", "    X = X.astype(np.float32)\n    _, s"))
    np.save("X.npy", 1e50 + 1e44 * ROWS)
    words = ("--only", "pca.valid-outputs", "--declare", "dtype=float32", "--json", "report.json")
    assert cli("check", "subject.py", *QUICK, "--data", "X.npy", *words).code == 1
    assert np.isfinite(read(".unsupcheck/pca.valid-outputs.json")["case"]["X"]).all()
