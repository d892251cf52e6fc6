"""Where a function's laws were decided, and the gaps: the regions that were tried and decided nothing."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

TOO_SLOW = "the subject is too slow for them"
OUT_OF_TIME = "--max-time ran out"
DECLINED = "the subject declined"
REFUSED = "the subject raised an exception"
WENT_WRONG = "the calls went wrong"
NOT_DECIDED = "no law could be decided"
_REASONS = (
    DECLINED,
    REFUSED,
    WENT_WRONG,
    TOO_SLOW,
    OUT_OF_TIME,
    NOT_DECIDED,
)  # the first that applies is given

# The bands of each size: where each ends, and its name.
_BANDS = {
    "rows": {
        50: "up to 50 rows",
        500: "51 to 500 rows",
        1500: "501 to 1,500 rows",
        5000: "1,501 to 5,000 rows",
    },
    "columns": {1: "1 column", 2: "2 columns", 5: "3 to 5 columns", 64: "6 to 64 columns"},
    "k": {1: "k = 1", 2: "k = 2", 4: "k = 3 and 4", 16: "k from 5 to 16"},
}
_BEYOND = {"rows": "over 5,000 rows", "columns": "over 64 columns", "k": "k over 16"}
_OTHER_CALLS = "some other calls"


class Shape(NamedTuple):
    rows: int
    columns: int
    k: int  # 0 where the call has none
    dtype: str


def _band(size: str, length: int) -> str:
    return [*_BANDS[size].values(), _BEYOND[size]][bisect_left(list(_BANDS[size]), length)]


@cache
def _regions(shape: Shape) -> tuple[str, ...]:
    bands = (_band(size, length) for size, length in zip(_BANDS, shape[:3]) if length)
    return (*bands, f"{'integer' if shape.dtype.startswith('int') else shape.dtype} input")


@dataclass
class Coverage:
    decided: set[Shape] = field(default_factory=set)
    missed: set[tuple[Shape, str]] = field(default_factory=set)  # each with its reason

    @classmethod
    def of(cls, parts: Iterable["Coverage"]) -> "Coverage":
        whole = cls()
        for part in parts:
            whole.decided |= part.decided
            whole.missed |= part.missed
        return whole

    @property
    def largest(self) -> dict[str, int | None]:
        return {size: max((getattr(s, size) for s in self.decided), default=0) or None for size in _BANDS}

    @property
    def regions(self) -> set[str]:
        return {region for shape in self.decided for region in _regions(shape)}

    @property
    def gaps(self) -> dict[str, str]:
        """The reason for each. A call that the subject turned down is a gap even in a covered region."""
        covered, gaps = self.regions, dict[str, str]()
        for shape, reason in sorted(self.missed, key=lambda miss: (_REASONS.index(miss[1]), miss[0])):
            regions = [region for region in _regions(shape) if region not in covered]
            for region in regions or [_OTHER_CALLS] * (reason in (DECLINED, REFUSED)):
                gaps.setdefault(region, reason)
        return dict(sorted(gaps.items(), key=lambda gap: gap[0] == _OTHER_CALLS))

    def to_baseline(self) -> dict[str, Any]:
        whole = [_OTHER_CALLS] * (_OTHER_CALLS not in self.gaps)
        return self.largest | {"regions": sorted([*self.regions, *whole])}

    @property
    def gaps_on_any_machine(self) -> dict[str, str]:
        """Only these can fail a gate, whose exit code must not depend on the machine's speed."""
        return {region: reason for region, reason in self.gaps.items() if reason != TOO_SLOW}

    def lost_since(self, baseline: dict[str, Any]) -> dict[str, str]:
        """The gaps that the baseline had covered."""
        return {
            region: why for region, why in self.gaps_on_any_machine.items() if region in baseline["regions"]
        }


def gap_sentences(gaps: dict[str, str]) -> list[str]:
    """One for each reason."""
    return [
        f"{', '.join(region for region in gaps if gaps[region] == reason)}: {reason}"
        for reason in dict.fromkeys(gaps.values())
    ]


def is_baseline(stored: Any) -> bool:
    """Whether a stored value is what `to_baseline` writes."""
    if not isinstance(stored, dict) or not isinstance(stored.get("regions"), list):
        return False
    return all(isinstance(stored.get(size), int | None) for size in _BANDS)
