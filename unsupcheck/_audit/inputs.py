"""The data and the result as arrays, from a file or from whatever holds them. Nothing is ever unpickled."""

import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from unsupcheck._audit.record import LABELS
from unsupcheck._files import read_json
from unsupcheck._messages import UsageError
from unsupcheck._subject.worker.wire import as_array, decode_output
from unsupcheck._tables import TableOptions, read_labels
from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.fit import dense

SUFFIXES = (".npz", ".json")
MOST_BYTES = 2_000_000_000  # of an .npz file, unpacked


def read_result(path: Path) -> Values:
    return _read_json(path) if path.suffix.lower() == ".json" else _read_npz(path)


def labels_for(rows: int, path: Path, options: TableOptions) -> Any:
    """The table's options are for the data first, so they apply here only if the file needs them."""
    with suppress(UsageError):
        if len(labels := read_labels(path)) == rows:
            return labels
    if len(labels := read_labels(path, options)) != rows:
        advice = " If its first line is a header, add --header." * (len(labels) == rows + 1)
        raise UsageError(f"the data has {rows:,} rows, but {path} has {len(labels):,} labels.{advice}")
    return labels


def _read_npz(path: Path) -> Values:
    arrays = {}
    try:
        with zipfile.ZipFile(path) as archive:
            if (size := sum(member.file_size for member in archive.infolist())) > MOST_BYTES:
                raise UsageError(f"{path} unpacks to {size:,} bytes, and the limit is {MOST_BYTES:,}.")
            for name in archive.namelist():
                with archive.open(name) as file:
                    array = np.lib.format.read_array(file, allow_pickle=False)
                arrays[name.removesuffix(".npy")] = array
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror or error}") from None
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError, RuntimeError) as error:
        reason = "it holds Python objects, which are never unpickled" if "pickle" in str(error) else error
        raise UsageError(f"{path} is not an .npz file of plain arrays: {reason}.") from None
    return arrays


def _read_json(path: Path) -> Values:
    document = read_json(path)
    if not isinstance(document, dict):
        raise UsageError(f'{path} must hold one object, such as {{"labels": [0, 1, 1]}}.')
    arrays = {}
    for name, value in document.items():
        try:
            if name == LABELS and isinstance(value, list) and all(isinstance(v, str) for v in value):
                arrays[name] = np.array(value, str)
            elif value is not None:
                arrays[name] = decode_output(value)
        except ValueError as error:
            raise UsageError(f"{path}: {name!r} is not an array of numbers: {error}") from None
    return arrays


# Objects in memory


class SparseRows(sparse.csr_array):
    def __len__(self) -> int:
        return self.shape[0]


def _sparse_rows(X: Any) -> SparseRows:
    if hasattr(X, "to_sparse_coo"):  # PyTorch
        entries = X.detach().cpu().to_sparse_coo().coalesce()
        if entries.dense_dim():  # whole rows are stored
            return SparseRows(as_array(entries.to_dense()))
        X = sparse.coo_array((as_array(entries.values()), tuple(entries.indices().numpy())), shape=X.shape)
    rows = SparseRows(X)
    if not rows.has_canonical_format:
        rows = rows.copy()  # the user's own stays as it is
        rows.sum_duplicates()
    return rows


def _holds_numbers(column: Any) -> bool:
    """As objects or categories too."""
    return column.dtype.kind in "biuf" or (
        column.dtype.kind == "O" and as_array(column.tolist()).dtype != object
    )


def _of_a_frame(frame: Any) -> Array:
    if words := [str(name) for name, column in frame.items() if not _holds_numbers(column)]:
        raise UsageError(
            f"X has columns that are not numbers: {', '.join(words[:10])}. Pass only those that the job saw."
        )
    single = all(dtype.kind == "f" and str(dtype).lower() == "float32" for dtype in frame.dtypes)
    return frame.to_numpy(np.float32 if single else float, na_value=np.nan)


def rows_of(X: Any) -> Array:
    """In float32 or float64, and not copied if it is one of these already."""
    rows: Any
    if sparse.issparse(X) or "sparse" in str(getattr(type(X), "layout", None) and X.layout):
        rows = _sparse_rows(X)
    elif hasattr(type(X), "iloc") and X.ndim == 2:
        rows = _of_a_frame(X)
    else:
        rows = np.asarray(X) if isinstance(X, np.ndarray) and X.dtype != object else as_array(X)
    if rows.dtype.kind not in "biuf" or rows.ndim != 2 or 0 in rows.shape:
        what = f"has the shape {rows.shape} and the dtype {rows.dtype}" if rows.ndim else f"is {rows}"
        raise UsageError(f"X must be rows of real numbers, but it {what}.")
    rows = rows.astype(np.float32 if rows.dtype in (np.float16, np.float32) else float, copy=False)
    if not np.isfinite([rows.min(), rows.max()]).all():
        row = np.flatnonzero(~np.isfinite(dense(abs(rows).sum(axis=1))))[0]
        raise UsageError(f"X holds NaN or infinity, first in row {row} (from 0).")
    return rows


def arrays_of(values: Mapping[str, Any]) -> Values:
    """Names of clusters stay text."""
    arrays = {}
    for name, value in values.items():
        if isinstance(value, np.ndarray) and value.dtype != object:
            arrays[name] = np.asarray(value)
        elif value is not None:
            arrays[name] = as_array(value)
            if arrays[name].dtype == object and np.iterable(value) and all(isinstance(v, str) for v in value):
                arrays[name] = np.array(list(value), str)
    return arrays
