"""Where a subject comes from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILTIN_FOLDER = Path(__file__).parent.parent / "subjects"


def builtin_names() -> list[str]:
    return sorted(path.stem for path in BUILTIN_FOLDER.glob("[!_]*.py"))


@dataclass(frozen=True)
class Source:
    """A file, a module or a built-in, perhaps with `:Name` after it, or else a command."""

    subject: str | None = None
    python: str | None = None
    command: str | None = None
    function: str | None = None
    params: tuple[tuple[str, Any], ...] = ()  # a name may come several times
    wrapper: str | None = None  # the text that was inferred for code that has none
    exploring: bool = False  # the worker is to look at the code, and not to serve it

    @property
    def parts(self) -> tuple[str, str]:
        """Where the code is, and the class or function in it if one is named."""
        location, colon, name = (self.subject or "").rpartition(":")
        named = colon and all(map(str.isidentifier, name.split(".")))
        return (location, name) if named else (self.subject or "", "")

    @property
    def values(self) -> dict[str, list[Any]]:
        """The different values of each parameter. Each makes a variant."""
        distinct = {(name, repr(value)): value for name, value in self.params}
        return {name: [v for (n, _), v in distinct.items() if n == name] for name, _ in distinct}

    @property
    def builtin(self) -> str | None:
        name = (self.subject or "").removeprefix("unsupcheck.subjects.")
        return name if name in builtin_names() else None
