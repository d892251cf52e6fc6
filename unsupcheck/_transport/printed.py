"""What a subject prints, kept only as far as a report can use it."""

import io
import os
import tempfile
import threading

_KEPT_CHARACTERS = 2000
_KEPT_LINES = 20
_FILE_LIMIT = 2**20


def tail(text: str) -> str:
    return "\n".join(text.rstrip()[-_KEPT_CHARACTERS:].splitlines()[-_KEPT_LINES:])


class PrintedFile:
    """A worker's stderr. Unlike a pipe, a file never blocks its writer and needs no reading thread."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._lock = threading.Lock()
        self._trimmed = b""

    def clear(self) -> None:
        self._trimmed = b""
        if self._size():
            with self._lock:
                self._empty()

    def trim(self) -> None:
        if self._size() > _FILE_LIMIT:
            with self._lock:
                self._trimmed = self._end()
                self._empty()

    def read(self) -> str:
        with self._lock:
            return (self._trimmed + self._end()).decode(errors="replace")

    def _size(self) -> int:
        return self.file.seek(0, os.SEEK_END)

    def _end(self) -> bytes:
        length = 16 * _KEPT_CHARACTERS  # a crash adds a long dump after the subject's last words
        self.file.seek(max(0, self._size() - length))
        return self.file.read(length)

    def _empty(self) -> None:
        self.file.seek(0)
        self.file.truncate()


class PrintedText(io.StringIO):
    """Stands in for stdout and stderr in this process."""

    def write(self, text: str) -> int:
        if self.tell() > _FILE_LIMIT:
            end = self.getvalue()[-_KEPT_CHARACTERS:]
            self.seek(0)
            self.truncate()
            super().write(end)
        return super().write(text)
