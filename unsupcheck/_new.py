"""`unsupcheck new`: a subject that runs as it is and shows where the user's call goes."""

import difflib
import os
import re
import shlex
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from unsupcheck import _messages
from unsupcheck._adapt.inference import infer
from unsupcheck._messages import NoReading, UsageError
from unsupcheck._settings import Options, Source
from unsupcheck.properties import catalogue
from unsupcheck.properties.catalogue import FUNCTIONS


class _Language(NamedTuple):
    suffix: str
    interpreter: str | None


LANGUAGES = {
    "python": _Language(".py", None),
    "r": _Language(".R", "Rscript"),
    "javascript": _Language(".mjs", "node"),
}


def write_subject(function: str, language: str, path: Path | None = None) -> tuple[Path, str]:
    """Write a new subject file. Return its path and the command that checks it."""
    _require_known("function", function, FUNCTIONS)
    _require_known("language", language, LANGUAGES)
    suffix, interpreter = LANGUAGES[language]
    path = path or Path(f"{function}_subject{suffix}")
    name = _as_a_word(path)
    # unsupcheck splits the inner command itself, and reads POSIX quotes on every system.
    target = ["--exec", shlex.join([interpreter, name])] if interpreter else [name]
    command = _messages.join(["unsupcheck", "check", *target])
    declared = FUNCTIONS[function]
    samples = f"{declared.part_of}/steps.j2" if declared.part_of else f"{function}/samples.j2"
    text = _render(
        f"subject{suffix}.j2", function=function, command=command, declared=declared, samples=samples
    )
    _create(path, text)
    return path, command


def write_inferred(source: Source, path: Path | None = None) -> tuple[Path, str]:
    """The same for the wrapper that `check` infers. Where a question remains, a draft is written."""
    path = path or Path(re.sub(r"\W+", "_", source.parts[1] or Path(source.parts[0]).stem) + "_subject.py")
    if os.path.lexists(path):  # said before the code is run
        raise _taken(path)
    try:
        wrapper = infer(source, Options(), path.parent).source.wrapper
    except NoReading as error:
        if not error.draft:
            raise
        _create(path, error.draft)
        raise UsageError(f"wrote only a draft, {path}. Answer this in it: {error.question}") from None
    _create(path, wrapper or "")
    python = ["--python", source.python] if source.python else []
    return path, _messages.join(["unsupcheck", "check", _as_a_word(path), *python])


def _as_a_word(path: Path) -> str:
    return ("./" if str(path).startswith("-") else "") + path.as_posix()


def _taken(path: Path) -> UsageError:
    return UsageError(f"{path} already exists, and is left as it is")


def _create(path: Path, text: str) -> None:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise _taken(path) from None
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def _require_known(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        nearest = "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(name, known, 1))
        raise UsageError(f"unknown {kind} {name!r}; the choices are {', '.join(known)}.{nearest}")


def _render(template: str, **values: object) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(
            [Path(__file__).parent / "templates", Path(catalogue.__file__).parent]
        ),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(template).render(values)
