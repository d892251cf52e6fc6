"""A saved result as named arrays. Nothing is ever unpickled."""

import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from unsupcheck._audit.record import LABELS
from unsupcheck._model.errors import UsageError
from unsupcheck._model.files import read_json
from unsupcheck._tables import TableOptions, read_labels
from unsupcheck._transport.worker.wire import decode_output
from unsupcheck.fixtures.case import Values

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
