"""Messages as JSON lines. docs/protocol.md is the specification."""

from __future__ import annotations

import binascii
import json
import math
from typing import Any

import numpy as np

from .arrays import DTYPE_NAMES, DTYPES, as_array, described

VERSION = 1
MAX_LINE = 256 * 2**20
MAX_NESTING = 16
_NON_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}


def to_line(message: dict[str, Any], *, binary: bool) -> bytes:
    return (_BINARY if binary else _PLAIN).encode(message).encode() + b"\n"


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
