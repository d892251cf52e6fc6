"""Text files: from lines to cells, and from cells to columns, with a remark on all that was assumed."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import duckdb
import numpy as np
from duckdb import DuckDBPyConnection as Database

from unsupcheck._messages import UsageError
from unsupcheck._settings import TableOptions
from unsupcheck._tables.cells import (
    UNITS,
    Cells,
    Sheet,
    counted,
    is_empty,
    readings,
    refuse_totals,
    without_unit,
)
from unsupcheck._tables.database import as_cells, connect, literal
from unsupcheck._tables.header import Row, count_titles, has_header, heads_row_names
from unsupcheck._tables.limits import check_shape, check_text_size

# From lines to DuckDB's table `rows`, with the line on which each row starts. No line goes missing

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
    ends: Cells  # and on which it ends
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
    starts, ends, quoted = numbers[bounds[:-1]], numbers[bounds[1:] - 1], head[-1][1][0] == '"'
    return Split(separator, width, starts, ends, quoted, remarks)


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


# From those rows to a sheet of names and numbers

_CELLS = """(SELECT unnest(cells) AS cell, generate_subscripts(cells, 1) - 1 AS j
    FROM rows WHERE rowid >= $start)"""
_GROUPED = r"regexp_full_match(cell, ' *[-+]?[1-9]\d?\d?[.,]\d\d\d *')"  # 21.910 may be 21.91 or 21910
_PROOF = rf"""FROM {_CELLS} WHERE contains(cell, $mark) AND NOT {_GROUPED}
    AND regexp_full_match(cell, ' *[-+]?\d*[.,]\d+([eE][-+]?\d+)? *') LIMIT 1"""
_DOUBTS = f"SELECT j, min(trim(cell)) FROM {_CELLS} WHERE contains(cell, '.') AND {_GROUPED} GROUP BY j"
# DuckDB would read 2026_01 and +-4 as numbers. With decimal commas, a point is no part of one.
_NUMBERS = f"""SELECT CASE WHEN NOT (contains(cell, '_') OR contains(cell, '+-') OR contains(cell, $other))
    THEN try_cast(replace(cell, $decimal, '.') AS DOUBLE) END AS number FROM {_CELLS}"""
_TEXTS = f"SELECT cell FROM {_CELLS} WHERE list_contains($wanted, j)"
_OTHER_OPTIONS = "Correct the file, or give the right --separator, --decimal or --skip-rows."
_SPACES = "Spaces part its cells, so text that holds one needs quotes. Or save the table with tabs."


def read_text(path: Path, options: TableOptions) -> Sheet:
    check_text_size(path)
    if options.thousands and not options.decimal:
        options = replace(options, decimal="," if options.thousands == "." else ".")
    if (options.decimal or ".") == options.thousands or options.separator == (options.decimal or ".") == ".":
        raise UsageError("the decimal mark cannot also be --separator or --thousands.")
    try:
        with TemporaryDirectory() as folder, connect() as database:
            sheet = _sheet(database, path, split(database, path, Path(folder, "copy.csv"), options), options)
    except duckdb.Error as error:
        raise UsageError(f"{path} cannot be read: {str(error).splitlines()[0]}") from error
    refuse_totals(sheet)
    return sheet


def _sheet(database: Database, path: Path, rows: Split, options: TableOptions) -> Sheet:
    names, start, remarks = _header(database, path, rows, options)
    lines, ends = rows.lines[start:], rows.ends[start:]
    if not len(lines):
        raise UsageError(f"{path} has a header but no rows of data.")
    gaps = lines - 1 - np.append(rows.ends[start - 1] if any(names) else lines[0] - 1, ends[:-1])
    if gaps.any() and len(names) == 1:  # in one column, a gap is a missing value
        i = gaps.nonzero()[0][0]
        raise UsageError(
            f"{path}: row {i + 1} (line {lines[i] - gaps[i]}), {names[0] or 'column 1'!r} is empty."
        )
    if gaps.any():
        remarks.append(f"{counted(gaps.sum(), 'empty row')} skipped")
    if (joined := rows.ends > rows.lines).any():
        remarks.append(f"quotes join lines {rows.lines[joined][0]} to {rows.ends[joined][0]} into one row")

    doubts: dict[int, str] = {}
    if not options.decimal and rows.separator not in ", ":
        decimal, doubts = _decimal_mark(database, start)
        options = replace(options, decimal=decimal)
        remarks += ["decimal commas"] if decimal == "," else []
    if doubts and rows.separator != ";":  # semicolons come from the spreadsheets that group with points
        remarks.append(f"the point in {min(doubts.values())} read as a decimal point")
        doubts = {}
    columns = _columns(database, start, rows.width, options.decimal or ".")
    for j in reversed(range(len(names), rows.width)):
        if len(longer := lines[~is_empty(columns[j])]):
            raise UsageError(
                f"{path}: line {longer[0]} has {j + 1} cells, but the table's first row has {len(names)}. "
                + (_SPACES if rows.separator == " " else _OTHER_OPTIONS)
            )
    for j, cells in enumerate(columns[: len(names)]):
        if cells.dtype == object and (bare := without_unit(cells)) and (found := readings(bare[1], options)):
            columns[j] = found[0]
            remarks.append(f"{bare[0]} dropped from {names[j] or f'column {j + 1}'}")
            differing = bare[1][np.ptp(found, axis=0) > 0]
            if len(differing) and ("," in differing[0] or rows.separator == ";"):
                doubts[j] = differing[0]
            elif len(differing):
                remarks.append(f"the point in {differing[0]} read as a decimal point")
    return Sheet(path, names, columns[: len(names)], options, lines, (*rows.remarks, *remarks), doubts)


def _header(
    database: Database, path: Path, rows: Split, options: TableOptions
) -> tuple[list[str], int, list[str]]:
    """The columns' names, how many rows stand above the data, and remarks on those."""
    found = database.execute(f"SELECT cells FROM rows LIMIT {HEAD_ROWS}").fetchall()
    texts = ([cell.replace("\n", " ").strip() for cell in cells if cell is not None] for (cells,) in found)
    head = [*map(Row, rows.lines, texts)]
    titles = count_titles(path, head, options.header)
    more = f" and {counted(titles - 1, 'more line')}" if titles > 1 else ""
    remarks = [f"{head[0]}{more} skipped as a title"] if titles else []
    first, *below = head = head[titles:]
    if options.header is not False and heads_row_names(head, rows.quoted, rows.separator):
        return ["", *first.cells], titles + 1, [*remarks, "the header has no cell for the row names"]
    if below and any(below[0].cells[len(first.cells) :]):
        if rows.separator == " " and len({len(row.cells) for row in below}) > 1:
            raise UsageError(f"{path}: its rows have different numbers of cells. {_SPACES}")
        raise UsageError(
            f"{path}: {below[0]} has more cells than {first}. If that is a title, add --skip-rows "
            f"{below[0].line - 1} to skip it. If a comma is part of the numbers, add --decimal , to read it. "
            f"If the rows start with their names, put a separator in front of line {first.line}. "
            "Otherwise, check --separator."
        )
    if has_header(path, head) if options.header is None else options.header:
        return first.cells, titles + 1, remarks
    return [""] * len(first.cells), titles, [*remarks, "no header"]


def _decimal_mark(database: Database, start: int) -> tuple[str | None, dict[int, str]]:
    """The mark that some number proves. Failing that, a number with a point from each column."""
    for mark in ".,":
        if database.execute(_PROOF, {"start": start, "mark": mark}).fetchall():
            return mark, {}
    return None, dict(database.execute(_DOUBTS, {"start": start}).fetchall())


def _columns(database: Database, start: int, width: int, decimal: str) -> list[Cells]:
    """Numbers where DuckDB casts a whole column, with no whole number rounded. Otherwise text."""
    marks = {"decimal": decimal, "other": "." if decimal == "," else ","}
    numbers = as_cells(database.execute(_NUMBERS, {"start": start, **marks}).fetchnumpy()["number"])
    columns = list(numbers.reshape(-1, width).T)
    if wanted := [j for j, values in enumerate(columns) if not (np.abs(values) < 2**53).all()]:
        texts = as_cells(database.execute(_TEXTS, {"start": start, "wanted": wanted}).fetchnumpy()["cell"])
        for j, cells in zip(wanted, texts.reshape(-1, len(wanted)).T):
            truths = all(text.lower() in ("true", "false") for text in cells)
            columns[j] = np.array([text.lower() == "true" for text in cells]) if truths else cells
    return columns
