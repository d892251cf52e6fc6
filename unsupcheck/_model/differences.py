"""The result of `compare`, and its JSON."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from unsupcheck import __version__
from unsupcheck._model.files import FORMAT
from unsupcheck._model.saved import plain
from unsupcheck.fixtures.case import Case


@dataclass(frozen=True)
class Difference:
    kind: str  # "convention", "value", "exception" or "distribution"
    what: str
    old: Any
    new: Any
    case: Case | None = None
    oracle: Any = None
    count: int = 1  # of the cases that show it
    replay: str | None = None


@dataclass
class Compared:
    """One variant of each subject."""

    function: str
    old: str
    new: str
    decided: int = 0
    wanted: int = 0
    trials: int = 0  # from random starts, where those differ
    differences: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on what was not compared
    seconds: tuple[float, float] = (0.0, 0.0)

    @property
    def verdict(self) -> str:
        if self.differences:
            return "different"
        return "alike" if self.trials or 2 * self.decided >= max(self.wanted, 1) else "undecided"

    @property
    def time_ratio(self) -> float | None:
        """The new one's over the old one's, on the same calls."""
        return self.seconds[1] / self.seconds[0] if all(self.seconds) else None


@dataclass
class Comparison:
    old: str
    new: str
    seed: int
    pairs: list[Compared] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        verdicts = {pair.verdict for pair in self.pairs}
        return 1 if "different" in verdicts else 0 if verdicts == {"alike"} else 2

    def to_json(self) -> dict[str, Any]:
        head = {"format": FORMAT, "version": __version__, "old": self.old, "new": self.new, "seed": self.seed}
        return head | {
            "exit_code": self.exit_code,
            "warnings": self.warnings,
            "pairs": list(map(_pair, self.pairs)),
        }


def _pair(pair: Compared) -> dict[str, Any]:
    differences = [
        {
            "kind": one.kind,
            "what": one.what,
            **{side: np.asarray(getattr(one, side)).tolist() for side in ("old", "new", "oracle")},
            "counterexample": one.case and plain(one.case.values),
            "replay": one.replay,
        }
        for one in pair.differences
    ]
    names = ("function", "old", "new", "verdict", "decided", "trials", "time_ratio", "notes")
    return {name: getattr(pair, name) for name in names} | {"differences": differences}
