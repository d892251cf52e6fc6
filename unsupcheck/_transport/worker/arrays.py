"""Whatever a subject returns, as a NumPy array of its own."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

DTYPES = {
    name: np.dtype(name)
    for name in (
        *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
        *("float16", "float32", "float64", "complex64", "complex128"),
    )
}
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}
MAX_DEPTH = 8


def as_array(value: Any) -> np.ndarray:
    """A numeric copy with the value's shape and dtype, or else a description of the value."""
    try:
        return _numeric(value, MAX_DEPTH)
    except MemoryError:
        raise
    except Exception:  # foreign array types fail in their own ways
        return described(_description(value))


def described(text: str) -> np.ndarray:
    return np.array(text, dtype=object)


def _numeric(value: Any, depth: int) -> np.ndarray:
    if depth < 0 or isinstance(value, (str, bytes, Mapping)):
        raise TypeError
    if isinstance(value, (list, tuple)) and not all(type(item) in (int, float) for item in value):
        array = np.array([_numeric(item, depth - 1) for item in value])
    else:
        array = np.array(_on_host(value))
        if array.dtype == object and array.ndim:  # such as a data frame with nullable columns
            return _numeric(array.tolist(), depth - 1)
    if array.dtype in DTYPE_NAMES:
        return array
    if array.dtype.kind in "iufc":  # byte-swapped, or a long double
        wide = np.complex128 if array.dtype.kind == "c" else np.float64
        return array.astype(DTYPES.get(array.dtype.name, wide))
    if array.dtype.name == "bfloat16":
        return array.astype(np.float32)
    raise TypeError


def _on_host(value: Any) -> Any:
    if isinstance(value, (np.ndarray, np.generic, int, float, list)):
        return value
    kind = type(value)  # data frames make up attributes from their column names
    if hasattr(kind, "detach"):  # PyTorch
        tensor = value.detach().cpu()
        if "sparse" in str(getattr(tensor, "layout", "")):
            tensor = tensor.to_dense()
        return (tensor.float() if "bfloat16" in str(getattr(tensor, "dtype", "")) else tensor).numpy()
    if hasattr(kind, "toarray"):  # sparse
        return _on_host(value.toarray())
    if hasattr(kind, "get") and not hasattr(kind, "keys"):  # CuPy
        return value.get()
    return value


def _description(value: Any) -> str:
    if isinstance(value, str):
        return f"the string {value[:40]!r}"
    name = type(value).__name__
    if isinstance(value, (list, tuple)):
        kinds = ", ".join(sorted({type(item).__name__ for item in value}))
        return f"a {name} of {len(value)} items ({kinds}) that do not form an array of numbers"
    if isinstance(value, np.ndarray):
        return f"an array of dtype {value.dtype} and shape {value.shape}"
    return f"an object of type {name}"
