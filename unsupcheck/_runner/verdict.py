"""What the runner makes of one law on one variant. Plain data: every report is built from these."""

from dataclasses import dataclass, field

from unsupcheck._runner.judging import Breach
from unsupcheck._runner.variants import title
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.catalogue import LAWS

STATUSES = ("error", "failed", "fragile", "known", "undecided", "passed", "skipped")  # by precedence


@dataclass
class Verdict:
    id: str
    variant: str | None
    status: str
    decided: int = 0
    worst_ratio: float | None = None
    reason: str = ""  # why it is skipped, undecided or known
    broken: int = 0  # of the decided cases; for extreme data, of `extreme`
    extreme: int = 0  # decided cases beyond the ordinary range
    margin: float | None = None  # the worst ratio short of extreme data
    refused: int = 0
    declined: int = 0
    rows: int = 0  # the most in a decided case
    stopped_early: bool = False  # the subject was too slow for the rest of the ladder
    breach: Breach | None = None
    counterexample: Values | None = None
    hint: str | None = None
    mistake: str | None = None  # the hint's name
    breaking_point: str | None = None
    replay: str | None = None
    replay_flags: str = ""  # the command that a case file alone may not start
    offending_rows: list[int] | None = None  # of an audited table, from 0
    fixed: list[str] = field(default_factory=list)  # the reasons of known failures that now pass

    @property
    def title(self) -> str:
        return title(self.id, self.variant)

    @property
    def function(self) -> str:
        return self.id.partition(".")[0]

    @property
    def key(self) -> str:
        """Of its variant, as conventions are keyed."""
        return f"{self.function}__{self.variant}" if self.variant else self.function

    @property
    def statement(self) -> str:
        return LAWS[self.id].statement

    def fails(self, *, strict: bool) -> bool:
        return self.status == "failed" or (strict and self.status in ("fragile", "undecided"))
