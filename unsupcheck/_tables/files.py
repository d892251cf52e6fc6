"""CSV, TSV and Parquet through pandas, which gets an open file and so never sees a URL or a pattern."""

import csv
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from unsupcheck._model.errors import UsageError
from unsupcheck._model.table_options import TableOptions
from unsupcheck._tables.cells import Cells, Sheet, is_empty
from unsupcheck._tables.header import Row, has_header, refuse_short_first_row, refuse_title
from unsupcheck._tables.limits import check_shape, check_text_size

HEAD_ROWS = 200
# Before 3.1, pandas' default parser could miss a number's last bit.
_OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_EXACT: dict[str, Any] = {"float_precision": "round_trip"} if _OLD_PANDAS else {}
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


def read_parquet(path: Path) -> Sheet:
    import pyarrow
    import pyarrow.parquet

    try:
        with path.open("rb") as file:
            parquet = pyarrow.parquet.ParquetFile(file)
            check_shape(path, parquet.metadata.num_rows, parquet.metadata.num_columns)
            frame = parquet.read().to_pandas(ignore_metadata=True)  # an index stays a column, to be named
    except pyarrow.ArrowException as error:
        raise UsageError(f"{path} is not a readable Parquet file: {error}") from error
    return Sheet(path, [str(name).strip() for name in frame], [_cells(cells) for _, cells in frame.items()])


def read_text(path: Path, options: TableOptions) -> Sheet:
    check_text_size(path)
    if options.decimal in (options.separator, options.thousands):
        raise UsageError(f"the decimal mark {options.decimal!r} cannot also be --separator or --thousands.")
    try:
        "".encode(options.encoding)
    except (LookupError, ValueError) as error:
        raise UsageError(f"--encoding {options.encoding!r} is not a known text encoding.") from error
    try:
        with path.open(encoding=options.encoding) as file:
            return _read_text(path, file, options)
    except UnicodeError as error:
        raise UsageError(
            f"{path} is not {options.encoding.removesuffix('-sig')} text. Give its --encoding: Excel writes "
            'cp1252 in Western Europe and the Americas, and utf-16 for "Unicode Text".'
        ) from error
    except (csv.Error, pd.errors.ParserError) as error:
        reason = str(error).strip().rpartition("C error: ")[2]
        raise UsageError(
            f"{path} is not a regular table: {reason}. Look for a stray quote or separator, or give "
            "--separator or --skip-rows."
        ) from error


def _read_text(path: Path, file: TextIO, options: TableOptions) -> Sheet:
    separator = options.separator or _separator(file, options)
    head = _head(file, separator, options.skip_rows)
    if not head:
        raise UsageError(f"{path} is empty{' below the skipped rows' if options.skip_rows else ''}.")
    check_shape(path, 1, len(head[0].cells))
    header = options.header
    if header is None:
        refuse_title(path, head)
    refuse_short_first_row(path, head)
    if header is None:
        header = has_header(path, head)
    if header and len(head) == 1:
        raise UsageError(f"{path} has a header but no rows of data.")

    above = head[0].last_line if header else head[0].line - 1
    width = max(len(row.cells) for row in head)
    _rewind(file, 0)
    frame = pd.read_csv(
        file,
        sep=separator,
        decimal=options.decimal,
        header=None,
        names=range(width),
        skiprows=above,
        skip_blank_lines=False,  # so that a row's position gives its line
        skipinitialspace=True,
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
        **_EXACT,
    )
    columns = [_cells(cells) for _, cells in frame.items()]
    filled = np.flatnonzero(~np.all([is_empty(cells) for cells in columns], axis=0))
    kept = np.arange(filled[-1] + 1) if width == 1 else filled  # in one column, a gap is a missing value
    remarks = [] if header else ["no header"]
    if gaps := filled[-1] + 1 - len(kept):
        remarks.append(f"{gaps:,} empty {'row' if gaps == 1 else 'rows'} skipped")
    if len(kept) < len(frame):
        columns = [cells[kept] for cells in columns]
    names = [head[0].cell(j) if header else "" for j in range(width)]
    sheet = Sheet(path, names, columns, options, kept + above + 1, tuple(remarks))
    _refuse_total(sheet, kept[-1] + above + 1)
    return sheet


def _rewind(file: TextIO, skip_rows: int) -> None:
    file.seek(0)
    for _ in zip(range(skip_rows), file):
        pass


def _separator(file: TextIO, options: TableOptions) -> str:
    """csv.Sniffer's choice, as with pandas' sep=None, but among marks that cannot be part of a number."""
    _rewind(file, options.skip_rows)
    lines = [line[:2000] for line in islice(filter(str.strip, file), 10)]
    sniffer = csv.Sniffer()
    sniffer.preferred = [mark for mark in "\t;,|" if mark != options.decimal]
    for line in lines[:1] + lines[-1:]:  # the first may be a title
        with suppress(csv.Error):
            return sniffer.sniff(line, "".join(sniffer.preferred)).delimiter
    return ";" if options.decimal == "," else ","


def _head(file: TextIO, separator: str, skip_rows: int) -> list[Row]:
    """The first rows that hold anything, as text."""
    _rewind(file, skip_rows)
    reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
    rows, line = [], skip_rows + 1
    for cells in reader:
        if any(map(str.strip, cells)):
            rows.append(Row(line, skip_rows + reader.line_num, [cell.strip() for cell in cells]))
        if len(rows) == HEAD_ROWS:
            break
        line = skip_rows + reader.line_num + 1
    return rows


def _cells(column: "pd.Series[Any]") -> Cells:
    if column.dtype.kind in "biuf":
        return column.to_numpy()
    return column.astype("string").fillna("").str.strip().to_numpy(object)


def _refuse_total(sheet: Sheet, line: int) -> None:
    for cells in sheet.columns:
        if cells.dtype == object and _TOTAL.fullmatch(cells[-1]) and cells[-1] not in cells[:-1]:
            raise UsageError(f"{sheet.path}: line {line} ({cells[-1]!r}) is a row of totals. Remove it.")
