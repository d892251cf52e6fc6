import os
import runpy
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import unsupcheck
from tests.project import (
    CASE,
    CHOOSY,
    HALVED,
    LAW,
    PCA,
    ROOT,
    SLIGHT,
    check,
    cli,
    run_pytest,
    write_subject,
)
from unsupcheck._pytest.items import items
from unsupcheck._settings import Source
from unsupcheck._subject import load

pytestmark = pytest.mark.usefixtures("project")


def quick(subject, **settings):
    return unsupcheck.check(subject, **{"profile": "quick", "only": LAW} | settings)


def test_a_module_a_file_and_the_command_line_agree():
    write_subject(HALVED)
    expected = check("--generated-only").report["laws"]
    for subject in (load(Source("subject.py")), "subject.py", Path("subject.py")):
        report = quick(subject, generated_only=True)
        assert report.to_json()["laws"] == expected
        assert (bool(report), report.ok, report.exit_code, report.counts) == (False, False, 1, {"failed": 1})
        assert f"FAILED {LAW}" in str(report)


def test_a_modules_failure_replays_from_the_command_line():
    write_subject(HALVED)
    quick(load(Source("subject.py")))
    assert cli("replay", CASE).code == 1


def test_a_function_or_a_dict_is_a_subject_and_nothing_is_printed_or_reseeded(capsys):
    write_subject("print('noise')")
    function = runpy.run_path("subject.py")["silhouette"]
    before = np.random.get_state()[1].copy()
    assert quick(function).ok and quick({"silhouette__mine": function}).laws[0].variant == "mine"
    assert capsys.readouterr() == ("", "")
    assert (np.random.get_state()[1] == before).all()


def test_cases_can_come_from_the_users_rows():
    write_subject("assert X.shape[1] <= 7\n    if X.shape[1] == 7: s /= 2")
    assert quick("subject.py", data=np.random.default_rng(0).normal(size=(60, 7))).counts == {"failed": 1}


@pytest.mark.parametrize(
    ("subject", "settings", "message"),
    [
        ("missing.py", {}, "there is no such file"),
        (None, {}, "give either a subject or"),
        (os, {}, "defines no function of the contract"),
        (os, {"jobs": 2}, "need the subject as a file"),
        (os, {"function": "pca"}, "needs the subject as a string"),
        ("subject.py", {"profil": "quick"}, "Did you mean 'profile'?"),
        ("subject.py", {"timeout": "5"}, "timeout must be"),
        ("subject.py", {"data": [1, 2]}, "two or more rows"),
        ("subject.py", {"conventions": {"ddof": 3}}, "ddof must be one of"),
    ],
)
def test_what_cannot_be_used_raises(subject, settings, message):
    write_subject()
    with pytest.raises(unsupcheck.UsageError, match=message):
        quick(subject, **settings)


def test_as_tests_gives_every_verdict_its_outcome():
    """One run of pytest, from the folder above the test file and with warnings as errors."""
    Path("suite").mkdir()
    for name, fault in {"right": "", "wrong": HALVED, "slight": SLIGHT, "choosy": CHOOSY}.items():
        write_subject(fault, name=f"suite/{name}.py")
    check("--known", "suite/known.json", subject="suite/wrong.py")
    cli("accept", LAW, "--reason", "for now")
    write_subject("s = s.astype('float32')", name="suite/single.py")
    expected = {
        "'right.py'": ("passed", ""),
        "'wrong.py'": ("failure", f"Replay: unsupcheck replay {CASE}"),
        "'wrong.py', known='known.json'": ("skipped", ""),
        "'single.py', known='known.json'": ("passed", ""),
        "'slight.py'": ("skipped", ""),
        "'slight.py', strict=True": ("failure", "FRAGILE"),
        "'choosy.py'": ("failure", "no law was decided"),
        "'choosy.py', known='known.json'": ("failure", "was checked before and is now undecided"),
    }
    calls = [*expected, "'missing.py'"]
    lines = (f"test_{i} = as_tests({call}, only={LAW!r}, profile='quick')" for i, call in enumerate(calls))
    Path("suite/test_mine.py").write_text("\n".join(["from unsupcheck import as_tests", *lines]))

    result, items = run_pytest("suite", "-W", "error", "-rx")
    for i, (tag, words) in enumerate(expected.values()):
        outcome, text = items[f"test_{i}[{LAW}]"]
        assert outcome == tag and words in (text or ""), calls[i]
    assert items["test_2[baseline]"][0] == "passed"
    assert "dtype of silhouette changed" in items["test_3[baseline]"][1]
    assert "there is no such file" in items["test_8[subject]"][1]
    assert "known: for now" in result.out and f"FIXED {LAW}" in result.out


@pytest.mark.slow
def test_the_repositorys_laws_run_on_any_subject(project):
    write_subject(HALVED, more=PCA)
    result, items = run_pytest(
        ROOT / "properties", "--subject", "subject.py", "--laws-profile=quick", "-k", "test_law"
    )
    outcome = {name.partition("subject.py-")[2].rstrip("]"): tag for name, (tag, _) in items.items()}
    assert result.code == 1
    assert [outcome[law] for law in (LAW, "pca.variances", "pca.scores")] == ["failure", "passed", "skipped"]
    assert cli("replay", CASE).code == 1


def test_an_item_does_not_forget_a_bad_reply_to_a_probe(project):
    write_subject("if not os.path.exists('once'): open('once', 'w').close(); s[:] = np.nan")
    suite = items("subject.py", {"only": LAW, "cases": 3})[0].suite
    with closing(suite.check.engine), pytest.raises(unsupcheck.UsageError, match="first calls went wrong"):
        suite.verdict(LAW)
