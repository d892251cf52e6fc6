"""`unsupcheck.check`, and the settings that it shares with `unsupcheck.as_tests`."""

import inspect
import os
import warnings
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from unsupcheck._messages import UsageError
from unsupcheck._report.report import Report
from unsupcheck._run.driver import Check, with_table
from unsupcheck._run.many import Member
from unsupcheck._settings import (
    Reaching,
    Settings,
    Source,
    from_keywords,
    has_table,
    misnamed_tables,
    with_config,
)
from unsupcheck._subject.process import THREAD_VARIABLES
from unsupcheck._tables.limits import check_magnitudes
from unsupcheck.properties.law import Law


def subject_from(subject: Any) -> Source | Any:
    """A name stands for a worker. Anything else becomes a namespace of functions."""
    if isinstance(subject, str | os.PathLike):
        return Source(os.fspath(subject))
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


def prepare(
    subject: Any, keywords: Mapping[str, Any], *, unused: Container[str] = (), among_many: bool = False
) -> Check:
    """`unused` are the keys of [tool.unsupcheck] that the caller has no use for."""
    keywords = dict(keywords)
    if not isinstance(config := keywords.pop("config", None), bool | None):
        raise UsageError(f"config must be True or False, not {config!r}")
    given = from_keywords(keywords)
    named = isinstance(subject, str | os.PathLike | None)
    if subject is not None:
        given["subject"] = os.fspath(subject) if named else subject
    if config:
        if not has_table():
            missing = f"config=True needs [tool.unsupcheck] in {Path('pyproject.toml').absolute()}"
            raise UsageError(". ".join([missing, *misnamed_tables()]))
        merged = with_config(given)
        left_out = {
            name for name in merged if name in unused or (name == "jobs" and not named)
        } - given.keys()
        given = {name: value for name, value in merged.items() if name not in left_out}
    if "more" in given or isinstance(subject, list | tuple):
        raise UsageError("check takes one subject. For a list, use as_tests or the command line")
    if among_many:
        given |= {"among_many": True, "listed": True}
    if "subject" not in given and "command" not in given:
        advice = "" if config else ", or config=True for the one under [tool.unsupcheck]"
        raise UsageError(f"give either a subject or command={advice}")
    for name in () if named else sorted(given.keys() & Reaching.__annotations__):
        raise UsageError(f"{name}= needs the subject as a string, such as 'file.py' or 'module:Estimator'")
    if not named:
        given["subject"] = None
    settings = Settings(**given)
    for law in settings.laws:
        if not isinstance(law, str | os.PathLike | Law):
            raise UsageError(f"laws= takes a file, or a function marked with @unsupcheck.law, not {law!r}")
    if not isinstance(settings.data, str | os.PathLike | None):
        settings = replace(settings, table=_rows(settings.data), data=None)
    run = Member(settings.source if named else subject_from(subject), with_table(settings))
    run.from_python = True
    return run


@contextmanager
def as_on_the_command_line() -> Iterator[None]:
    """One thread unless the user chose otherwise, and no warning that their filters could make an error."""
    chosen = any(name in os.environ for name in THREAD_VARIABLES)
    with threadpool_limits(None if chosen else 1), warnings.catch_warnings(action="ignore"):
        yield


def check(subject: Any = None, **settings: Any) -> Report:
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
