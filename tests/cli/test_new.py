import shlex
import sysconfig
import venv
from pathlib import Path

import numpy as np
import pytest
import scipy

from tests.cli.test_protocol import need
from tests.project import PCA, check, spawn
from tests.unit.test_subjects import call
from unsupcheck._messages import UsageError
from unsupcheck._new import LANGUAGES, write_subject
from unsupcheck._settings import Source
from unsupcheck._subject import InProcess, connect
from unsupcheck.subjects import oracle

FUNCTIONS = [name for name in InProcess(oracle).hello.functions if "__" not in name]
# Correct code may differ in these: by a divisor, or by where a random search starts.
FREE = {"variances", "sources", "unmixing", "mixing"}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.one_in(5)
def test_a_new_subject_runs_and_agrees_with_the_oracle(function, language):
    if interpreter := LANGUAGES[language].interpreter:
        need(interpreter)
    path, command = write_subject(function, language, Path(f"my {function}{LANGUAGES[language].suffix}"))
    assert "YOUR CALL goes here" in path.read_text()
    target = shlex.split(command)[-1]
    with connect(Source(command=target) if interpreter else Source(target)) as transport:
        assert list(transport.hello.functions) == [function]
        reply = call(transport, function)
    assert (reply.status, reply.message, reply.overwritten) == ("ok", "", ())
    expected = call(InProcess(oracle), function, covariance_type="full").outputs
    for key, got in reply.outputs.items():
        assert got.shape == expected[key].shape
        if key == "sources":
            assert abs(np.corrcoef(got.T, expected[key].T)[:2, 2:]).max(axis=1).min() > 0.9
        elif key == "labels":
            assert len(set(zip(got, expected[key]))) == len(set(got))
        elif key not in FREE and function != "kmeans_plus_plus":
            divisor = 0.02 if key == "scores" else 0
            np.testing.assert_allclose(abs(got), abs(expected[key]), rtol=1e-9 + divisor)


def interpreter_with(*libraries):
    """One that has these, with the compiled libraries beside them, and no unsupcheck."""
    venv.create("bare", symlinks=True)
    paths = sysconfig.get_paths("venv", {"base": "bare", "platbase": "bare"})
    for library in libraries:
        for folder in Path(library.__file__).parents[1].glob(f"{library.__name__}*"):
            Path(paths["purelib"], folder.name).symlink_to(folder)
    python = Path(paths["scripts"], "python")
    assert "No module named 'unsupcheck'" in spawn(python, "-c", "import unsupcheck").err
    return python


def test_a_new_subject_passes_where_unsupcheck_is_not_installed(project, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    path, _ = write_subject("pca", "python")
    result = check("--python", interpreter_with(np, scipy), subject=path, only="pca.variances")
    assert result.code == 0 and result.laws["pca.variances"]["status"] == "passed"


def test_with_numpy_alone_a_new_subject_asks_for_the_users_call(project, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    (path, _), python = write_subject("pca", "python"), interpreter_with(np)
    result = check("--python", python, subject=path, only="pca.variances")
    assert result.code == 2 and "put your own call in its place" in result.out + result.err
    path.write_text(path.read_text() + PCA)  # the import of the oracle stays
    assert check("--python", python, subject=path, only="pca.variances").code == 0


def test_nothing_is_overwritten():
    path, command = write_subject("pca", "python")
    assert command == "unsupcheck check pca_subject.py"
    path.write_text("mine")
    with pytest.raises(UsageError, match="already exists"):
        write_subject("pca", "python")
    assert path.read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("kmean", "python"), "Did you mean kmeans"),
        (("pca", "fortran"), "python, r, javascript"),
        (("pca", "r", Path("absent/subject.R")), "cannot write"),
    ],
)
def test_a_wrong_request_is_explained(arguments, message):
    with pytest.raises(UsageError, match=message):
        write_subject(*arguments)
