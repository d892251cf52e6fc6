"""The manual says what the code does."""

import re
import shutil
from pathlib import Path

import pytest

from benchmarks.running import ROOT
from tests.project import check, run_pytest
from unsupcheck._cli import main

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_page_of_laws_is_current(project, capsys):
    assert main(["laws", "--markdown"]) == 0
    assert capsys.readouterr().out == (ROOT / "docs/laws.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_no_page_installs_unsupcheck_from_an_index():
    by_name = re.compile(r"""pip install[^`\n&]* ['"]?unsupcheck(?![/-])|unsupcheck\[""")
    assert [page.name for page in PAGES if by_name.search(page.read_text(encoding="utf-8"))] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_examples_of_own_laws_catch_a_bug_and_pass_right_code(project):
    page = (ROOT / "docs/own-laws.md").read_text(encoding="utf-8")
    for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.S):
        Path(name).write_text(code)
    shutil.copy(ROOT / "examples/buggy_kmeans.py", "subject.py")
    own = ("--laws=my_laws.py", "--laws=more_laws.py", "--only=*.sorted-centers", "--only=*.centers-within-*")
    assert [law["status"] for law in check(*own, only=None).laws.values()] == ["failed", "passed"]
    Path("conftest.py").write_text(
        "from hypothesis import Phase, settings\n"
        "settings.register_profile('seeded', derandomize=True, max_examples=200, phases=[Phase.generate])\n"
        "settings.load_profile('seeded')"
    )
    assert [outcome for outcome, _ in run_pytest()[1].values()] == ["failure", "passed"]


def test_the_example_of_an_audit_prints_what_the_page_shows(capsys):
    page = (ROOT / "docs/audit.md").read_text(encoding="utf-8")
    code, shown = re.findall(r"```\w*\n(.*?)```", page, re.S)[:2]
    exec(code, {})
    printed = capsys.readouterr().out
    assert [line for line in shown.splitlines() if line not in printed] == []
