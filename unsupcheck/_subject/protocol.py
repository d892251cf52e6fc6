"""What a subject offers and answers, and how a worker's lines are read."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from unsupcheck._subject.worker import wire

Status = Literal["ok", "declined", "raised", "crashed", "hung", "exhausted"]


@dataclass(frozen=True)
class Signature:
    arguments: frozenset[str]
    required: frozenset[str]
    options: dict[str, list[Any]] = field(default_factory=dict)  # the values of each, the default first


@dataclass(frozen=True)
class Hello:
    functions: dict[str, Signature]
    conventions: dict[str, dict[str, Any]] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    unread: dict[str, str] = field(default_factory=dict)  # a module's other names: "imported" or "dict"
    python: bool = False  # it also answers the requests in worker/answering.py


class Call(NamedTuple):
    function: str
    arguments: dict[str, Any]
    seed: int  # for the subject's global generators


@dataclass(frozen=True)
class Reply:
    """The result of one call. An output that is not numeric is a 0-d object array that describes it."""

    status: Status
    outputs: dict[str, np.ndarray] = field(default_factory=dict)
    message: str = ""
    where: str = ""
    stderr: str = ""
    overwritten: tuple[str, ...] = ()
    seconds: float = 0.0
    script: Sequence[str] = ()  # what a sequence did, as Python
    readers: dict[str, str] = field(default_factory=dict)  # and the call that gave each output


class Transport(ABC):
    @property
    @abstractmethod
    def hello(self) -> Hello: ...

    @abstractmethod
    def call(self, function: str, arguments: dict[str, Any], *, seed: int, timeout: float) -> Reply:
        """Call one function, with the subject's global generators seeded by `seed`."""

    @property
    def batch_size(self) -> int:
        """How many calls are worth announcing at a time."""
        return 1

    def expect(self, calls: Iterable[Call], *, timeout: float) -> None:  # noqa: B027
        """Announce the next calls in their order, so that a subject with a process of its own can begin.

        Each must still be made with `call`. While earlier ones are still expected, `calls` is not read.
        """

    def forget(self) -> None:  # noqa: B027
        """The calls that are still expected will not be made. Any other call implies this."""

    @abstractmethod
    def restart(self) -> None:
        """Give the next call a fresh process, where there is one."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


# A worker's lines, checked and turned into a Hello or a Reply.

_STATUSES = ("ok", "declined", "raised", "exhausted")


class ProtocolError(Exception):
    """The message completes the sentence "The subject ..."."""


def parse_line(line: bytes) -> dict[str, Any]:
    if len(line) > wire.MAX_LINE:
        raise ProtocolError(f"sent a line over the limit of {wire.MAX_LINE // 2**20} MiB")
    text = line.decode(errors="replace").lstrip("\ufeff")
    try:
        message = json.loads(text)
    except RecursionError:
        raise ProtocolError(f"sent JSON nested more than {wire.MAX_NESTING} deep") from None
    except ValueError as error:
        if not line.endswith(b"\n"):
            raise ProtocolError(f"ended after a truncated line: {_excerpt(text)}") from None
        if text.startswith('{"'):
            raise ProtocolError(f"sent malformed or truncated JSON ({error}): {_excerpt(text)}") from None
        message = None
    if not isinstance(message, dict):
        raise ProtocolError(f"wrote a stray line to stdout, which is for the protocol only: {_excerpt(text)}")
    return message


def check_version(message: dict[str, Any]) -> None:
    if "protocol" not in message:
        raise ProtocolError(f'did not begin with a handshake, which has "protocol": {_excerpt(message)}')
    if message["protocol"] != wire.VERSION:
        version = _excerpt(message["protocol"])
        raise ProtocolError(f"speaks protocol version {version}, but unsupcheck speaks {wire.VERSION}")


def parse_hello(message: dict[str, Any]) -> Hello:
    if "functions" not in message:
        raise ProtocolError('sent a handshake without "functions"')
    functions = _object(message["functions"], '"functions"')
    conventions = _object(message.get("conventions"), "conventions")
    versions = _object(message.get("versions"), "versions")
    return Hello(
        {name: _signature(name, fields) for name, fields in functions.items()},
        {name: _object(value, f"conventions for {name!r}") for name, value in conventions.items()},
        {name: str(version) for name, version in versions.items()},
        _object(message.get("unread"), "unread"),
        message.get("python") is True,
    )


def parse_reply(message: dict[str, Any], request_id: int, wall_seconds: float) -> Reply:
    status, seconds = message.get("status"), message.get("seconds")
    if status not in _STATUSES:
        raise ProtocolError(f'sent a line whose "status" is none of {_STATUSES}: {_excerpt(message)}')
    if message.get("id") != request_id:
        raise ProtocolError(f'answered request {request_id} with the "id" {_excerpt(message.get("id"))}')
    if status == "ok" and "outputs" not in message:
        raise ProtocolError(f'sent an "ok" reply without "outputs": {_excerpt(message)}')
    timed = isinstance(seconds, int | float) and 0 <= seconds < 1e9
    return Reply(
        status,
        _outputs(message["outputs"]) if status == "ok" else {},
        message=str(message.get("message") or ""),
        where=str(message.get("where") or ""),
        overwritten=tuple(_names(message.get("overwritten", []), '"overwritten"')),
        seconds=float(message["seconds"]) if timed else wall_seconds,
        script=_names(message.get("script", []), '"script"'),
        readers=_object(message.get("readers"), '"readers"'),
    )


def _outputs(outputs: Any) -> dict[str, np.ndarray]:
    if not isinstance(outputs, dict) or "shape" in outputs:
        outputs = {"values": outputs}
    arrays = {}
    for name, value in outputs.items():
        try:
            if value is not None:
                arrays[name] = wire.decode_output(value)
        except ValueError as error:
            raise ProtocolError(f"sent a malformed array for {name!r}: {error}") from None
    return arrays


def _signature(name: str, fields: Any) -> Signature:
    fields = _object(fields, f"a description of {name!r}")
    arguments = _names(fields.get("arguments"), f'"arguments" for {name!r}')
    required = _names(fields.get("required", arguments), f'"required" for {name!r}')
    options = _object(fields.get("options"), f'"options" for {name!r}')
    for option, values in options.items():
        plain = isinstance(values, list) and values and not any(isinstance(v, list | dict) for v in values)
        if not plain or option not in arguments:
            raise ProtocolError(f"gave {_excerpt(values)} for {option!r}, not as the values of an argument")
    return Signature(frozenset(arguments + required), frozenset(required), options)


def _object(value: Any, what: str) -> dict[str, Any]:
    if value is None or value == []:  # R, PHP and Lua write an empty object as []
        return {}
    if not isinstance(value, dict):
        raise ProtocolError(f"gave {what} as {_excerpt(value)}, not as a dict of names and values")
    return value


def _names(value: Any, what: str) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
        raise ProtocolError(f"gave {what} as {_excerpt(value)}, not as a list of names")
    return value


def _excerpt(value: object) -> str:
    text = repr(value[:200].strip() if isinstance(value, str) else value)
    return text if len(text) <= 120 else text[:117] + "..."
