"""The worker's loop: shake hands, then answer each request with one line."""

from __future__ import annotations

import faulthandler
import json
import os
import sys
import threading
import warnings
from typing import Any, BinaryIO

from . import wire
from .calling import invoke
from .describing import describe
from .errors import cannot_load
from .loading import load


def main() -> None:
    job = json.loads(sys.argv.pop())
    requests, replies = _take_over_streams()
    _exit_with(job["parent"])
    faulthandler.enable(all_threads=False)
    warnings.simplefilter("ignore")
    warnings.showwarning = lambda *args, **kwargs: None  # some libraries turn their warnings back on

    def send(message: dict[str, Any]) -> None:
        replies.write(wire.to_line(message, binary=True))
        replies.flush()

    try:
        subject = load(**job["subject"])
        hello = describe(subject)
    except BaseException as error:
        send({"protocol": wire.VERSION, **cannot_load(error)})
    else:
        send({**hello, "base64": True})
        for line in requests:
            request = json.loads(line)
            arguments = wire.decode_arguments(request["arguments"])
            reply = invoke(getattr(subject, request["function"]), arguments, request["seed"])
            send({"id": request["id"], **reply})
    os._exit(0)  # a thread that the subject left running must not keep the worker alive


def _take_over_streams() -> tuple[BinaryIO, BinaryIO]:
    """Move the protocol to private descriptors, where not even C code will print or read."""
    requests, replies = os.dup(0), os.dup(1)
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    if sys.platform != "win32":
        # A process that the subject forks must neither answer nor hold the pipe open.
        os.register_at_fork(after_in_child=lambda: (os.dup2(nothing, requests), os.dup2(nothing, replies)))
    return open(requests, "rb"), open(replies, "wb")


def _exit_with(parent: int) -> None:
    """End the worker when its parent ends. Outside Windows, the parent's guard process does that."""
    if sys.platform == "win32":
        import _winapi

        def wait() -> None:
            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent)
            _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
            os._exit(1)

        threading.Thread(target=wait, daemon=True).start()
