"""Outputs as arrays, and arrays as lines of the protocol."""

from __future__ import annotations

import binascii
import json
import math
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


def as_bytes(document: Any) -> np.ndarray:
    """JSON in the form of an output."""
    return np.frombuffer(json.dumps(document, default=_listed).encode(), np.uint8)


def _listed(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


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


# Messages as JSON lines. docs/protocol.md is the specification.

VERSION = 1
MAX_LINE = 256 * 2**20
MAX_NESTING = 16
NEXT_CALL = b"\0next call\0"  # on stderr, it parts what the calls of a batch print
_NON_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}


def to_line(message: dict[str, Any], *, binary: bool) -> bytes:
    return (_BINARY if binary else _PLAIN).encode(message).encode() + b"\n"


def as_batch(lines: list[bytes]) -> bytes:
    """Several requests as one, for a worker whose handshake offers "batches"."""
    return lines[0] if len(lines) == 1 else b'{"calls":[%b]}\n' % b",".join(line[:-1] for line in lines)


def _encode_plain(value: np.ndarray | np.generic) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    data = value.ravel().tolist()
    if not np.isfinite(value).all():
        data = [number if math.isfinite(number) else json.dumps(number) for number in data]
    return {"shape": value.shape, "dtype": DTYPE_NAMES[value.dtype], "data": data}


def _encode_binary(value: np.ndarray | np.generic) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value.dtype == object:
        return {"description": value.item()}
    order: Any = "F" if value.flags.fnc else "C"
    text = binascii.b2a_base64(value.tobytes(order), newline=False).decode()
    return {"shape": value.shape, "dtype": DTYPE_NAMES[value.dtype], "order": order, "base64": text}


_PLAIN = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=_encode_plain)
_BINARY = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=_encode_binary)


def decode_arguments(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if "shape" in value:
        return _decode_array(value)
    return {name: decode_arguments(item) for name, item in value.items()}


def decode_output(value: Any) -> np.ndarray:
    """An array object, a number or nested lists, as an array. A malformed value raises ValueError."""
    if isinstance(value, dict) and value.keys() == {"description"}:
        return described(str(value["description"]))
    if isinstance(value, dict) and value.keys() & {"shape", "data", "base64"}:
        return _decode_array(value)
    return as_array(_with_non_finite(value))


def _decode_array(fields: dict[str, Any]) -> np.ndarray:
    shape, name = fields.get("shape"), fields.get("dtype", "float64")
    if not isinstance(shape, list) or not all(type(length) is int and length >= 0 for length in shape):
        raise ValueError('"shape" must be a list of lengths')
    if not isinstance(name, str) or name not in DTYPES:
        raise ValueError(f'"dtype" must be one of {", ".join(DTYPES)}')
    if isinstance(fields.get("base64"), str):
        flat = np.frombuffer(bytearray(binascii.a2b_base64(fields["base64"])), DTYPES[name])
    else:
        flat = _decode_data(fields.get("data"), DTYPES[name])
    if flat.size != math.prod(shape):
        raise ValueError(f"shape {shape} does not fit {flat.size} numbers")
    return flat.reshape(shape, order="F" if fields.get("order") == "F" else "C")


def _decode_data(data: Any, dtype: np.dtype[Any]) -> np.ndarray:
    numbers = as_array(_with_non_finite(data))
    if numbers.ndim != 1:
        raise ValueError('"data" must be a flat list of numbers')
    with np.errstate(all="ignore"):
        cast = numbers.astype(dtype)
    # A label of NaN or 0.5 is the subject's mistake, and casting would hide it.
    return cast if dtype.kind in "fc" or np.array_equal(cast, numbers) else numbers


def _with_non_finite(value: Any, depth: int = 0) -> Any:
    if depth > MAX_NESTING:
        raise ValueError(f"lists are nested more than {MAX_NESTING} deep")
    if isinstance(value, list):
        return [item if type(item) is float else _with_non_finite(item, depth + 1) for item in value]
    if isinstance(value, str):
        return _NON_FINITE.get(value, value)
    return math.nan if value is None else value
