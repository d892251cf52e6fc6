"""What the runner knows of a subject: where it comes from, what it offers and what it answers."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol, Self

import numpy as np

BUILTIN_FOLDER = Path(__file__).parent.parent / "subjects"

Status = Literal["ok", "declined", "raised", "crashed", "hung", "exhausted"]


def builtin_names() -> list[str]:
    return sorted(path.stem for path in BUILTIN_FOLDER.glob("[!_]*.py"))


@dataclass(frozen=True)
class Source:
    """A file, module, built-in or `module:Estimator` (with `function` and `params`), or else a command."""

    subject: str | None = None
    python: str | None = None
    command: str | None = None
    function: str | None = None
    params: tuple[tuple[str, Any], ...] = ()

    @property
    def builtin(self) -> str | None:
        name = (self.subject or "").removeprefix("unsupcheck.subjects.")
        return name if name in builtin_names() else None


@dataclass(frozen=True)
class Signature:
    arguments: frozenset[str]
    required: frozenset[str]


@dataclass(frozen=True)
class Hello:
    functions: dict[str, Signature]
    conventions: dict[str, dict[str, Any]] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)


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


class Transport(Protocol):
    hello: Hello

    def call(self, function: str, arguments: dict[str, Any], *, seed: int, timeout: float) -> Reply:
        """Call one function, with the subject's global generators seeded by `seed`."""

    def restart(self) -> None:
        """Give the next call a fresh process, where there is one."""

    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
