"""Exceptions put into words that are the same from run to run."""

from __future__ import annotations

import dis
import os
import re
import traceback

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


def _is_installed(filename: str) -> bool:
    return filename.startswith((_STANDARD_LIBRARY, "<")) or bool(_INSTALLED.search(filename))


def last_frames(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not is_ours(frame.filename) and frame.name != "import_module"]
    own = [frame for frame in theirs if not _is_installed(frame.filename)]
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
