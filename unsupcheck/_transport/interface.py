"""What the engine knows of a subject: what it offers and what it answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np

Status = Literal["ok", "declined", "raised", "crashed", "hung", "exhausted"]
Work = Callable[[], None]


def idle() -> None:
    pass


@dataclass(frozen=True)
class Signature:
    arguments: frozenset[str]
    required: frozenset[str]


@dataclass(frozen=True)
class Hello:
    functions: dict[str, Signature]
    conventions: dict[str, dict[str, Any]] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    unread: dict[str, str] = field(
        default_factory=dict
    )  # a Python module's other names: "imported" or "dict"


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


class Transport(ABC):
    @property
    @abstractmethod
    def hello(self) -> Hello: ...

    @abstractmethod
    def call(
        self, function: str, arguments: dict[str, Any], *, seed: int, timeout: float, meanwhile: Work = idle
    ) -> Reply:
        """Call one function, with the subject's global generators seeded by `seed`.

        `meanwhile` is done once, while the subject is at work if it has a process of its own.
        """

    @abstractmethod
    def restart(self) -> None:
        """Give the next call a fresh process, where there is one."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
