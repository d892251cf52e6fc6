"""`unsupcheck.check`, and the settings that it shares with `unsupcheck.as_tests`."""

import inspect
import os
import warnings
from argparse import Namespace
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypedDict, Unpack

import numpy as np
from threadpoolctl import threadpool_limits

from unsupcheck._messages import UsageError, suggestion
from unsupcheck._report.report import Report
from unsupcheck._run.driver import Check
from unsupcheck._settings import Options, Source, has_table, misnamed_tables, table_options, with_config
from unsupcheck._subject.process import THREAD_VARIABLES
from unsupcheck._tables.limits import check_magnitudes
from unsupcheck.properties.law import Law


class Settings(TypedDict, total=False):
    config: bool  # whether [tool.unsupcheck] gives the defaults
    only: str | Iterable[str]
    profile: str
    cases: int | None
    seed: int
    jobs: int
    strict: bool
    allow_edges: bool
    timeout: float
    start_timeout: float
    max_time: float | None
    known: str | os.PathLike[str] | None
    generated_only: bool
    laws: Any  # a file of the user's own, one such law, or several of either
    data: Any  # a table's path, or its rows
    python: str | os.PathLike[str] | None
    command: str | None  # --exec
    function: str | None  # --as
    params: Mapping[str, Any] | list[tuple[str, Any]]  # --param; in a list, a name may come again
    conventions: Mapping[str, Any]  # --declare


def subject_from(subject: Any, given: dict[str, Any]) -> Source | Any:
    if subject is None or isinstance(subject, str | os.PathLike):
        params = given.get("params", {})
        return Source(
            None if subject is None else os.fspath(subject),
            given.get("python") and os.fspath(given["python"]),
            given.get("command"),
            given.get("function"),
            tuple(params.items() if isinstance(params, Mapping) else params),
        )
    for name in sorted(given.keys() & {"python", "command", "function", "params"}):
        raise UsageError(f"{name}= needs the subject as a string, such as 'file.py' or 'module:Estimator'")
    if inspect.isfunction(subject):
        return SimpleNamespace(__name__=subject.__name__, **{subject.__name__: subject})
    return SimpleNamespace(**subject) if isinstance(subject, Mapping) else subject


def _rows(data: Any) -> Any:
    try:
        X = np.array(data, dtype=float)
    except (TypeError, ValueError) as error:
        raise UsageError(f"data must hold only numbers: {error}") from None
    if X.ndim != 2 or len(X) < 2 or not X.size or not np.isfinite(X).all():
        raise UsageError(f"data must be two or more rows of finite numbers; its shape is {X.shape}")
    check_magnitudes(X)
    return X


def listed(laws: Any) -> list[Any]:
    several = list(laws) if isinstance(laws, list | tuple) else [laws]
    for law in several:
        if not isinstance(law, str | os.PathLike | Law):
            raise UsageError(f"laws= takes a file, or a function marked with @unsupcheck.law, not {law!r}")
    return several


def _project_options(subject: Any, command: str | None) -> Namespace:
    """[tool.unsupcheck] as `unsupcheck check` reads it for this subject."""
    if not has_table():
        missing = f"config=True needs [tool.unsupcheck] in {Path('pyproject.toml').absolute()}"
        raise UsageError(". ".join([missing, *misnamed_tables()]))
    return with_config(Namespace(subject=subject, exec=command))


def _as_settings(project: Namespace) -> dict[str, Any]:
    """The keys that name report files have no setting, and are left out."""
    found = {name: value for name, value in vars(project).items() if name in Settings.__annotations__}
    found["command"] = project.exec
    found["params"] = project.param
    found["conventions"] = project.declare and dict(project.declare)
    if not isinstance(project.subject, str | os.PathLike | None):
        del found["jobs"]  # an object cannot be sent to other processes
    return {name: value for name, value in found.items() if value is not None}


def prepare(subject: Any, settings: Settings, *, unused: Container[str] = ()) -> Check:
    """`unused` are the keys of [tool.unsupcheck] that the caller has no use for."""
    for name in sorted(settings.keys() - Settings.__annotations__.keys()):
        raise UsageError(f"unknown setting {name!r}. {suggestion(name, Settings.__annotations__)}")
    given: dict[str, Any] = {name: value for name, value in settings.items() if value is not None}
    if not isinstance(config := given.pop("config", False), bool):
        raise UsageError(f"config must be True or False, not {config!r}")
    reading = {}
    if config:
        project = _project_options(subject, given.get("command"))
        defaults = {name: value for name, value in _as_settings(project).items() if name not in unused}
        subject, given = project.subject, defaults | given
        reading = {"columns": project.columns, "options": table_options(project)}
    if subject is None and "command" not in given:
        advice = "" if config else ", or config=True for the one under [tool.unsupcheck]"
        raise UsageError(f"give either a subject or command={advice}")
    only, data, note = given.pop("only", ()), given.get("data"), None
    fields = {name: value for name, value in given.items() if name in Options.__annotations__}
    fields["laws"] = tuple(listed(given.get("laws", ())))
    if "known" in given:
        fields["known"] = Path(given["known"])
    if isinstance(data, str | os.PathLike):
        from unsupcheck._tables import read_table

        table = read_table(Path(data), **reading)
        check_magnitudes(table.X, table.columns)
        fields["table"], note = table.X, f"Cases come from {data}. {table.note}"
    elif data is not None:
        fields["table"] = _rows(data)
    only = (only,) if isinstance(only, str) else tuple(only)
    options = Options(only=only, declared=dict(given.get("conventions", {})), **fields)
    run = Check(subject_from(subject, given), options)
    run.report.data, run.from_python = note, True
    return run


@contextmanager
def as_on_the_command_line() -> Iterator[None]:
    """One thread unless the user chose otherwise, and no warning that their filters could make an error."""
    chosen = any(name in os.environ for name in THREAD_VARIABLES)
    with threadpool_limits(None if chosen else 1), warnings.catch_warnings(action="ignore"):
        yield


def check(subject: Any = None, **settings: Unpack[Settings]) -> Report:
    """Run the laws on a subject. The report is true when the gate is green, and prints as text.

    A string or a path names a file, a module, a built-in or `module:Estimator`, and runs in a worker.
    A module, a function, a dict or any other namespace runs in this process.

    `only`, `profile`, `cases`, `seed`, `jobs`, `strict`, `timeout`, `known`, `generated_only`, `data`,
    `laws` and `python` are the flags of `unsupcheck check`. `command` is `--exec`, `function` is `--as`, and
    the dicts `params` and `conventions` are `--param` and `--declare`.

    With `config=True`, the subject and the settings default to `[tool.unsupcheck]` in the current folder's
    pyproject.toml.

    Raises `UsageError` if the subject, a setting or a file cannot be used.
    """
    run = prepare(subject, settings)
    with as_on_the_command_line():
        results = run.run()
    if run.stopped_by:
        raise run.stopped_by
    return Report(**vars(results))
