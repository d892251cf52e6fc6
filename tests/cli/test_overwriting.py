"""A command overwrites only its own earlier output, and drops no flag."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.project import (
    CASE,
    HALVED,
    KNOWN,
    LAW,
    QUICK,
    ROOT,
    check,
    cli,
    configure,
    python,
    read,
    write_subject,
)
from unsupcheck._cli import main
from unsupcheck._files import page_beside

pytestmark = pytest.mark.usefixtures("project")

FROZEN = ROOT / "tests" / "format1"
FEW = ("--only", LAW, "--cases", 3, *QUICK)
EARLIER = sorted(path.name for path in (FROZEN / "reports").glob("*"))


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def folder():
    write_subject(HALVED, name="bad.py", more="open('loaded', 'w')")
    write_subject(name="good.py", more="open('loaded', 'w')")
    Path("data.csv").write_text("a,b\n0,1\n1,1\n4,5\n5,7\n")
    Path("result.json").write_text('{"labels": [0, 0, 1, 1]}')
    Path("theirs.json").write_text('{"format": "csv", "reports": []}')
    Path("theirs.xml").write_text('<?xml version="1.0"?>\n<testsuites name="pytest tests"/>')
    Path("__init__.py").touch()
    Path("empty").touch()
    configure("seed = 1")
    for name in ("case.json", "known.json", "report.json", "reports/check.csv"):
        shutil.copy(FROZEN / name, ".")
    Path("soft").symlink_to("check.csv")
    os.link("check.csv", "hard")
    page = page_beside(Path("t.html"), "good.py")
    page.parent.mkdir()
    page.write_text("<!doctype html><title>My notes</title>")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("check --html bad.py good.py", "bad.py is not a report"),
        ("check --html __init__.py good.py", "__init__.py is not a report"),
        ("check good.py --json good.py", "would overwrite the input good.py"),
        ("check good.py:silhouette --json ./good.py", "would overwrite the input good.py"),
        ("check good --json good.py", "is not a report"),
        ("check good.py --json report.json --junit pyproject.toml", "the input pyproject.toml"),
        ("check good.py --data data.csv --csv data.csv", "the input data.csv"),
        ("check good.py --data check.csv --csv soft", "the input check.csv"),
        ("check good.py --data check.csv --csv hard", "the input check.csv"),
        ("check good.py --laws empty --csv empty", "the input empty"),
        ("check good.py --known new.json --json new.json", "the input new.json"),
        (f"check good.py --json {KNOWN}", f"the input {KNOWN}"),
        ("check good.py --json known.json", "known.json is not a report"),
        ("check good.py --json case.json", "case.json is not a report"),
        ("check good.py --json theirs.json", "theirs.json is not a report"),
        ("check good.py --junit theirs.xml", "theirs.xml is not a report"),
        ("check good.py --json t_reports", "t_reports is not a report"),
        ("check good.py --json new --html t_reports/../new", "would overwrite the report of --json"),
        ("check good.py bad.py --html t.html", ".html is not a report"),
        ("check . --html t.html", ".html is not a report"),
        ("audit data.csv --as kmeans --result result.json --json result.json", "the input result.json"),
        ("audit data.csv --as kmeans --labels check.csv --html soft", "the input check.csv"),
        ("explore data.csv --html data.csv", "the input data.csv"),
        ("explore data.csv --json good.py", "good.py is not a report"),
        ("compare good.py bad.py --json bad.py", "the input bad.py"),
        ("compare good.py bad.py --replay case.json --json case.json", "the input case.json"),
        ("new --from good.py -o bad.py", "bad.py already exists"),
        ("new kmeans -o soft", "soft already exists"),
    ],
)
def test_a_file_that_is_no_earlier_report_stops_the_command_before_any_work(folder, command, message):
    before, result = files(), cli(*command.split())
    assert result.refused(message), result
    assert files() == before


def test_a_report_that_the_project_names_is_held_to_the_same_rule(folder):
    configure('subject = "good.py"\nhtml = "bad.py"')
    before = files()
    assert cli("check").refused("bad.py is not a report") and files() == before


def test_accept_writes_over_nothing_but_a_known_file(folder):
    check(subject="bad.py")
    before = files()
    for name in ("good.py", "report.json", CASE, "theirs.json"):
        assert cli("accept", "--baseline", "--known", name).refused(name)
    assert files() == before


@pytest.mark.parametrize("name", [*EARLIER, "../report.json", None])
def test_an_earlier_releases_report_or_an_empty_file_is_replaced(name):
    Path("out").write_bytes((FROZEN / "reports" / name).read_bytes() if name else b"")
    cli("check", "absent.py", "--cases", 0, "--json", "out")
    assert "cases must be" in read("out")["error"]


@pytest.mark.parametrize(
    "command",
    [
        ("check", "good.py", *FEW, "--junit", "b", "--csv", "c", "--html", "d"),
        ("check", "good.py", "./good.py", *FEW, "--junit", "b", "--csv", "c", "--html", "d"),
        ("compare", "good.py", "good.py", "--cases", 1),
        ("explore", "data.csv", "--max-k", 2, "--html", "b"),
    ],
    ids=["check", "many", "compare", "explore"],
)
@pytest.mark.one_in(3)
def test_a_command_replaces_what_it_wrote(folder, command):
    assert [cli(*command, "--json", "a").code for _ in range(2)] == [0, 0]


def test_a_table_from_the_first_release_is_replaced(folder):
    Path("c").write_text('"subject","grade","cause","functions","law","replay"\n')
    assert cli("check", "good.py", *FEW, "--csv", "c").code == 0 and "good.py" in Path("c").read_text()


def test_a_saved_case_goes_around_a_file_that_is_not_ours():
    write_subject(HALVED)
    theirs = [Path(CASE), Path(".unsupcheck/last-run.json")]
    Path(".unsupcheck").mkdir()
    for path in theirs:
        path.write_text("my notes")
    assert cli("replay", check().laws[LAW]["replay"]).code == 1
    assert [path.read_text() for path in theirs] == ["my notes"] * 2


@pytest.mark.skipif(not os.path.exists("/dev/stdout"), reason="needs /dev/stdout")
def test_a_report_on_stdout_is_added_to_the_log_that_the_shell_opened():
    Path("log").write_text("earlier\n")
    words = ["check", "absent.py", "--cases", "0", "--json", "/dev/stdout", "--junit", "/dev/stdout"]
    with open("log", "a") as log:
        subprocess.run([sys.executable, "-m", "unsupcheck", *words], stdout=log)
    assert (
        Path("log").read_text().startswith('earlier\n{\n "format"')
        and "</testsuites>" in Path("log").read_text()
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("command", ["check good.py", "compare good.py bad.py", "explore data.csv"])
@pytest.mark.parametrize("number", [signal.SIGTERM, 9])
def test_a_signal_while_numpy_loads_leaves_no_stale_report(folder, command, number):
    Path("numpy.py").write_text(f"import os\nos.kill(os.getpid(), {int(number)})")
    os.remove("good.py")  # so that no worker is left behind
    assert python("-m", "unsupcheck", *command.split(), "--json", "report.json").code in (2, -9)
    assert not Path("report.json").exists() or not read("report.json")["complete"]


@pytest.mark.slow
def test_compare_gives_its_verdict_where_it_cannot_save_a_case(folder):
    Path(".unsupcheck").write_text("no folder can be made here, even by root")
    result = cli("compare", "good.py", "bad.py", "--cases", 2)
    assert result.code == 1 and "DIFFERENT" in result.out and "Replay:" not in result.out
    assert "WARNING: a case was not saved for replay: cannot write" in result.out


@pytest.mark.parametrize("key", ["checked", "conventions"])
def test_a_known_file_without_its_baseline_stops_the_gate(key):
    write_subject()
    KNOWN.write_text((FROZEN / "known.json").read_text().replace(f'"{key}"', '"other"'))
    assert check().refused(f"is not a known file: it has no {key!r}")


@pytest.mark.parametrize("name", ["kmeans.c", "kmeans.c:fit", "libkmeans.so", "libkmeans.so.1"])
def test_compiled_code_gets_a_pointer_and_is_not_parsed(name):
    Path(name.partition(":")[0]).write_bytes(b"\x7fELF\0" if ".so" in name else b"int fit(void);")
    result = cli("check", name)
    assert result.refused("with ctypes from a wrapper") and "--exec" in result.err, result


@pytest.mark.parametrize(
    "command",
    [
        "check a.py --as pca --as kmeans",
        "check a.py --declare ddof=0 --declare ddof=1",
        "check a.py --known a --known b",
        "check a.py --strict --no-strict",
        "check --exec a --exec b",
        "audit a.csv --as pca --seed 0 --seed 1",
        "audit a.csv --as linkage --param method=ward --param method=single",
        "explore a.csv --columns a --columns b",
        "accept a --reason one --reason two",
        "new pca -o a.py --output b.py",
    ],
)
def test_a_flag_with_two_values_that_cannot_both_hold_is_an_error(command, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(command.split())
    assert capsys.readouterr().err.endswith(("given twice, and takes one value\n", "both on and off\n"))


def test_a_report_that_is_asked_for_twice_is_written_twice():
    write_subject()
    assert check("--json", "copy.json", "--cases", 3, "--cases", 3).report == read("copy.json")
