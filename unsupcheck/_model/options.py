"""What a run is asked to do. Standard library only, so that `--help` stays quick."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from unsupcheck._model.errors import UsageError
from unsupcheck._model.text import suggestion

SAVED = Path(".unsupcheck")
DEFAULT_KNOWN = Path("unsupcheck-known.json")
MOST_CASES = 1_000_000


@dataclass(frozen=True)
class Profile:
    cases: int  # decided cases a law
    slow_cases: int  # for factor analysis and ICA
    sizes: tuple[tuple[int, int], ...]  # rows and columns
    patience: float  # seconds: the sizes stop growing before a call that would take longer


_SIZES = ((60, 8), (80, 64), (200, 3), (600, 5), (1300, 12), (2000, 64))
PROFILES = {
    "quick": Profile(25, 8, _SIZES[:1], 1),
    "standard": Profile(200, 30, _SIZES, 4),
    "deep": Profile(2000, 300, (*_SIZES, (700, 600), (5000, 8), (20_000, 8)), 60),
}


@dataclass(frozen=True)
class Options:
    only: tuple[str, ...] = ()
    profile: str = "standard"
    cases: int | None = None
    seed: int = 0
    jobs: int = 1
    strict: bool = False
    timeout: float = 10.0
    known: Path | None = None
    generated_only: bool = False  # no fixed, saved or known cases
    declared: dict[str, Any] = field(default_factory=dict)  # conventions for every function that has them
    table: Any = None  # the user's rows, as an array
    laws: tuple[Any, ...] = ()  # the user's own, or the files that hold them

    def __post_init__(self) -> None:
        if self.profile not in PROFILES:
            raise UsageError(f"unknown profile {self.profile!r}. {suggestion(self.profile, PROFILES)}")
        limits = {"cases": (1, MOST_CASES), "seed": (0, 2**64), "jobs": (1, 1024)}
        for name, (low, high) in limits.items():
            value = getattr(self, name)
            if value is not None and not (type(value) is int and low <= value <= high):
                raise UsageError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")
        if not (isinstance(self.timeout, int | float) and 0 < self.timeout <= 86_400):
            raise UsageError(f"timeout must be above 0 and at most 86,400 seconds, not {self.timeout!r}")

    def goal(self, *, slow: bool) -> int:
        profile = PROFILES[self.profile]
        return self.cases or (profile.slow_cases if slow else profile.cases)
