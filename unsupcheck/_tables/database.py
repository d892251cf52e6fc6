"""DuckDB, kept to one local file: no extensions, no patterns in names, nothing spilled to disk."""

import glob
import json
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from unsupcheck._messages import UsageError
from unsupcheck._tables.cells import Cells, Sheet
from unsupcheck._tables.limits import check_shape

_NUMBER_TYPES = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "BOOLEAN", "FLOAT", "DOUBLE")
_PARQUET = "read_parquet(?, hive_partitioning = false)"  # or a folder named year=2026 adds a column
_PANDAS = "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'pandas'"


def connect() -> duckdb.DuckDBPyConnection:
    offline: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    return duckdb.connect(config={**offline, "temp_directory": ""}).execute("SET enable_progress_bar = false")


def literal(database: duckdb.DuckDBPyConnection, path: Path) -> str:
    """The pattern that matches this file alone, since DuckDB takes every name as a pattern."""
    pattern = glob.escape(str(path.resolve())).encode(errors="replace").decode()
    if [Path(name) for (name,) in database.execute("FROM glob(?)", [pattern]).fetchall()] != [path.resolve()]:
        raise UsageError(f"{path} cannot be opened under this name. Rename it.")
    return pattern


def read_parquet(path: Path) -> Sheet:
    try:
        with connect() as database:
            file = [literal(database, path)]
            types = [row[1] for row in database.execute(f"DESCRIBE FROM {_PARQUET}", file).fetchall()]
            [(rows,)] = database.execute("SELECT num_rows FROM parquet_file_metadata(?)", file).fetchall()
            check_shape(path, rows, len(types))
            wanted = ", ".join(f"#{j}::{_read_as(kind)} AS c{j}" for j, kind in enumerate(types, 1))
            columns = database.execute(f"SELECT {wanted} FROM {_PARQUET}", file).fetchnumpy()
            schema = database.execute("SELECT name, num_children FROM parquet_schema(?)", file).fetchall()
            pandas = database.execute(_PANDAS, file).fetchall()
        index = [name for (text,) in pandas for name in json.loads(text)["index_columns"]]
    except (duckdb.Error, ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{path} is not a readable Parquet file: {str(error).splitlines()[0]}") from error
    stored = tuple(name.strip() for name in index if isinstance(name, str))  # a range has no column
    return Sheet(path, _names(schema), [as_cells(column) for column in columns.values()], index=stored)


def as_cells(column: Any) -> Cells:
    values, empty = np.ma.getdata(column), np.ma.getmaskarray(column)
    if values.dtype.kind in "biuf":
        return np.where(empty, np.nan, values) if empty.any() else values
    return np.array([text.strip() for text in np.where(empty, "", values)], object)


def _read_as(kind: str) -> str:
    if kind.removeprefix("U") in _NUMBER_TYPES:
        return kind
    return "DOUBLE" if kind.startswith("DECIMAL") and kind.endswith(")") else "VARCHAR"


def _names(schema: list[tuple[Any, ...]]) -> list[str]:
    """The names as stored: a query renames `X` if there is an `x`. The schema is a tree, root first."""
    names, nested = [], 0
    for name, children in schema[1:]:
        names += [] if nested else [name.strip()]
        nested = max(nested - 1, 0) + (children or 0)
    return names
