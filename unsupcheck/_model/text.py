"""Text that came from a subject or a file stays text."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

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
