"""The transport to a living worker process."""

import re
import weakref
from dataclasses import replace
from pathlib import Path
from typing import Any

from unsupcheck._model.errors import UsageError
from unsupcheck._model.options import START_TIMEOUT
from unsupcheck._model.source import Source
from unsupcheck._transport import parsing, sources
from unsupcheck._transport.interface import Hello, Reply, Transport, Work, idle
from unsupcheck._transport.parsing import ProtocolError
from unsupcheck._transport.printed import tail
from unsupcheck._transport.process import Process
from unsupcheck._transport.worker import errors, wire

_DUMP = re.compile("Fatal Python error: |Windows fatal exception: ")
_IF_SILENT = ". A worker speaks first, and must flush each line. If it is only slow, raise --start-timeout"


def connect(source: Source, start_timeout: float = START_TIMEOUT) -> Transport:
    """Start a worker for the source. It loads the subject while the caller goes on."""
    return Remote(source, start_timeout)


class Remote(Transport):
    _hello: Hello | None  # read when it is first needed

    def __init__(self, source: Source, start_timeout: float) -> None:
        self._source, self._start_timeout = source, start_timeout
        self._command = sources.command_for(source)
        self._cwd = Path.cwd()
        self._start()

    @property
    def hello(self) -> Hello:
        if self._hello is None:
            try:
                self._hello = self._shake_hands()
            except BaseException as error:
                raise self._abandon(error, "The worker") from None
        return self._hello

    def call(
        self, function: str, arguments: dict[str, Any], *, seed: int, timeout: float, meanwhile: Work = idle
    ) -> Reply:
        if not self._process.alive:
            self.close()
            self._start()
        _ = self.hello  # a new worker speaks first
        self._calls += 1
        request = {"id": self._calls, "function": function, "arguments": arguments, "seed": seed % 2**31}
        try:
            return self._exchange(wire.to_line(request, binary=self._binary), timeout, meanwhile)
        except BaseException as error:
            raise self._abandon(error, f"In a call of {function}, the worker") from None

    def restart(self) -> None:
        self.close()

    def close(self) -> None:
        self._stop()

    def _start(self) -> None:
        try:
            self._process = Process(self._command, self._cwd)
        except OSError as error:
            raise UsageError(f"cannot start {self._command[0]}: {error.strerror}") from None
        self._stop = weakref.finalize(self, self._process.stop)  # also runs at exit
        self._calls = 0
        self._hello = None

    def _shake_hands(self) -> Hello:
        line = self._process.exchange(b"", self._start_timeout)
        if not line:
            status, reason = self._process.ending()
            advice = _IF_SILENT if status == "hung" else ""
            raise ProtocolError(f"gave no handshake: {reason}{advice}")
        message = parsing.parse_line(line)
        parsing.check_version(message)
        if "error" in message:
            raise sources.cannot_load(self._source, message)
        self._binary = message.get("base64") is True
        return parsing.parse_hello(message)

    def _exchange(self, request: bytes, timeout: float, meanwhile: Work) -> Reply:
        process = self._process
        process.printed.clear()
        start = process.clock.now()
        line = process.exchange(request, timeout, meanwhile)
        seconds = process.clock.now() - start
        if line and not process.overrun:
            reply = parsing.parse_reply(parsing.parse_line(line), self._calls, seconds)
            return reply if reply.status == "ok" else replace(reply, stderr=tail(process.printed.read()))
        status, message = process.ending()
        stderr, where = _split_crash_dump(process.printed.read())
        self.close()
        return Reply(status, message=message, where=where, stderr=stderr, seconds=seconds)

    def _abandon(self, error: BaseException, who: str) -> BaseException:
        """Stop the worker, whose next line can no longer be trusted, and return the error to raise."""
        if isinstance(error, ProtocolError):
            stderr = "\n".join(filter(None, _split_crash_dump(self._process.printed.read())))
            ending = f"\nThe end of its stderr:\n{stderr}" if stderr else ""
            error = UsageError(f"cannot use {sources.name_of(self._source)}. {who} {error}{ending}")
        self.close()
        return error


def _split_crash_dump(stderr: str) -> tuple[str, str]:
    """What the subject printed, and its last frames if Python's fault handler dumped them."""
    printed, *dumps = _DUMP.split(stderr)
    dump = dumps[-1] if dumps else ""  # Windows also dumps the faults that a library goes on to handle
    frames = [line.strip() for line in dump.splitlines() if line.startswith('  File "')]
    theirs = [frame for frame in frames if not errors.is_ours(frame.removeprefix('File "'))]
    return tail(printed), "\n".join(reversed(theirs[: errors.FRAMES_SHOWN]))
