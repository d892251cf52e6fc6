"""A planted fault: a few text edits to a correct subject."""

from dataclasses import dataclass
from pathlib import Path

BASES = Path(__file__).parent / "bases"


@dataclass(frozen=True)
class Fault:
    """One mistake, and the verdict that it deserves.

    `name` is "function/words-with-dashes". `edits` are (old, new) replacements, applied in order to
    `bases/<function>.py`. `expected` is "fragile" where the mistake shows only on extreme data or stays
    under 1e-7 of the scale.
    """

    name: str
    mistake: str
    edits: tuple[tuple[str, str], ...]
    expected: str = "failed"

    @property
    def function(self) -> str:
        return self.name.partition("/")[0]

    def source(self) -> str:
        """The text of the faulty module."""
        text = (BASES / f"{self.function}.py").read_text(encoding="utf-8")
        for old, new in self.edits:
            if (count := text.count(old)) != 1:
                raise ValueError(f"{self.name}: {old!r} occurs {count} times instead of once")
            text = text.replace(old, new)
        return text
