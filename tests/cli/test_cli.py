import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from tests.project import (
    CASE,
    CHOOSY,
    HALVED,
    LAW,
    PCA,
    QUICK,
    ROOT,
    SLIGHT,
    check,
    cli,
    configure,
    edit,
    python,
    read,
    write_subject,
)
from unsupcheck._cli import main
from unsupcheck._settings import Source
from unsupcheck._subject.sources import command_for
from unsupcheck.properties.catalogue import LAWS

pytestmark = pytest.mark.usefixtures("project")

ESTIMATOR = """
import numpy as np

class Axes:
    def __init__(self, n_components, centered=True):
        self.k, self.centered = n_components, centered

    def fit(self, X):
        self.components_ = np.linalg.svd(X - self.centered * X.mean(axis=0))[2][: self.k]
        return self
"""
# A command that shows whether it was started.
TOUCH = shlex.join([sys.executable, "-c", "open('started', 'w')"])


def printed_replay(result):
    return shlex.split(result.out.partition("Replay: unsupcheck ")[2].splitlines()[0])


@pytest.fixture
def failure():
    write_subject(HALVED)
    return check()


def test_correct_code_passes_every_law():
    write_subject()
    result = check("--strict", only=None)
    assert result.code == 0
    assert [name for name, law in result.laws.items() if law["status"] != "passed"] == [
        "silhouette.sequences"
    ]
    assert "OK: 5 passed, 1 skipped" in result.out


def test_replay_confirms_a_failure_and_clears_it_once_fixed(failure):
    assert (failure.code, printed_replay(failure)) == (1, ["replay", CASE])
    confirmed = cli("replay", CASE)
    assert confirmed.code == 1 and f"FAILED {LAW}" in confirmed.out
    write_subject()
    cleared = cli("replay", CASE)
    assert cleared.code == 0 and cleared.out.startswith("OK")


def test_replay_does_not_call_a_declined_case_a_pass(failure):
    write_subject("if len(X) < 6: raise NotImplementedError", name="other.py")
    assert cli("replay", CASE, "other.py").out.startswith("UNDECIDED")


def test_the_buggy_example_is_caught():
    result = check(subject=ROOT / "examples" / "buggy_kmeans.py", only="kmeans.nearest-center")
    assert result.code == 1
    assert cli(*printed_replay(result)).code == 1


def test_the_json_report_has_the_contracts_keys(failure):
    report, law = failure.report, failure.laws[LAW]
    settings = {"format": 1, "subject": "subject.py", "seed": 0, "profile": "quick", "complete": True}
    assert report.items() >= settings.items()
    assert report["version"] and report["conventions"] == {"silhouette": {"dtype": "float64"}}
    assert 0 < report["seconds"]["subject"] < report["seconds"]["total"]
    assert law.items() >= {"variant": None, "status": "failed", "decided": 25, "replay": CASE}.items()
    assert law["worst_ratio"] > 30 and "hint" in law
    assert law["counterexample"] == read(CASE)["case"]
    assert len(law["counterexample"]["X"]) == len(law["counterexample"]["labels"]) <= 6


def test_fragile_fails_only_under_strict():
    write_subject(SLIGHT)
    lenient = check()
    assert (lenient.code, lenient.laws[LAW]["status"]) == (0, "fragile")
    assert check("--strict").code == 1


def test_undecided_is_no_pass_and_alone_gives_no_verdict():
    write_subject(CHOOSY)
    result = check()
    assert (result.code, result.laws[LAW]["status"]) == (2, "undecided")
    assert "no law was decided for silhouette" in result.err


def test_a_seed_chooses_the_cases():
    write_subject()
    first, again, other = (check("--seed", seed, "--generated-only").laws for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("check misspelled.py", "unknown key 'component'. Did you mean 'components'?"),
        ("check missing.py", "cannot load missing.py: there is no such file"),
        ("check sklaern", "The built-in subjects are"),
        ("check subject.py --only pca", "selects no law. The subject defines only: silhouette."),
        ("check subject.py --only silhouette.rnage", "Did you mean 'silhouette.range'?"),
        ("check subject.py --cases 0", "cases must be a whole number from 1"),
        ("check subject.py --declare dof=1", "Did you mean 'ddof'?"),
        ("check subject.py --as pac", "Did you mean 'pca'?"),
        ("check subject.py --python missing", "cannot start missing"),
        ("check", "name a subject"),
        ("replay missing.json", "cannot read missing.json"),
        ("replay subject.py", "subject.py is not valid JSON"),
        ("accept silhouette.range --reason why", "there is no finished run"),
        ("accept silhouette.range", "say why"),
        ("accept", "name a law"),
        ("laws silhouette.rnage", "Did you mean 'silhouette.range'?"),
        ("new kmean", "Did you mean kmeans?"),
    ],
)
def test_a_slip_exits_2_with_one_message(command, message):
    write_subject()
    Path("misspelled.py").write_text(PCA.replace('"components"', '"component"'))
    result = cli(*command.split())
    assert result.refused(message), result


def test_an_error_replaces_the_last_runs_report():
    write_subject()
    assert check().report["complete"]
    report = check("--cases", 0).report
    assert not report["complete"] and report["exit_code"] == 2 and not report["laws"]


def test_an_estimator_is_checked_with_its_params_and_replayed_as_printed():
    Path("mine.py").write_text(ESTIMATOR)
    options = {"subject": "mine:Axes", "only": "pca.eigenvectors"}
    assert check("--as", "pca", **options).code == 0
    result = check("--as", "pca", "--param", "centered=false", **options)
    assert result.code == 1
    assert cli(*printed_replay(result)).code == 1
    assert cli(*printed_replay(result)[:2]).refused("If you trust it, add: mine:Axes --as pca")


def test_a_mistyped_param_of_scikit_learn_is_no_failed_law():
    result = cli("check", "sklearn.decomposition:PCA", "--as", "pca", "--param", "svd_solver=ful")
    assert result.refused("Got 'ful'"), result


@pytest.mark.parametrize(
    "origin",
    [
        {"exec": TOUCH},
        {"subject": "subject.py", "python": "./touch"},
        {"subject": "subprocess:run", "as": "silhouette", "param": {"shell": True}},
        {"subject": "touching.__main__"},
    ],
    ids=["command", "interpreter", "callable", "program"],
)
@pytest.mark.one_in(3)
def test_replay_starts_nothing_that_only_the_case_file_names(failure, origin):
    Path("touch").write_text(f"#!/bin/sh\n{TOUCH}\n")
    Path("touch").chmod(0o755)
    Path("touching").mkdir()
    Path("touching/__main__.py").write_text("open('started', 'w')")
    configure('subject = "subject.py"')
    edit(CASE, origin=origin)
    assert cli("replay", CASE).refused("case file")
    assert cli("replay", CASE, "subject.py").code == 1
    assert not Path("started").exists()


def test_a_commands_failure_replays_once_the_user_names_the_command():
    write_subject(HALVED)
    worker = shlex.join(command_for(Source("subject.py")))
    result = cli("check", "--exec", worker, *QUICK, "--only", LAW)
    assert cli("replay", CASE).refused("If you trust it, add: --exec")
    assert cli(*printed_replay(result)).code == 1
    configure(f"exec = {json.dumps(worker)}")
    assert cli("replay", CASE).code == 1


def test_replay_pdb_stops_in_the_users_function(failure):
    result = python("-m", "unsupcheck", "replay", CASE, "--pdb", stdin="p labels.tolist()\ncontinue\n")
    assert result.code == 1
    assert "subject.py(5)silhouette()" in result.out
    assert f"(Pdb) {read(CASE)['case']['labels']}" in result.out


def test_laws_lists_all_and_explains_one():
    assert [line for line in cli("laws").out.splitlines() if line[0] != " "] == list(LAWS)
    one = " ".join(cli("laws", "kmeans.one-step").out.split())
    assert LAWS["kmeans.one-step"].statement in one and "Needs: " in one and "init" in one


def test_a_new_subject_passes_the_command_that_new_prints():
    command = cli("new", "silhouette").out.splitlines()[-1]
    assert cli(*shlex.split(command)[1:], *QUICK).code == 0


@pytest.mark.parametrize("words", [["--help"], ["check", "--help"], ["--version"]], ids=" ".join)
def test_help_loads_no_heavy_library(words):
    result = python("-X", "importtime", "-m", "unsupcheck", *words)
    loaded = {line.rpartition("|")[2].strip() for line in result.err.splitlines()}
    assert result.code == 0 and "unsupcheck" in result.out and "argparse" in loaded
    assert not loaded & {"numpy", "sklearn", "hypothesis", "matplotlib"}


def test_the_manual_names_every_flag_and_key(failure, capsys):
    manual = "".join((ROOT / "docs" / page).read_text() for page in ("api.md", "tables.md"))
    for command in ("check", "replay", "accept", "laws", "new", "audit", "explore"):
        with pytest.raises(SystemExit):
            main([command, "--help"])
    flags = set(re.findall(r"^  (?:-\w.*?, )?(--[a-z-]+)", capsys.readouterr().out, re.MULTILINE)) - {
        "--help"
    }
    names = [*flags, *failure.report, *failure.laws[LAW]]
    assert "--jobs" in flags and [name for name in names if f"`{name}" not in manual] == []
