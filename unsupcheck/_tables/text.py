"""The rows of a text file as a sheet: names, numbers, and a remark on all that was skipped or assumed."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
from duckdb import DuckDBPyConnection as Database

from unsupcheck._model.errors import UsageError
from unsupcheck._model.table_options import TableOptions
from unsupcheck._tables.cells import Cells, Sheet, counted, is_empty, readings, without_unit
from unsupcheck._tables.database import as_cells, connect
from unsupcheck._tables.header import Row, count_titles, has_header, heads_row_names
from unsupcheck._tables.limits import check_text_size
from unsupcheck._tables.splitting import HEAD_ROWS, Split, split
from unsupcheck._tables.totals import refuse_totals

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
