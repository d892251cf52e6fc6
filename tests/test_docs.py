"""The manual says what the code does."""

import re

import pytest

from benchmarks.running import ROOT
from unsupcheck._cli import main

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_page_of_laws_is_current(project, capsys):
    assert main(["laws", "--markdown"]) == 0
    assert capsys.readouterr().out == (ROOT / "docs/laws.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
