"""From a Source to the command that serves it, or to its module in this process."""

import ast
import importlib
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from unsupcheck import _messages
from unsupcheck._messages import UsageError
from unsupcheck._settings import BUILTIN_FOLDER, Source, builtin_names
from unsupcheck._subject.worker import calling, serving
from unsupcheck._subject.worker.calling import Unusable
from unsupcheck._subject.worker.definitions import called_in, statements
from unsupcheck.subjects import FOREIGN, INSTALL

# From a Source to the command that serves it, or to its module in this process.

_WORKER = Path(__file__).parent / "worker" / "start.py"
_COMPILED = [
    ".c",
    ".h",
    ".cc",
    ".cpp",
    ".cxx",
    ".hpp",
    ".cu",
    ".f",
    ".f90",
    ".rs",
    ".go",
    ".java",
    ".pyx",
    ".o",
    ".a",
    ".so",
    ".dylib",
    ".dll",
    ".pyd",
    ".exe",
]


def name_of(source: Source) -> str:
    return source.subject or source.command or ""


def command_for(source: Source) -> list[str]:
    check_source(source)
    if source.command is not None:
        return _split(source.command)
    if source.builtin in FOREIGN:
        return list(importlib.import_module(f"unsupcheck.subjects.{source.builtin}").command())
    job = json.dumps({"subject": _loading_options(source), "parent": os.getpid()})
    return [os.path.expanduser(source.python or sys.executable), "-u", str(_WORKER), job]


def load(source: Source) -> Any:
    """Import a Python subject into this process."""
    check_source(source)
    if source.command is not None or source.builtin in FOREIGN:
        raise UsageError(f"{name_of(source)} is not a Python subject, so it cannot run in this process")
    try:
        return serving.load(**_loading_options(source))
    except (Exception, SystemExit) as error:
        raise cannot_load(source, calling.cannot_load(error)) from error


def cannot_load(source: Source, fields: dict[str, Any]) -> UsageError:
    """The error for a handshake that reports a failure."""
    name, reason = name_of(source), str(fields["error"])
    if "missing" in fields and source.builtin in INSTALL:
        place = f" in {source.python}" if source.python else ""
        return UsageError(
            f"{name} needs a library that is missing{place} ({reason}). "
            f"Install it with: {INSTALL[source.builtin]}"
        )
    if reason.endswith(f"module named {name}"):
        reason += f". The built-in subjects are {', '.join(builtin_names())}"
    return UsageError(f"cannot load {name}: {reason}\n{fields.get('where', '')}".rstrip())


def check_source(source: Source) -> None:
    if (source.subject is None) == (source.command is None):
        raise UsageError("give either a subject or --exec COMMAND")
    if source.python and (source.command is not None or source.builtin in FOREIGN):
        raise UsageError(f"--python does not apply to {name_of(source)}, which is not a Python subject")
    if (source.function or source.params) and (source.command is not None or source.builtin):
        raise UsageError("--as and --param are for Python code that has no wrapper")


def _is_compiled(path: Path) -> bool:
    """Whether it is a file in a compiled language, or a binary by any name."""
    with suppress(OSError):
        if path.is_file() and path.suffix.lower() not in (".py", ".ipynb"):
            with path.open("rb") as file:
                return path.suffix.lower() in _COMPILED or b"\0" in file.read(1024)
    return False


def _loading_options(source: Source) -> dict[str, Any]:
    if source.builtin:
        return {"subject": str(BUILTIN_FOLDER / f"{source.builtin}.py"), "builtin": True}
    if _is_compiled(Path(source.parts[0])):
        raise UsageError(
            f"cannot load {source.subject}: it is not a Python file. To check C or other compiled code, call "
            "it with ctypes from a wrapper, which `unsupcheck new FUNCTION` starts, or run it as a worker "
            'with --exec "COMMAND". Name an extension module as Python imports it.'
        )
    return {"subject": source.subject, "wrapper": source.wrapper, "exploring": source.exploring}


def _split(command: str) -> list[str]:
    try:
        words = _messages.split(command)
    except ValueError as error:
        raise UsageError(f"cannot read the command {command!r}: {error}") from None
    if not words:
        raise UsageError("--exec needs a command")
    return [_messages.program(words[0]), *words[1:]]


# The subject's own file, and whether loading all of it would set something going.

RUNNING = (ast.Expr, ast.Assign, ast.With, ast.For, ast.While)  # statements that do more than define


def file_of(source: Source) -> Path | None:
    """The subject's own file, unless it is built in or installed."""
    location = source.parts[0]
    if source.builtin or not location:
        return None
    named = Path(location)
    if named.suffix.lower() in (".py", ".ipynb"):
        return named
    local = Path(f"{location.replace('.', '/')}.py")
    return local if local.is_file() else None


def top_level(source: Source) -> list[ast.stmt] | None:
    """None if there is no file to parse. The worker will then say what is wrong."""
    try:
        return [node for _, node in statements(file)] if (file := file_of(source)) else None
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError, Unusable):
        return None


def is_script(source: Source) -> bool:
    return any(called_in(node) for node in top_level(source) or () if isinstance(node, RUNNING))


def asks_for_inference(source: Source) -> bool:
    return bool(
        source.function or source.params or source.parts[1] or source.parts[0].lower().endswith(".ipynb")
    )
