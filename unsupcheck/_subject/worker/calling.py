"""One call of a subject's function, the same in a worker and in the checker's own process."""

from __future__ import annotations

import dis
import os
import random
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from time import perf_counter
from typing import Any

import numpy as np
import numpy.random  # now, or a seeded first call would pay for the import

from .wire import MAX_LINE, as_array

# Exceptions put into words that are the same from run to run.

_FOLDER = os.path.dirname(__file__)
_ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{8,}\b")
_INSTALLED = re.compile(r"(site|dist)-packages")
_STANDARD_LIBRARY = os.path.dirname(os.__file__)
INFERRED = "<inferred wrapper>"  # in place of a file's name
MAX_MESSAGE = 1000
FRAMES_SHOWN = 3


class Unusable(Exception):
    """The subject was named or declared wrongly. The message is complete without a traceback."""


def summary(error: BaseException) -> str:
    name = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
    try:
        text = _ADDRESS.sub("0x...", str(error).strip()[:MAX_MESSAGE])
    except Exception:
        text = ""
    return f"{name}: {text}" if text else name


def is_ours(filename: str) -> bool:
    return filename.startswith((_FOLDER, "<frozen ", INFERRED))


def is_installed(filename: str) -> bool:
    return filename.startswith((_STANDARD_LIBRARY, "<")) or bool(_INSTALLED.search(filename))


def last_frames(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not is_ours(frame.filename) and frame.name != "import_module"]
    own = [frame for frame in theirs if not is_installed(frame.filename)]
    chosen = [
        *theirs[:1],
        *own[-1:],
        *theirs[-1:],
    ]  # where it was called, the author's line, and where it raised
    shown = [frame for frame in theirs if any(frame is one for one in chosen)]
    return "\n".join(
        f'File "{frame.filename}", line {frame.lineno}, in {frame.name}\n  {frame.line or ""}'.rstrip()
        for frame in shown
    )


def raised_by_the_subject(error: BaseException) -> bool:
    """Whether a `raise` in the subject's own code raised it, and not a library that the subject calls."""
    steps, step = [], error.__traceback__
    while step:
        steps.append(step)
        step = step.tb_next
    code = steps[-1].tb_frame.f_code
    if code.co_code[steps[-1].tb_lasti] != dis.opmap["RAISE_VARARGS"]:
        return False  # compiled code raised it, and has no frame of its own
    theirs = [step.tb_frame for step in steps if not is_ours(step.tb_frame.f_code.co_filename)]
    if is_ours(code.co_filename) or not _INSTALLED.search(code.co_filename):
        return True
    first, last = (
        str(frame.f_globals.get("__name__")).partition(".")[0] for frame in (theirs[0], theirs[-1])
    )
    return first == last


def cannot_load(error: BaseException) -> dict[str, str]:
    """The handshake's fields for a subject that failed to load."""
    if isinstance(error, Unusable):
        return {"error": str(error)}
    fields = {"error": summary(error), "where": last_frames(error)}
    if isinstance(error, ModuleNotFoundError):
        fields["missing"] = error.name or ""
    return fields


# The call itself.

_MAX_OUTPUT_BYTES = MAX_LINE * 7 // 10  # base64 needs a third more
# How to seed each array library that has a global generator.
_SEEDERS: dict[str, Callable[[Any, int], object]] = {
    "torch": lambda torch, seed: torch.manual_seed(seed),
    "cupy": lambda cupy, seed: cupy.random.seed(seed),
    "tensorflow": lambda tensorflow, seed: tensorflow.random.set_seed(seed),
    "mlx.core": lambda mlx, seed: mlx.random.seed(seed),
    "cv2": lambda cv2, seed: cv2.setRNGSeed(seed),
}


def invoke(
    function: Callable[..., Any],
    arguments: dict[str, Any],
    seed: int,
    propagate: tuple[type[BaseException], ...] = (),
) -> dict[str, Any]:
    """Call the function on copies of the arguments, and return the fields of the reply."""
    copies = _copy(arguments)
    watched = [
        (name, original, copy)
        for name, value in arguments.items()
        for original, copy in zip(_arrays(value), _arrays(copies[name]))
    ]
    seed_generators(seed)
    start, end = perf_counter(), None
    reply: dict[str, Any]
    try:
        result = function(**copies)
        end = perf_counter()
        reply = {"status": "ok", "outputs": _outputs(result)}
    except propagate:
        raise
    except BaseException as error:
        end = end or perf_counter()
        reply = {"status": _status(error), "message": summary(error), "where": last_frames(error)}
    reply["seconds"] = end - start
    changed = {name for name, original, copy in watched if not _identical(original, copy)}
    if changed:
        reply["overwritten"] = sorted(changed)
    return reply


def seed_generators(seed: int) -> None:
    seed %= 2**31
    np.random.seed(seed)
    random.seed(seed)
    for name, set_seed in _SEEDERS.items():
        if name in sys.modules:
            with suppress(Exception):  # a library may be loaded without a device to seed
                set_seed(sys.modules[name], seed)


def _copy(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.copy("F" if value.flags.fnc else "C")
    if isinstance(value, dict):
        return {name: _copy(item) for name, item in value.items()}
    if isinstance(value, tuple):
        return list(value)  # as it would come through a pipe
    return value.item() if isinstance(value, np.generic) else value


def _arrays(value: Any) -> Iterator[np.ndarray]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, dict):
        for item in value.values():
            yield from _arrays(item)


def _identical(original: np.ndarray, copy: np.ndarray) -> bool:
    return original.shape == copy.shape and original.tobytes() == copy.tobytes()


def _outputs(result: Any) -> dict[str, np.ndarray]:
    named = result if isinstance(result, Mapping) else {"values": result}
    outputs = {str(name): as_array(value) for name, value in named.items() if not _is_none(value)}
    if sum(array.nbytes for array in outputs.values()) > _MAX_OUTPUT_BYTES:
        raise MemoryError(f"the outputs exceed {_MAX_OUTPUT_BYTES // 2**20} MiB")
    return outputs


def _status(error: BaseException) -> str:
    if isinstance(error, NotImplementedError) and raised_by_the_subject(error):
        return "declined"
    return "exhausted" if isinstance(error, MemoryError) else "raised"


def _is_none(value: Any) -> bool:
    """A wrapper that transposes None leaves it inside an array."""
    return value is None or (isinstance(value, np.ndarray) and not value.ndim and value.item() is None)
