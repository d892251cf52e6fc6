"""A text file as DuckDB's table `rows`, with the line on which each row starts. No line goes missing."""

import re
from array import array
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np
from duckdb import DuckDBPyConnection as Database

from unsupcheck._model.errors import UsageError
from unsupcheck._model.table_options import TableOptions
from unsupcheck._tables.cells import UNITS, Cells
from unsupcheck._tables.database import literal
from unsupcheck._tables.limits import check_shape

HEAD_ROWS = 200
_SEP_LINE = re.compile(r'"?sep=([^\w"\n])"?[\t;,]*\s*', re.IGNORECASE)  # Excel's way to name the separator
_QUOTED = re.compile(r'(?<!\w)"(?:[^"]|"")*+"')
_WITH_COMMA = re.compile(
    rf"(?<![^;\t|])[-+\d. {UNITS}]*+(,\d+|(,\d{{3}})+[.\d]*)([eE][-+]?\d+)?[ \xa0{UNITS}]*(?![^;\t|])"
)
_IN_WORDS = re.compile(r"(?<=[^\W\d]) ?[;|] ?(?=[^\W\d])")
_NUMBER = r"[-+]?[\d.]+([eE][-+]?\d+)?"
# Two or more numbers, perhaps beside words. 1 500 may be one number, so it proves nothing.
_SPACED = re.compile(rf"(?!-?\d\d?\d?( \d\d\d)+(\.\d+)?$) *(\S+ +)*{_NUMBER} +{_NUMBER}( +\S+)* *")
_SNIFF = "SELECT Delimiter FROM sniff_csv(?, quote = '', comment = '', skip = 0, ignore_errors = true)"
# Nothing is left to detection, which may skip rows or take an apostrophe as the quote.
# A cell that a row lacks is NULL, and an empty one is '', since no cell holds a carriage return.
_READ = """CREATE TABLE rows AS SELECT [*COLUMNS(*)] AS cells FROM read_csv(?,
    delim = ?, columns = ?, quote = ?, escape = ?, header = false, auto_detect = false,
    strict_mode = true, null_padding = true, nullstr = chr(13), parallel = false,
    hive_partitioning = false)"""
_BREAKS = "SELECT len(string_split(array_to_string(cells, ''), chr(10))) AS lines FROM rows"
_ESCAPED = 'If \\" stands for a quote, as R writes it, add --quotes backslash. '
_UNQUOTED = "If its quotes are only part of the text, add --quotes none. "


class Split(NamedTuple):
    separator: str
    width: int
    lines: Cells  # on which each row starts
    ends: Cells
    quoted: bool  # whether the rows begin with a quote
    remarks: list[str]


def split(database: Database, path: Path, copy: Path, options: TableOptions) -> Split:
    """DuckDB reads a copy in UTF-8 that holds only the lines with a cell, so that they can be counted."""
    remarks = [f"all down to line {options.skip_rows} skipped as asked"] if options.skip_rows else []
    separator, lines = options.separator, _lines(path, options)
    head = list(islice(lines, HEAD_ROWS))
    if head and (named := _SEP_LINE.fullmatch(head[0][1])):
        separator, head = separator or named[1], head[1:]
        remarks.append("sep= line skipped")
    quote, text = "" if options.quotes == "none" else '"', "".join(line for _, line in head)
    sample = (_QUOTED.sub("x", text) if quote else text).split("\n")
    separator = separator or _sniff(database, copy, sample, options)
    width = 1 + max(_tidy(line, separator).count(separator) for line in sample)
    filled, escaped = array("q"), False
    with copy.open("w", encoding="utf-8", errors="replace", newline="") as file:
        for number, line in chain(head, lines):
            if line.replace('""', "").strip(separator + " \t\n"):
                line = line if filled or separator != " " else line.removeprefix("# ")
                file.write(_tidy(line.removesuffix("\n") + "\n", separator))
                filled.append(number)
                escaped |= '\\"' in line
        file.write("end\n")  # so that an open quote on the last line swallows a line too
    if not filled:
        raise UsageError(f"{path} is empty{' below the skipped rows' if options.skip_rows else ''}.")
    check_shape(path, len(filled), width)
    advice = _ESCAPED if escaped else _UNQUOTED if options.quotes == "doubled" else ""
    try:
        columns = {f"c{j}": "TEXT" for j in range(width)}
        database.execute(_READ, [literal(database, copy), separator, columns, quote, quote])
    except duckdb.InvalidInputException as error:
        place = re.search(r"on Line: (\d+)", str(error))
        reason = re.search(r"(?m)^(Expected Number|Value with|Maximum line).*|\Z", str(error))
        raise UsageError(
            f"{path} is not a regular table, at or below line {filled[: int(place[1]) if place else 1][-1]}. "
            f"{advice}Look for a stray quote or separator, or give --separator or --skip-rows. "
            f"{reason and reason[0]}"
        ) from error
    bounds = np.append(0, np.cumsum(database.execute(_BREAKS).fetchnumpy()["lines"], dtype=int))
    if bounds[-1] != len(filled) + 1:  # DuckDB drops what follows an open quote, without an error
        lost = filled[min(bounds[-1], len(filled) - 1)]
        raise UsageError(
            f"{path}: the lines from {lost} on cannot be read as rows. {advice}Remove a stray quote there, "
            f"or if that line is a title, add --skip-rows {lost} to skip it."
        )
    database.execute("DELETE FROM rows WHERE rowid = (SELECT max(rowid) FROM rows)")
    numbers, bounds = np.asarray(filled), bounds[:-1]
    return Split(
        separator, width, numbers[bounds[:-1]], numbers[bounds[1:] - 1], head[-1][1][0] == '"', remarks
    )


def _lines(path: Path, options: TableOptions) -> Iterator[tuple[int, str]]:
    try:
        with path.open(encoding=options.encoding) as file:
            for number, line in enumerate(file, 1):
                if number == 1 and "\0" in line:
                    raise UnicodeError  # a binary file, or UTF-16 without its mark
                if number > options.skip_rows and line.strip():
                    yield number, line.replace('\\"', '""') if options.quotes == "backslash" else line
    except (ValueError, LookupError) as error:
        raise UsageError(
            f"{path} cannot be read as {options.encoding.removesuffix('-sig')} text. Excel's files need "
            '--encoding cp1252 in Western Europe and the Americas, or --encoding utf-16 for "Unicode Text".'
        ) from error


def _tidy(line: str, separator: str) -> str:
    """Where spaces part the cells, a run of them is one separator."""
    return " ".join(filter(None, line.strip().split(" "))) + "\n" if separator == " " else line


def _sniff(database: Database, scratch: Path, sample: list[str], options: TableOptions) -> str:
    """DuckDB's choice among tab, semicolon, comma and bar. Failing those, spaces between numbers."""
    # It goes by the first line and the most cells: so titles go last, and 1,5 and x;y are hidden from it.
    sample = [_IN_WORDS.sub("", line) if re.search(r"\d", line) else line for line in sample]
    commas = "," in (options.decimal, options.thousands)
    sample = [_WITH_COMMA.sub("0", line) if commas or re.search("[\t;|]", line) else line for line in sample]
    marked = [line + "\n" for line in reversed(sample) if re.search("[\t;,|]", line)]
    spaced = [line for line in sample if _SPACED.fullmatch(line) and not re.search("[\t;,|]", line)]
    if len(spaced) > len(marked):
        return " "
    if not marked:
        return ";" if commas else ","
    scratch.write_text("".join(marked), "utf-8", "replace")
    return database.execute(_SNIFF, [literal(database, scratch)]).fetchall()[0][0]
