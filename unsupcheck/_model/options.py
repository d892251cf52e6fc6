"""What a run is asked to do. Standard library only, so that `--help` stays quick."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from unsupcheck._model.errors import UsageError
from unsupcheck._model.text import suggestion

SAVED = Path(".unsupcheck")
LAST_RUN = SAVED / "last-run.json"
DEFAULT_KNOWN = Path("unsupcheck-known.json")
MOST_CASES = 1_000_000
TIMEOUT, START_TIMEOUT = 10.0, 45.0


@dataclass(frozen=True)
class Profile:
    cases: int  # decided cases a law
    slow_cases: int  # for factor analysis and ICA
    patience: float  # seconds: a large case is left out if its call is expected to take longer


PROFILES = {"quick": Profile(25, 8, 1), "standard": Profile(200, 30, 4), "deep": Profile(2000, 300, 60)}


@dataclass(frozen=True)
class Options:
    only: tuple[str, ...] = ()
    profile: str = "standard"
    cases: int | None = None
    seed: int = 0
    jobs: int = 1
    strict: bool = False
    allow_edges: bool = False
    timeout: float = TIMEOUT
    start_timeout: float = START_TIMEOUT
    max_time: float | None = None
    known: Path | None = None
    generated_only: bool = False  # no fixed, saved or known cases
    declared: dict[str, Any] = field(default_factory=dict)  # conventions for every function that has them
    table: Any = None  # the user's rows, as an array
    among_many: bool = False  # of the subjects of one run, so its saved cases go in a folder of their own
    laws: tuple[Any, ...] = ()  # the user's own, or the files that hold them

    def __post_init__(self) -> None:
        if self.profile not in PROFILES:
            raise UsageError(f"unknown profile {self.profile!r}. {suggestion(self.profile, PROFILES)}")
        limits = {"cases": (1, MOST_CASES), "seed": (0, 2**64), "jobs": (1, 1024)}
        for name, (low, high) in limits.items():
            value = getattr(self, name)
            if value is not None and not (type(value) is int and low <= value <= high):
                raise UsageError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")
        for name in ("timeout", "start_timeout", *["max_time"] * (self.max_time is not None)):
            if not (isinstance(value := getattr(self, name), int | float) and 0 < value <= 86_400):
                raise UsageError(f"{name} must be above 0 and at most 86,400 seconds, not {value!r}")

    @property
    def patience(self) -> float:
        """A user who raises the timeout is willing to wait for large cases too."""
        return PROFILES[self.profile].patience * max(1, self.timeout / TIMEOUT)

    def goal(self, *, slow: bool) -> int:
        profile = PROFILES[self.profile]
        return self.cases or (profile.slow_cases if slow else profile.cases)
