"""Many subjects in one run."""

import csv
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.project import HALVED, LAW, SINGLETONS, check, cli, write_subject
from unsupcheck._settings import is_folder, subjects_in

pytestmark = pytest.mark.usefixtures("project")


def test_a_folder_gets_one_table_in_every_format():
    Path("class/tests").mkdir(parents=True)
    faults = {
        "right": "",
        "=halved<b>": HALVED,
        "edge": SINGLETONS,
        "doubled": "s *= 2",
        "tests/unseen": HALVED,
    }
    for name, fault in faults.items():
        write_subject(fault, name=f"class/{name}.py")
    Path("class/old.py").write_text("print 'old'")
    Path("class/stuck.py").write_text("def silhouette(X, labels): pass\nwhile True: pass")
    files = ("--csv", "t.csv", "--html", "t.html", "--junit", "t.xml", "--start-timeout", 5)
    result = check(*files, subject="class")
    rows = list(csv.DictReader(Path("t.csv").read_text().splitlines()))
    grades = ["wrong", "wrong", "edges", "unknown", "right", "unknown"]
    assert result.code == 1 and [row["grade"] for row in rows] == grades
    assert "SyntaxError" in rows[3]["cause"] and "no handshake" in rows[5]["cause"]
    assert [report["exit_code"] for report in result.report["reports"]] == [1, 1, 1, 2, 0, 2]
    assert len(ElementTree.parse("t.xml").findall("testsuite")) == 6
    page = Path("t.html").read_text()
    links = [part.partition('"')[0] for part in page.split('href="')[1:]]
    assert len(links) == 6 and all(Path(link).exists() for link in links) and "<b>" not in page
    write_subject(name="class/doubled.py")
    assert [cli(*shlex.split(row["replay"])[1:]).code for row in rows[:2]] == [1, 0]


@pytest.mark.slow
def test_no_verdict_exits_2_and_a_name_stays_text():
    write_subject(name="=1+1.py")
    assert cli("check", "=1+1.py", "absent.py", "--only", LAW, "--cases", 5, "--csv", "t.csv").code == 2
    assert Path("t.csv").read_text().splitlines()[1].startswith('"\'=1+1.py","right"')


def test_a_package_is_still_a_module():
    Path("package").mkdir()
    for name in ("__init__.py", "a.py"):
        Path("package", name).touch()
    assert not is_folder("package")
    assert subjects_in(["package/", "./package/a.py"]) == ["package/a.py"]


def test_an_empty_folder_is_an_error():
    Path("empty").mkdir()
    assert cli("check", "empty").refused("holds no .py file")
