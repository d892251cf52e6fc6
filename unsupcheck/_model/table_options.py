"""The options that settle what a table file leaves open. Standard library only, so that --help is quick."""

import argparse
from dataclasses import dataclass, fields

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class TableOptions:
    separator: str | None = None  # None: whichever of tab, semicolon, comma, bar and space the file uses
    decimal: str | None = None  # None, with no thousands either: the one that the numbers show
    thousands: str | None = None
    header: bool | None = None  # None: a first row of names is a header, and one of numbers is data
    skip_rows: int = 0
    encoding: str = "utf-8-sig"
    quotes: str = "doubled"  # how a quoted cell holds a quote; "none" if no cell is quoted
    keep_first_row: bool = False
    keep_last_row: bool = False


def add_table_options(parser: argparse.ArgumentParser) -> None:
    """Add --columns (`namespace.columns`: a list, or None) and one option per field of TableOptions."""
    add = parser.add_argument_group("reading the table").add_argument
    add("--columns", type=_names, metavar="A,B", help="the columns to use: names, or positions from 1")
    add("--separator", type=_character, metavar="CHAR", help="between cells: a character, tab or space")
    add("--decimal", choices=[".", ","], metavar="CHAR", help="the decimal mark: . or ,")
    add("--thousands", type=_character, metavar="CHAR", help="between thousands: a character, or space")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row names the columns")
    add("--skip-rows", type=_count, metavar="N", help="lines to skip above the table, such as a title")
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: utf-8)")
    add("--quotes", choices=["doubled", "backslash", "none"], help="how a quote in a cell is escaped")
    add("--keep-first-row", action="store_true", help="use a first row that looks like one of totals")
    add("--keep-last-row", action="store_true", help="use last rows that look like totals or means")


def table_options(namespace: argparse.Namespace) -> TableOptions:
    given = {field.name: getattr(namespace, field.name) for field in fields(TableOptions)}
    return TableOptions(**{name: value for name, value in given.items() if value is not None})


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _character(text: str) -> str:
    character = SEPARATOR_NAMES.get(text, text)
    if len(character) != 1 or not character.isascii() or character.isalnum() or character in '"\r\n':
        raise argparse.ArgumentTypeError(f"expected one punctuation mark, tab or space, not {text!r}")
    return character


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number from 0, not {text!r}")
    return int(text)
