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
    builtin_names,
    with_config,
)

MOST_SUBJECTS = 10_000
_NOT_SUBJECTS = (
    ".*",
    "_*",
    "test",
    "tests",
    "test_*",
    "*_test.py",
    "conftest.py",
    "setup.py",
    "node_modules",
)
_REPORTS = ("json", "junit", "csv", "html")
_SUBJECTS = ("subject", "more", "old", "new")
_INPUTS = ("data", "file", "result", "labels_from", "known", "laws", "replay")


def is_folder(name: str | None) -> bool:
    """A package's name stands for the package, and with a slash after it for its files."""
    if not name or not os.path.isdir(name) or name in builtin_names():
        return False
    return not (name.isidentifier() and Path(name, "__init__.py").exists())


def _files_in(folder: str) -> Iterator[str]:
    def wanted(name: str) -> bool:
        return not any(map(Path(name).match, _NOT_SUBJECTS))

    for place, folders, files in os.walk(folder):
        folders[:] = sorted(f for f in folders if wanted(f) and not Path(place, f, "pyvenv.cfg").exists())
        paths = (Path(place, file) for file in sorted(files) if wanted(file))
        yield from (path.as_posix() for path in paths if path.suffix.lower() in (".py", ".ipynb"))


def subjects_in(names: list[str]) -> list[str]:
    found: dict[str, str] = {}
    for name in names:
        empty = True
        for subject in _files_in(name) if is_folder(name) else [name]:
            found.setdefault(os.path.normpath(subject), subject)
            empty = False
            if len(found) > MOST_SUBJECTS:
                raise UsageError(f"there are more than the limit of {MOST_SUBJECTS:,} subjects")
        if empty:
            raise UsageError(f"{name} holds no .py file and no notebook")
    return list(found.values())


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
    if len(subjects) > 1 or any(map(is_folder, subjects)):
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
