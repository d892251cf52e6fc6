"""Parquet through DuckDB, which is kept to the one local file."""

import glob
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from unsupcheck._model.errors import UsageError
from unsupcheck._tables.cells import Cells, Sheet
from unsupcheck._tables.limits import check_shape

SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",  # or it spills into the working folder
}
# A folder named like year=2026 would otherwise add a column.
_TABLE = "read_parquet(?, hive_partitioning = false)"
_INTEGERS = {f"{sign}{size}" for sign in ("", "U") for size in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")}


def read_parquet(path: Path) -> Sheet:
    path.open("rb").close()  # so that a locked file is reported as any other is
    file = [glob.escape(str(path.resolve()))]  # DuckDB takes every name as a pattern
    try:
        file[0].encode()
        with duckdb.connect(config=SETTINGS) as database:
            database.execute("SET enable_progress_bar = false")
            found = database.execute("FROM glob(?)", file).fetchall()
            if [Path(name) for (name,) in found] != [path.resolve()]:
                raise UsageError(f"{path}: a Parquet file cannot be opened under this name. Rename it.")
            types = [row[1] for row in database.execute(f"DESCRIBE FROM {_TABLE}", file).fetchall()]
            [(rows,)] = database.execute("SELECT num_rows FROM parquet_file_metadata(?)", file).fetchall()
            check_shape(path, rows, len(types))
            schema = database.execute("SELECT name, num_children FROM parquet_schema(?)", file).fetchall()
            wanted = ", ".join(f"#{j}::{_read_as(kind)} AS c{j}" for j, kind in enumerate(types, 1))
            columns = database.execute(f"SELECT {wanted} FROM {_TABLE}", file).fetchnumpy()
    except (duckdb.Error, UnicodeError) as error:
        reason = str(error).partition("\n")[0]
        raise UsageError(f"{path} is not a readable Parquet file: {reason}") from error
    return Sheet(path, _names(schema), [_cells(column) for column in columns.values()])


def _read_as(kind: str) -> str:
    if kind in _INTEGERS or kind in ("BOOLEAN", "FLOAT", "DOUBLE"):
        return kind
    return "DOUBLE" if kind.startswith("DECIMAL") and kind.endswith(")") else "VARCHAR"


def _names(schema: list[tuple[Any, ...]]) -> list[str]:
    """The names as stored: a query renames `X` if there is an `x`. The schema is a tree, root first."""
    names, nested = [], 0
    for name, children in schema[1:]:
        if nested:
            nested -= 1
        else:
            names.append(name.strip())
        nested += children or 0
    return names


def _cells(column: Any) -> Cells:
    values, empty = np.ma.getdata(column), np.ma.getmaskarray(column)
    if values.dtype.kind in "biuf":
        return np.where(empty, np.nan, values) if empty.any() else values
    return np.array([text.strip() for text in np.where(empty, "", values)], object)
