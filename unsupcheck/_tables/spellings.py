"""The ways to write a number, such as 1234.5 and 1.234,5, and which of them a text could be in."""

import re
import shlex
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unsupcheck._model.table_options import TableOptions

MISSING = frozenset({"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null", "?", "inf", "-inf"})
# Meant as a number, though perhaps not readable as one: 1,5 or $3 or (2.5) or 70 kg or 1.5;2.5.
_NUMBER_LIKE = re.compile(r"\W{0,3}\d(?:[\d.,;|'\s]|[eE][+-]?\d|(?<=[\s;|,])-)*(?:\s\D{1,6}|\W{0,3})")
_DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.\d{2,4}")
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"


class Spelling(NamedTuple):
    decimal: str = "."
    thousands: str = ""

    def reads(self, column: str) -> bool:
        """Whether this is a number, or a number on each line."""
        return bool(_pattern(self).fullmatch(column))

    def number(self, text: str) -> float:
        """NaN if it is none."""
        return float(self._plain(text)) if "\n" not in text and self.reads(text) else np.nan

    def numbers(self, column: str) -> NDArray[Any]:
        """Of a column that it reads. Whole numbers stay integers, since labels may pass 2**53."""
        plain = self._plain(column)
        if not any(mark in plain for mark in ".eE"):
            whole = np.fromstring(plain, np.int64, sep="\n")
            if whole.min() > -(2**63) and whole.max() < 2**63 - 1:  # larger ones are clipped to these
                return whole
        return np.fromstring(plain, sep="\n")

    def flags(self, options: TableOptions) -> str:
        """What to add to these options to ask for it."""
        decimal = self.decimal != (options.decimal or ".") or not self.thousands
        thousands = "space" if self.thousands == " " else shlex.quote(self.thousands)
        return " ".join(
            [f"--decimal {self.decimal}"] * decimal + [f"--thousands {thousands}"] * bool(self.thousands)
        )

    def _plain(self, text: str) -> str:
        """As NumPy reads numbers: with a point, no groups, and ASCII signs and digits."""
        for mark in _SPACES if self.thousands == " " else self.thousands:
            text = text.replace(mark, "")
        text = text.replace(self.decimal, ".").replace("\N{MINUS SIGN}", "-")
        return text if text.isascii() else re.sub(r"[^\0-~]", lambda digit: str(int(digit[0])), text)


PLAIN = Spelling()
# Those that are tried where no option names one, simplest first.
SPELLINGS = tuple(Spelling(*marks) for marks in (".", ",", ".,", ",.", ". ", ", ", ".'"))


def asked_for(options: TableOptions) -> Spelling | None:
    if not options.decimal and not options.thousands:
        return None
    return Spelling(options.decimal or ("," if options.thousands == "." else "."), options.thousands or "")


def spellings_of(column: str) -> list[Spelling]:
    """Those that read the column. Two that differ only in a mark that it lacks are tried once."""
    present = {mark for mark in ".,'" if mark in column} | {" " for mark in _SPACES if mark in column}

    def without_unused(spelling: Spelling) -> Spelling:
        if not present:
            return PLAIN
        return spelling if spelling.thousands in present else Spelling(spelling.decimal)

    readable = {spelling for spelling in set(map(without_unused, SPELLINGS)) if spelling.reads(column)}
    return [spelling for spelling in SPELLINGS if without_unused(spelling) in readable]


def shared(columns: list[list[Spelling]]) -> list[Spelling]:
    """The spellings that suit every column of numbers, given those of each column."""
    return [spelling for spelling in SPELLINGS if all(spelling in found for found in columns if found)]


def choices(text: str, spellings: list[Spelling], options: TableOptions) -> str:
    """The flags for each number that this text could be."""
    flags: dict[float, str] = {}
    for spelling in spellings:
        flags.setdefault(spelling.number(text), spelling.flags(options))
    return ", or ".join(f"{flag} to read it as {number:.15g}" for number, flag in flags.items())


def is_number(text: str) -> bool:
    return any(spelling.reads(text) for spelling in SPELLINGS)


def looks_numeric(text: str) -> bool:
    return bool(_NUMBER_LIKE.fullmatch(text)) and not _DOTTED_DATE.fullmatch(text)


@cache
def _pattern(spelling: Spelling) -> re.Pattern[str]:
    """Thousands must come in threes and not after a zero, or 1,5 would be 15 and 0,125 would be 125."""
    sign, point, whole = "[-+\N{MINUS SIGN}]?", re.escape(spelling.decimal), r"\d++"
    if spelling.thousands:
        mark = f"[{_SPACES}]" if spelling.thousands == " " else re.escape(spelling.thousands)
        whole = rf"(?:[1-9]\d{{0,2}}(?:{mark}\d{{3}})+(?![eE])|{whole})"
    number = rf"{sign}(?:{whole}(?:{point}\d*+)?|{point}\d++)(?:[eE]{sign}\d++)?"
    return re.compile(rf"(?:{number}\n)*+{number}")
