"""One gate and one known file for a list of subjects."""

import shutil
from pathlib import Path

import pytest

import unsupcheck
from tests.project import (
    HALVED,
    KNOWN,
    LAW,
    PCA,
    QUICK,
    ROOT,
    SINGLETONS,
    cli,
    configure,
    edit,
    read,
    run_pytest,
    write_subject,
)
from unsupcheck._run.known import Known, accept
from unsupcheck._run.results import Results
from unsupcheck._run.verdict import Verdict
from unsupcheck._settings import Options

pytestmark = pytest.mark.usefixtures("project")

FLOAT32 = "s = s.astype('float32')"


def listing(*names, only=(LAW,), more=""):
    configure(f"subject = {list(names)}\nonly = {list(only)}\nprofile = 'quick'\ncases = 5\njobs = 1\n{more}")


def parts(path=KNOWN):
    return {part.subject: part for part in Known.read(Path(path))}


@pytest.mark.parametrize("named", ["", "known = 'ours.json'"])
@pytest.mark.one_in(2)
def test_one_accept_serves_all_and_excuses_no_other_subject(named):
    write_subject(HALVED, name="a.py")
    write_subject(name="b.py")
    listing("a.py", "b.py", more=named)
    result = cli("check")
    assert result.code == 1 and result.out.count("Replay:") == 1
    assert "for a.py" in cli("accept", LAW, "--reason", "why").out
    assert cli("check", "a.py").code == cli("check").code == 0
    write_subject(HALVED, name="b.py")
    assert cli("check", "b.py").code == 1
    write_subject(FLOAT32, name="b.py")
    assert "dtype of silhouette changed" in cli("check").out
    cli("accept", "--baseline")
    assert cli("check").code == 0


def test_a_file_of_one_subject_grows_with_the_list_and_loses_nothing():
    write_subject(SINGLETONS)
    write_subject(SINGLETONS, name="b.py")
    edit(shutil.copy(ROOT / "tests/format1/known.json", KNOWN), owner="the team")
    before = parts()["subject.py"].to_json()
    listing("b.py", "subject.py", more="known = 'unsupcheck-known.json'")
    assert cli("check", "subject.py").code == 0 and cli("check", "b.py").code == 1
    cli("accept", LAW, "--reason", "too")
    assert cli("check").code == 0
    assert parts()["subject.py"].to_json() == before and read(KNOWN)["owner"] == "the team"


@pytest.mark.parametrize("left", ["['b.py']", "'b.py'"])
@pytest.mark.one_in(2)
def test_a_subject_that_is_no_longer_listed_is_a_regression(left):
    write_subject(HALVED, name="a.py")
    write_subject(name="b.py")
    assert cli("check", "a.py", "b.py", "-j", 1, "--cases", 5, "--only", LAW, *QUICK).code == 1
    cli("accept", LAW, "--reason", "why")
    configure(f"subject = {left}\nonly = '{LAW}'\nprofile = 'quick'\ncases = 5")
    assert cli("check", "b.py").code == 0
    result = cli("check", "--html", "all.html", "--junit", "all.xml")
    assert result.code == 1 and "a.py was checked before, and is no longer listed" in result.out
    cli("accept", "--baseline")
    assert cli("check").code == 0 and parts()["a.py"].failures[0].reason == "why"


def test_a_subject_that_does_not_load_keeps_its_baseline():
    write_subject(name="a.py")
    write_subject(name="b.py")
    listing("a.py", "b.py")
    cli("check")
    cli("accept", "--baseline")
    Path("a.py").write_text("import absent")
    result = cli("check")
    assert result.code == 2 and "error: cannot load a.py" in result.out
    assert cli("accept", "--baseline").code == 0 and parts()["a.py"].checked == [LAW]


def test_a_pattern_need_only_fit_one_subject():
    write_subject(name="a.py")
    Path("b.py").write_text(PCA)
    listing("a.py", "b.py", only=(LAW, "pca.variances"))
    assert "OK: 2 right" in cli("check").out and cli("check", "b.py").code == 0
    assert "OK: 1 right" in cli("check", "--only", LAW).out
    result = cli("check", "--only", LAW, "--only", "gmm")
    assert result.code == 2 and "'gmm' selects no law of any subject" in result.err


@pytest.mark.parametrize("subject", ["[]", "['a.py', 1]"])
def test_a_list_holds_names(subject):
    configure(f"subject = {subject}")
    assert cli("check").refused("subject must be a string or a list of them")


def test_the_python_function_takes_one_subject():
    listing("a.py", "b.py")
    with pytest.raises(unsupcheck.UsageError, match="check takes one subject"):
        unsupcheck.check(config=True)


def test_a_list_under_xdist():
    for name in ("a.py", "b.py", "c.py"):
        write_subject(HALVED, name=name)
    listing("a.py", "c.py")
    cli("check")
    cli("accept", LAW, "--reason", "why")
    listing("a.py", "b.py")
    Path("test_it.py").write_text(
        "from unsupcheck import as_tests\ntest_all = as_tests(config=True)\n"
        f"test_some = as_tests(['c.py', 'absent.py'], only={LAW!r}, profile='quick', cases=5)"
    )
    _, items = run_pytest("-n", 1)
    assert {name: outcome for name, (outcome, _) in items.items()} == {
        f"test_all[a.py-{LAW}]": "skipped",
        "test_all[a.py-baseline]": "passed",
        f"test_all[b.py-{LAW}]": "failure",
        "test_all[c.py-baseline]": "failure",
        f"test_some[c.py-{LAW}]": "skipped",
        "test_some[c.py-baseline]": "passed",
        "test_some[absent.py-subject]": "failure",
    }


def report_with(*phrases, sweep=True):
    laws = [
        Verdict("kmeans.one-step", None, "passed"),
        Verdict("kmeans.one-step", "algorithm=elkan", "known"),
    ]
    conventions = {"kmeans": {}, "kmeans__algorithm=elkan": {}}
    return Results("lib:KMeans", Options(sweep=sweep), laws, conventions, {"kmeans": list(phrases)})


def baseline_of(report):
    Known().remember(report)
    return accept((), "", None, baseline=True)[0][0]


def test_the_baseline_holds_the_options_and_the_methods():
    option, method = "the option algorithm=elkan", "the method predict"
    known = baseline_of(report_with(option, method))
    assert known.checked == ["kmeans.one-step"] and list(known.conventions) == ["kmeans"]
    assert not known.regressions(report_with(option, method, "the method score"))
    assert not known.regressions(report_with(method, sweep=False))
    assert known.regressions(report_with(method)) == [
        f"{option} of kmeans was checked before, and now is not"
    ]
    assert method in known.regressions(report_with(sweep=False))[0]
    assert baseline_of(report_with(sweep=False)).scope == {"kmeans": [option]}
    assert baseline_of(report_with(method)).scope == {"kmeans": [method]}
