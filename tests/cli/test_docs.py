"""The manual says what the code does."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.project import KNOWN, QUICK, ROOT, check, cli, run_pytest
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
    page = (ROOT / "docs/audit-my-result.md").read_text(encoding="utf-8")
    code, shown = re.findall(r"```\w*\n(.*?)```", page, re.S)[:2]
    exec(code, {})
    printed = capsys.readouterr().out
    assert [line for line in shown.splitlines() if line not in printed] == []


def follow(guide, *check_flags):
    """Run each unsupcheck command in a guide's shell blocks, and give the results."""
    page = (ROOT / "docs" / guide).read_text(encoding="utf-8")
    lines = "".join(re.findall(r"```sh\n(.*?)```", page, re.S)).splitlines()
    commands = [shlex.split(line)[1:] for line in lines if line.startswith("unsupcheck ")]
    return [cli(*words, *(check_flags if words[0] == "check" else ())) for words in commands]


def test_the_guide_to_checking_code_finds_the_bug_and_replays_it(project):
    Path("examples").mkdir()
    shutil.copy(ROOT / "examples/my_kmeans.py", "examples")
    results = follow("check-my-code.md", "--only=kmeans.nearest-center")
    assert [result.code for result in results] == [1, 1, 0, 1]
    assert "rows are assigned by city-block distance instead of Euclidean" in results[0].out


def test_the_first_command_shows_a_few_rows_of_short_numbers(project):
    result = cli("check", ROOT / "examples/my_kmeans.py", "--profile=quick", "--only=kmeans.nearest-center")
    rows = re.findall(r"^(?: +\d\d?){4}$", result.out, re.M)
    assert 2 <= len(rows) <= 6


def test_the_guide_to_a_gate_ends_with_a_baseline(project):
    page = (ROOT / "docs/gate-my-library.md").read_text(encoding="utf-8")
    for name, code in re.findall(r"```(?:python|toml)\n# (\S+)\n(.*?)```", page, re.S):
        Path(name).write_text(code)
    shutil.copy(ROOT / "examples/project/clustering.py", ".")
    results = follow("gate-my-library.md", *QUICK, "--only=kmeans.nearest-center")
    assert [result.code for result in results] == [0, 0]
    assert "kmeans.nearest-center" in KNOWN.read_text()


def test_the_guide_to_audits_passes_right_results(project):
    labels = np.arange(30) % 3
    X = np.random.default_rng(0).normal(size=(30, 2)) + 20 * labels[:, None]
    np.savetxt("iris.csv", X, delimiter=",", header="a,b", comments="")
    np.savetxt("customers.csv", np.c_[X, labels], "%.17g", ",", header="a,b,segment", comments="")
    np.savez("result.npz", labels=labels, centers=[X[labels == j].mean(axis=0) for j in range(3)])
    assert [result.code for result in follow("audit-my-result.md")] == [0, 0]
