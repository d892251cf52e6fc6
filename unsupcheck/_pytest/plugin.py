"""The laws' flags, and what pytest-xdist's controller does. Every start loads this, so it imports little."""

import json
import warnings
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

CASE = "unsupcheck_case"  # the user property that carries a counterexample from a worker
OVERRIDES: dict[str, Any] = {}  # settings from pytest's command line, for `as_tests`
_FLAGS = {"profile": str, "cases": int, "seed": int}


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, Any, Any]:
    """A conftest.py may define these flags itself, so each is ours only if pytest would refuse it."""
    words = [*map(str, args)]
    if values := {i + 1 for i, word in enumerate(words) if word in [f"--laws-{name}" for name in _FLAGS]}:
        # pytest takes an unknown flag's value for a path, and then loads no conftest.py from testpaths.
        rest = [word for i, word in enumerate(words) if i not in values and i + 1 not in values]
        early_config.known_args_namespace.file_or_dir = parser.parse_known_args(rest).file_or_dir
    loaded = yield
    if any(word.startswith("--laws-") for word in words):
        unknown = {word.partition("=")[0] for word in parser.parse_known_and_unknown_args(args)[1]}
        for name, kind in _FLAGS.items():
            if f"--laws-{name}" in unknown:
                parser.addoption(f"--laws-{name}", type=kind, dest=f"unsupcheck_{name}")
    return loaded


def pytest_configure(config: pytest.Config) -> None:
    OVERRIDES.clear()  # one process may run pytest several times
    for name in _FLAGS:
        if (value := config.getoption(f"unsupcheck_{name}", None)) is not None:
            OVERRIDES[name] = value


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_make_scheduler(config: pytest.Config, log: Any) -> Generator[None, Any, Any]:
    """Only xdist's default is replaced: another `--dist` or another plugin's scheduler is a choice."""
    from unsupcheck._pytest.scheduling import ByExperiment, LoadScheduling

    scheduler = yield
    return ByExperiment(config, log) if type(scheduler) is LoadScheduling else scheduler


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    """A worker's disk may be on another machine, so its counterexample is saved here too."""
    if not hasattr(report, "node"):  # which only the controller sets
        return
    cases = [value for name, value in report.user_properties if name == CASE]
    report.user_properties = [entry for entry in report.user_properties if entry[0] != CASE]
    for text in cases if report.when == "call" else ():
        from unsupcheck._messages import UsageError
        from unsupcheck._run.saved import from_json, write_case

        try:
            document, apart = json.loads(str(text))
            write_case(from_json(document, Path(report.nodeid)), apart=apart)
        except (UsageError, ValueError, TypeError, RecursionError) as error:
            warn(f"a worker's counterexample was not saved: {error}")


def warn(message: str) -> None:
    """Shown in pytest's summary. As on the command line it fails nothing, even under `-W error`."""
    from unsupcheck._messages import printable

    with warnings.catch_warnings(action="always"):
        warnings.warn(f"unsupcheck: {printable(message)}", stacklevel=1)
