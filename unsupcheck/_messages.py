"""What users are told: errors, text that stays text, and commands that can be pasted."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path

CONCLUSIONS = ("OK", "NOT OK", "INCOMPLETE")  # by exit code


class UsageError(Exception):
    """The subject, an option or a file cannot be used. The message says why; the exit code is 2."""


class NoReading(UsageError):
    """Code without a wrapper has two readings, or none."""

    def __init__(self, subject: str, question: str, draft: str, nothing_found: bool, command: str) -> None:
        super().__init__(subject, question, draft, nothing_found, command)
        self.command = command  # which saves the draft
        self.subject, self.question, self.draft, self.nothing_found = subject, question, draft, nothing_found

    def __str__(self) -> str:
        saving = f"\n\nHere is a draft wrapper, which `{self.command}` saves:\n\n{self.draft.rstrip()}"
        return f"cannot tell how to check {self.subject}. {self.question}{saving * bool(self.draft)}"


# GitHub Actions and Azure Pipelines obey `::error::` at the start of a line, and `##[error]` anywhere in it.
_CI_COMMAND = re.compile(r"^ *::|##(?=(?:vso)?\[)", re.MULTILINE)


def printable(text: str) -> str:
    """Spell out what a terminal, an XML reader or a CI service would obey rather than show."""
    text = "".join(c if c == "\n" or c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    return _CI_COMMAND.sub(lambda found: f"{found[0][:-1]}\\x{ord(found[0][-1]):x}", text)


def suggestion(name: str, known: Iterable[str], otherwise: str | None = None) -> str:
    """The end of a message about an unknown name: the nearest known one, or all of them."""
    choices = sorted(set(known))
    nearest = [choice for choice in choices if choice.lower() == name.lower()]
    nearest += get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    if nearest:
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(choices)}." if otherwise is None else otherwise


def aligned(table: Sequence[Sequence[str]], indent: int = 0) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table)]
    return [" " * indent + "   ".join(map(str.rjust, row, widths)).rstrip() for row in table]


# Commands and paths as this system spells them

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


def short_path(file: str) -> str:
    """From this folder if it lies below it, or else from where packages are installed."""
    path = Path(file)
    installed = [place for place, part in enumerate(path.parts) if part.endswith("-packages")]
    if installed:
        return "/".join(path.parts[installed[-1] + 1 :])
    return relative(path) if path.absolute().is_relative_to(Path.cwd()) else path.as_posix()


def relative(path: Path, folder: Path = Path()) -> str:
    """The path from that folder, with forward slashes."""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # there is none from one Windows drive to another
        return path.absolute().as_posix()
