import linecache
import os
import signal
import sys
from collections import Counter
from unittest import mock

import pytest

from unsupcheck._run import driver


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    seen = Counter()
    for item in items:
        if mark := item.get_closest_marker("one_in"):
            if seen[item.function] % mark.args[0]:
                item.add_marker(pytest.mark.slow)
            seen[item.function] += 1


@pytest.fixture(autouse=True)
def without_the_search_for_a_line(monkeypatch):
    """It changes no verdict, and would double the time of each failing check."""
    monkeypatch.setattr(driver, "_MOST_LOCATED", 0)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty current folder outside any CI job. What a command does to this process is undone."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "path_hooks", list(sys.path_hooks))
    linecache.clearcache()  # many tests have a subject.py
    handler = signal.getsignal(signal.SIGTERM)
    with mock.patch.dict(os.environ):
        for name in ("CI", "GITHUB_ACTIONS", "GITHUB_WORKSPACE", "GITHUB_STEP_SUMMARY", "PYTEST_ADDOPTS"):
            os.environ.pop(name, None)
        yield tmp_path
    signal.signal(signal.SIGTERM, handler)
