"""A text file as a sheet. One parser reads the header and the data, so that no row can fall between them."""

import codecs
import csv
import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from unsupcheck._model.errors import UsageError
from unsupcheck._model.table_options import TableOptions
from unsupcheck._tables import limits
from unsupcheck._tables.cells import Sheet, counted
from unsupcheck._tables.columns import typed_columns
from unsupcheck._tables.header import has_header, heads_row_names
from unsupcheck._tables.rows import OpenQuote, Row, rows_of
from unsupcheck._tables.separator import find_separator
from unsupcheck._tables.titles import count_titles
from unsupcheck._tables.totals import refuse_named_total

HEAD_ROWS = 200
HEAD_CHARACTERS = 1_000_000
BLOCK_CELLS = 50_000
_SEP_LINE = re.compile(r'"?sep=([^\w"\n])"?[\t;,]*\s*', re.IGNORECASE)  # Excel's way to name the separator


@dataclass
class _Body:
    columns: list[str] = field(default_factory=list)  # a cell to a line: far smaller than a list of cells
    lines: "array[int]" = field(default_factory=lambda: array("q"))  # of each row
    gaps: int = 0
    joined: list[Row] = field(default_factory=list)  # the first row that spans lines, if any does


def read_text(path: Path, options: TableOptions) -> Sheet:
    limits.check_text_size(path)
    if options.decimal and options.decimal == options.thousands:
        raise UsageError(f"the decimal mark {options.decimal!r} cannot also be --thousands.")
    if options.separator == "." and options.decimal != ",":
        raise UsageError("the decimal mark '.' cannot also be --separator.")
    encoding = _encoding(path, options)
    usual_limit = csv.field_size_limit(limits.MAX_TEXT_BYTES)  # a cell may hold a whole document
    try:
        with path.open(encoding=encoding) as file:
            return _read(path, file, options)
    except UnicodeError as error:
        raise UsageError(
            f"{path} is not {encoding.removesuffix('-sig')} text. Give its encoding: Excel's is --encoding "
            'cp1252 in Western Europe and the Americas, and --encoding utf-16 for "Unicode Text".'
        ) from error
    except OpenQuote as error:
        raise UsageError(
            f"{path}: line {error} has a stray quote, which is never closed. Remove it, or if the line is "
            f"a title, add --skip-rows {error} to skip it."
        ) from error
    finally:
        csv.field_size_limit(usual_limit)


def _encoding(path: Path, options: TableOptions) -> str:
    try:
        "".encode(options.encoding)
    except (LookupError, ValueError) as error:
        raise UsageError(f"--encoding {options.encoding!r} is not a known text encoding.") from error
    with path.open("rb") as file:
        marked = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    if codecs.lookup(options.encoding).name in ("utf-8", "utf-8-sig"):
        return "utf-16" if marked else "utf-8-sig"
    return options.encoding


def _read(path: Path, file: TextIO, options: TableOptions) -> Sheet:
    skipped = sum(1 for _ in zip(range(options.skip_rows), file))
    remarks = [f"{counted(skipped, 'line')} skipped as asked"] if skipped else []
    lines = _first_lines(file)
    separator = options.separator
    if lines and (named := _SEP_LINE.fullmatch(lines[0])):
        separator, lines, skipped = separator or named[1], lines[1:], skipped + 1
        remarks.append("sep= line skipped")
    separator = separator or find_separator(path, lines, options)
    rows = rows_of(chain(lines, file), separator, skipped)
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise UsageError(f"{path} is empty{' below the skipped rows' if options.skip_rows else ''}.")
    limits.check_shape(path, 1, len(head[-1].cells))

    quoted = next(line for line in reversed(lines) if line.strip()).startswith('"')
    titles = count_titles(path, head, options.header, quoted)
    if titles:
        more = f" and {counted(titles - 1, 'more line')}" if titles > 1 else ""
        remarks.append(f"{head[0].shown()}{more} skipped as a title")
    first, *below = head[titles:]
    names, remark = _names(path, [first, *below], options, separator, quoted)
    remarks += [remark] if remark else []
    if names is not None and not below:
        raise UsageError(f"{path} has a header but no rows of data.")

    width = len(first.cells if names is None else names)
    above = first.line - 1 if names is None else first.last_line
    body = _body(path, chain([first] if names is None else [], below, rows), width, above)
    if body.gaps:
        remarks.append(f"{counted(body.gaps, 'empty row')} skipped")
    if joined := next((row for row in (first, *body.joined) if row.last_line > row.line), None):
        remarks.append(f"quotes join lines {joined.line} to {joined.last_line} into one row")
    columns, reading = typed_columns(body.columns, separator, options)
    places = np.asarray(body.lines)
    sheet = Sheet(path, names or [""] * width, columns, options, places, tuple(remarks), reading)
    refuse_named_total(sheet)
    return sheet


def _first_lines(file: TextIO) -> list[str]:
    lines, filled, size = [], 0, 0
    for line in file:
        lines.append(line)
        filled, size = filled + bool(line.strip()), size + len(line)
        if filled == HEAD_ROWS or (size > HEAD_CHARACTERS and filled > 10):
            break
    if sum(line.count("\0") for line in lines) > size / 10:  # a binary file, or UTF-16 without its mark
        raise UnicodeError
    return lines


def _names(
    path: Path, rows: list[Row], options: TableOptions, separator: str, quoted: bool
) -> tuple[list[str] | None, str]:
    """The columns' names if the first row holds them, and a remark on it."""
    first = rows[0]
    names = [name.replace("\n", " ") for name in first.cells]
    if options.header is not False:
        if separator == " " and names[0] == "#" and len(rows) > 1 and first.width > rows[1].width:
            return names[1:], ""  # NumPy writes its header as a comment
        if heads_row_names(rows, quoted):
            return ["", *names], "the header has no cell for the row names"
    for row in rows:
        _refuse_wider(path, row, len(names))
    header = has_header(path, rows) if options.header is None else options.header
    return (names, "") if header else (None, "no header")


def _refuse_wider(path: Path, row: Row, width: int) -> None:
    if row.width > width:
        raise UsageError(
            f"{path}: line {row.line} has {row.width} cells, but the table's first row has {width}. "
            "Correct the file, or give the right --separator, --decimal or --skip-rows."
        )


def _body(path: Path, rows: Iterable[Row], width: int, above: int) -> _Body:
    """All the data rows, which start after line `above`."""
    body = _Body()

    def padded() -> Iterator[list[str]]:
        previous = above
        for row in rows:
            line, last_line, cells = row
            if width == 1 and line > previous + 1:  # in one column, a gap is a missing value
                body.lines.extend(range(previous + 1, line))
                yield from [[""]] * (line - previous - 1)
            else:
                body.gaps += line - previous - 1
            if len(cells) != width:
                _refuse_wider(path, row, width)
                cells = [row.cell(j) for j in range(width)]
            if last_line > line:
                body.joined = body.joined or [row]
                cells = [cell.replace("\n", " ") for cell in cells]
            body.lines.append(line)
            previous = last_line
            yield cells

    blocks: list[list[str]] = [[] for _ in range(width)]
    cells = padded()
    while block := list(islice(cells, max(BLOCK_CELLS // width, 50))):
        limits.check_shape(path, len(body.lines), width)
        for parts, column in zip(blocks, zip(*block)):
            parts.append("\n".join(column))
    while blocks:
        body.columns.append("\n".join(blocks.pop(0)))
    return body
