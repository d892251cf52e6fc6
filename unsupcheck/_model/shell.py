"""Commands and paths as this system spells them."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

WINDOWS = sys.platform == "win32"
_RUNNABLE = (".com", ".exe", ".bat", ".cmd")  # in the order that cmd.exe tries them


def quote(word: str) -> str:
    """For a command that is printed, so that it can be pasted into a POSIX shell or cmd.exe."""
    if not WINDOWS:
        return shlex.quote(word)
    if re.fullmatch(r"[\w./\\:=+-]+", word):
        return word
    # Single quotes mean nothing there, and backslashes are special only in front of a double quote.
    escaped = re.sub(r'(\\*)"', r'\1\1\\"', word)
    return '"' + re.sub(r"(\\+)\Z", r"\1\1", escaped) + '"'


def join(words: Iterable[str]) -> str:
    return " ".join(map(quote, words))


def split(command: str) -> list[str]:
    """The words of `--exec`, in either kind of quotes on every system. Raises `ValueError`."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if WINDOWS:
        words.escape = ""  # backslashes separate folders
    return list(words)


def program(name: str) -> str:
    """What to start for this name. Without a shell, Windows finds `node.exe` but not `npx.cmd`."""
    if WINDOWS:
        endings = [""] if name.lower().endswith(_RUNNABLE) else _RUNNABLE
        for found in filter(None, (shutil.which(name + ending) for ending in endings)):
            return os.path.normpath(found)  # cmd.exe runs a script, and would take a slash for an option
    return name


def relative(path: Path, folder: Path = Path()) -> str:
    """The path from that folder, with forward slashes."""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # there is none from one Windows drive to another
        return path.absolute().as_posix()
