"""From the files and folders on a command line to subjects."""

import os
from collections.abc import Iterator
from pathlib import Path

from unsupcheck._messages import UsageError
from unsupcheck._settings import builtin_names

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
