"""A user's own laws go everywhere that the built-in ones do."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import unsupcheck
from tests.project import KNOWN, QUICK, cli, configure, read, run_pytest

LAW = "kmeans.sorted-centers"
CASE = f".unsupcheck/{LAW}.json"
LAWS = f'''\
import numpy as np
import unsupcheck


@unsupcheck.law("{LAW}")
def sorted_centers(centers):
    """Centers come sorted by their first coordinate."""
    assert (np.diff(centers[:, 0]) >= 0).all()
'''
SUBJECT = """\
from unsupcheck import oracle


def kmeans(X, k, seed=0):
    centers = oracle.kmeans.fit(X, k, seed=seed).centers
    return {"centers": centers%s}
"""
SORTED = "[centers[:, 0].argsort()]"


@pytest.fixture(autouse=True)
def files(project):
    Path("my_laws.py").write_text(LAWS)
    Path("subject.py").write_text(SUBJECT % "")


def check(*words):
    return cli("check", "subject.py", *QUICK, "--json", "report.json", "--only", LAW, *words)


def verdict_on(body, **settings):
    (verdict,) = unsupcheck.check(
        "subject.py", laws=[unsupcheck.law(LAW)(body)], only=LAW, profile="quick", **settings
    ).laws
    return verdict


def test_a_failure_is_shrunk_saved_and_replayed():
    result = check("--laws", "my_laws.py")
    assert result.code == 1
    assert "Centers come sorted" in result.out and "np.diff(centers[:, 0]) >= 0" in result.out
    assert len(result.laws[LAW]["counterexample"]["X"]) <= 4
    assert cli("replay", CASE).code == 1  # the case names the file of laws
    Path("subject.py").write_text(SUBJECT % SORTED)
    assert cli("replay", CASE).code == 0
    assert check("--laws", "my_laws.py").laws[LAW]["status"] == "passed"


def test_a_failure_can_be_accepted():
    check("--laws", "my_laws.py")
    assert cli("accept", LAW, "--reason", "The order is free for now.").code == 0
    assert [entry["law"] for entry in read(KNOWN)["failures"]] == [LAW]
    result = check("--laws", "my_laws.py")
    assert (result.code, result.laws[LAW]["status"]) == (0, "known")


def test_several_jobs_give_the_same_report():
    serial = check("--laws", "my_laws.py").report
    shutil.rmtree(".unsupcheck")
    assert check("--laws", "my_laws.py", "-j2").report | {"seconds": 0} == serial | {"seconds": 0}


def test_the_configuration_names_the_file():
    configure("laws = 'my_laws.py'")
    assert check().code == 1
    assert LAW in cli("laws", "--laws", "my_laws.py").out


def test_pytest_runs_them():
    Path("test_it.py").write_text(
        "import unsupcheck\n"
        f"test_laws = unsupcheck.as_tests('subject.py', laws='my_laws.py', only='{LAW}', profile='quick')"
    )
    assert run_pytest()[1][f"test_laws[{LAW}]"][0] == "failure"


@pytest.mark.slow
def test_a_baseline_misses_a_law_that_is_no_longer_run():
    Path("subject.py").write_text(SUBJECT % SORTED)
    assert cli("check", "subject.py", *QUICK, "--laws", "my_laws.py").code == 0
    assert cli("accept", "--baseline").code == 0
    result = cli("check", "subject.py", *QUICK)
    assert result.code == 1 and LAW in result.out


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(centers):", "(centres):", "unknown field 'centres'. Did you mean 'centers'?"),
        ('law("kmeans.', 'law("kmean.', "unknown function 'kmean'. Did you mean 'kmeans'?"),
        ("sorted-centers", "one-step", "the id of a built-in law"),
        (f'law("{LAW}")', "law", "needs an id"),
        (f'@unsupcheck.law("{LAW}")', "", "holds no law"),
        ("[:, 0]", "[:, 0, 0]", "raised IndexError"),
        ("assert (np.diff(centers[:, 0]) >= 0).all()", "return 0.5", "not float"),
    ],
)
@pytest.mark.one_in(3)
def test_a_mistake_in_a_law_is_not_blamed_on_the_subject(old, new, message):
    Path("my_laws.py").write_text(LAWS.replace(old, new))
    result = check("--laws", "my_laws.py")
    assert result.code == 2 and message in result.err


def test_a_law_may_return_truth_or_evidence():
    assert verdict_on(lambda centers, k: len(centers) == k).status == "passed"
    assert verdict_on(lambda centers: np.diff(centers[:, 0]) >= 0).status == "failed"

    def first_center_is_the_mean(X, centers, eps):
        return unsupcheck.evidence.compare("center", centers[0], X.mean(axis=0), eps * np.abs(X).max())

    assert verdict_on(first_center_is_the_mean).status == "failed"


def test_a_law_that_cannot_run_is_never_passed():
    def never_sure(centers):
        raise unsupcheck.evidence.Undecided("too close to call")

    assert verdict_on(never_sure).status == "undecided"
    assert verdict_on(lambda inertia: inertia >= 0).status == "skipped"


def test_a_law_cannot_change_what_the_others_see():
    @unsupcheck.law("kmeans.destructive")
    def destructive(X, centers):
        X[:], centers[:] = 0, 1

    @unsupcheck.law("kmeans.intact")
    def intact(X, centers):
        assert X.any() or not centers.all()

    only = ["kmeans.destructive", "kmeans.intact"]
    report = unsupcheck.check("subject.py", laws=[destructive, intact], only=only, profile="quick")
    assert report.counts == {"passed": 2}
