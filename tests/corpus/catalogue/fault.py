"""A planted fault: a few text edits to a correct subject."""

from dataclasses import dataclass
from pathlib import Path

BASES = Path(__file__).parent / "bases"


@dataclass(frozen=True)
class Fault:
    """One mistake, and the verdict that it deserves.

    `name` is "function/words-with-dashes". `edits` are (old, new) replacements, applied in order to
    `bases/<base or function>.py`. `expected` is "fragile" where the mistake shows only on extreme data or
    stays under 1e-7 of the scale. `hints` names the hints that are true of it; these are model-labelled.
    """

    name: str
    mistake: str
    edits: tuple[tuple[str, str], ...]
    expected: str = "failed"
    hints: str = ""
    base: str = ""

    @property
    def function(self) -> str:
        return self.name.partition("/")[0]

    @property
    def timeout(self) -> float:
        """Short only for a fault that never returns: a slow machine must not pass for a catch."""
        if "endless-past" in self.name:
            return 3.0  # the calls just short of the hang must take under a 500th of this
        return 0.5 if "endless" in self.name else 10.0

    def correct_source(self) -> str:
        return (BASES / f"{self.base or self.function}.py").read_text(encoding="utf-8")

    def source(self) -> str:
        """The text of the faulty module."""
        text = self.correct_source()
        for old, new in self.edits:
            if (count := text.count(old)) != 1:
                raise ValueError(f"{self.name}: {old!r} occurs {count} times instead of once")
            text = text.replace(old, new)
        return text
