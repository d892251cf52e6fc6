"""The laws' flags on pytest's command line."""

from pathlib import Path

import pytest

from tests.project import run_pytest


@pytest.mark.parametrize("words", [["--laws-profile", "quick"], ["--laws-profile=quick"]])
def test_a_flags_value_is_not_taken_for_a_path(project, words):
    Path("pytest.ini").write_text("[pytest]\ntestpaths = checks")
    Path("checks").mkdir()
    Path("checks/conftest.py").write_text(
        "def pytest_addoption(parser): parser.addoption('--mine', default=7)"
    )
    Path("checks/test_it.py").write_text(
        "from unsupcheck._pytest.plugin import OVERRIDES\n"
        "def test_it(request): assert (request.config.option.mine, OVERRIDES) == ('8', {'profile': 'quick'})"
    )
    result, items = run_pytest(*words, "--mine=8")
    assert result.code == 0 and items == {"test_it": ("passed", None)}
