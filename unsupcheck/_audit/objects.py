"""The data and the outputs of `unsupcheck.audit`, from whatever holds them to NumPy's and SciPy's arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from unsupcheck._model.errors import UsageError
from unsupcheck._transport.worker.arrays import as_array
from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array
from unsupcheck.properties.large import dense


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
