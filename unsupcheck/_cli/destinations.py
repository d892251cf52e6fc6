"""Which files a command reads, and where its reports go. Standard library only, to be settled first."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from unsupcheck._files import REPORT, discard, is_stream, page_beside, require_replaceable
from unsupcheck._messages import UsageError
from unsupcheck._settings import (
    DEFAULT_KNOWN,
    LAST_RUN,
    PROJECT_FILE,
    Given,
    Source,
    is_folder,
    subjects_in,
    with_config,
)

_REPORTS = ("json", "junit", "csv", "html")
_SUBJECTS = ("subject", "more", "old", "new")
_INPUTS = ("data", "file", "result", "labels_from", "known", "laws", "replay")


def _values(given: Given, *names: str) -> Iterator[str]:
    for value in filter(None, (given.get(name) for name in names)):
        yield from map(str, value if isinstance(value, list) else [value])


def _identity(path: Path) -> object:
    """The same for all names of one file, links included, whether or not it exists yet."""
    try:
        return path.stat().st_dev, path.stat().st_ino
    except OSError:
        return os.path.normcase(os.path.realpath(path))


def _reports(given: Given) -> Iterator[tuple[str, Path]]:
    for name in _REPORTS:
        yield from ((f"--{name}", Path(path)) for path in _values(given, name))
    subjects = list(_values(given, "subject", "more"))
    if "more" in given or any(map(is_folder, subjects)):
        with suppress(UsageError):  # the command reports a folder that it cannot use
            for table in (Path(path) for path in _values(given, "html") if not is_stream(Path(path))):
                yield from (("--html", page_beside(table, subject)) for subject in subjects_in(subjects))


def clear_for_reports(command: str, given: Given) -> None:
    """Refuse a report that would cost a file. Then remove the earlier ones, so that none speaks for this run,
    however it ends."""
    if command == "check":
        with suppress(UsageError):  # the command reports that, in the files named on the command line
            given = with_config(given)
    reports = [(flag, path) for flag, path in dict.fromkeys(_reports(given)) if not is_stream(path)]
    subjects = (Source(subject).parts[0] for subject in _values(given, *_SUBJECTS))
    inputs: list[str | Path] = [
        *subjects,
        *_values(given, *_INPUTS),
        PROJECT_FILE,
        DEFAULT_KNOWN,
        LAST_RUN,
    ]
    taken = {_identity(Path(name)): f"the input {name}" for name in inputs}
    for flag, path in reports:
        if other := taken.get(_identity(path)):
            raise UsageError(f"{flag} {path} would overwrite {other}. Give {flag} a file of its own.")
        taken[_identity(path)] = f"the report of {flag}"
        require_replaceable(path, REPORT, f" Give {flag} another file, or delete that one.")
    for _, path in reports:
        discard(path, REPORT)
