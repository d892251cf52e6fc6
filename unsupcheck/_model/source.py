"""Where a subject comes from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILTIN_FOLDER = Path(__file__).parent.parent / "subjects"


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
