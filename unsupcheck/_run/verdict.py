"""What a run makes of one law on one variant. Plain data: every report is built from these."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np

from unsupcheck import _messages
from unsupcheck._settings import Options
from unsupcheck.fixtures.case import SMALL, Case, Values
from unsupcheck.properties.catalogue import LAWS
from unsupcheck.properties.evidence import LIMIT, Evidence, Misbehaved

# Where a function's laws were decided, and the gaps: the regions that were tried and decided nothing.

TOO_SLOW = "the subject is too slow for them"
OUT_OF_TIME = "--max-time ran out"
DECLINED = "the subject declined"
REFUSED = "the subject raised an exception"
WENT_WRONG = "the calls went wrong"
NOT_DECIDED = "no law could be decided"
# The first that applies is given.
_REASONS = (DECLINED, REFUSED, WENT_WRONG, TOO_SLOW, OUT_OF_TIME, NOT_DECIDED)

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
        """Only these can fail a gate, whose exit code must not depend on the machine's speed.

        No machine is too slow for just over 50 rows, so code that hangs there cannot hide behind that.
        """
        few_rows = _band("rows", SMALL + 1)
        return {region: why for region, why in self.gaps.items() if why != TOO_SLOW or region == few_rows}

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


STATUSES = ("error", "failed", "fragile", "known", "undecided", "passed", "skipped")  # by precedence


def title(law_id: str, variant: str | None) -> str:
    return f"{law_id}[{variant}]" if variant else law_id


def option_label(name: str, value: Any) -> str:
    """Its part in the label of a swept variant. No other part has an equals sign."""
    return "=".join(re.sub(r"[^\w.+-]+|__+", "_", str(word)) for word in (name, value))


def unswept_key(key: str) -> str:
    return "__".join(word for word in key.split("__") if "=" not in word)


def selected(law_id: str, variant: str | None, only: tuple[str, ...]) -> bool:
    """A pattern matches a law's id, its id with the variant in brackets, or the name of its function."""
    function = law_id.partition(".")[0]
    names = (
        law_id,
        title(law_id, variant or "default"),
        function,
        f"{function}__{variant}" if variant else function,
    )
    return not only or any(fnmatchcase(name, glob.replace("[", "[[]")) for glob in only for name in names)


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(name)}: {_literal(item)}" for name, item in value.items()) + "}"
    return json.dumps(value) if isinstance(value, str) else repr(value)


@dataclass(frozen=True)
class Declaring:
    """How this user can declare a convention: by a line in their wrapper, a flag, or a Python argument."""

    by: Literal["line", "flag", "argument"] = "line"
    so_far: Values = field(default_factory=dict)  # in that place, which the new text must not undo

    def text(self, key: str, conventions: Values) -> str:
        if self.by == "flag":
            return _messages.join(word for n, v in conventions.items() for word in ("--declare", f"{n}={v}"))
        if self.by == "argument":
            return f"conventions={_literal(self.so_far | conventions)}"
        return f"CONVENTIONS = {_literal(self.so_far | {key: self.so_far.get(key, {}) | conventions})}"


@dataclass(frozen=True)
class Failure:
    """A law broken on a case."""

    case: Case
    kind: str  # wrong, slight, invalid, raised, crashed, hung or exhausted
    evidence: tuple[Evidence, ...] = ()  # what was past the limit, the worst first
    message: str = ""
    detail: str = ""
    observed: Any = field(default=None, repr=False)  # dropped before the failure leaves the engine
    returned: Values = field(default_factory=dict)  # the outputs from which `expected` was worked out
    edge: bool = False  # it is an edge case, as by its case before that was shrunk
    call: Case | None = field(default=None, repr=False)  # the one call that misbehaved, as a case
    # The outputs for each cluster or component, as returned, and as they should be where that is known.
    model: Values = field(default_factory=dict, repr=False)
    right_model: Values = field(default_factory=dict, repr=False)
    unlucky: bool = False  # its start emptied a cluster

    @classmethod
    def of(cls, case: Case, problem: Misbehaved) -> "Failure":
        seen = {"observed": problem.fit, "call": problem.call, "unlucky": problem.unlucky}
        edge = case.edge or problem.unlucky
        return cls(case, problem.kind, message=str(problem), detail=problem.detail, edge=edge, **seen)

    def of_the_call(self) -> "Failure":
        """The same misbehavior, on a case that makes only the call which showed it."""
        case = replace(self.call, tier=self.case.tier).classified() if self.call else self.case
        return replace(self, case=case, edge=self.edge or case.edge)

    @property
    def fragile(self) -> bool:
        return self.kind == "slight" or self.case.tier == "extreme"

    @property
    def status(self) -> str:
        return "fragile" if self.fragile else "failed"

    @property
    def ratio(self) -> float:
        return self.evidence[0].ratio if self.evidence else np.inf

    @property
    def script(self) -> Sequence[str]:
        """The calls of a sequence, as Python."""
        return self.evidence[0].script if self.evidence else ()

    @property
    def symptom(self) -> str:
        """What sets one crash apart from another: the exception, and the function that raised it."""
        if self.kind == "raised":
            function = re.findall(r'^File ".*, in (\S+)$', self.detail, re.MULTILINE)[-1:]
            return " in ".join([re.split(r"[:(\d]", self.message)[0], *function])
        return re.split(r"[:(\d]", self.message)[0] if self.kind == "invalid" else ""

    @property
    def error(self) -> float | None:
        """How wrong the values are: the largest difference, or the number of wrong labels."""
        if not self.evidence:
            return None
        worst = self.evidence[0]
        return float((np.asarray(worst.ratios) > LIMIT).sum() if worst.yes_or_no else np.nanmax(worst.excess))

    def plain(self) -> "Failure":
        return replace(self, observed=None, call=None)


@dataclass(frozen=True)
class Place:
    """Where in the subject's source a fault lies."""

    file: str
    line: int  # 0 where only the function is known
    function: str
    text: str = ""  # of that line
    expected: str = ""  # the value there, as it should be
    actual: str = ""
    edit: str = ""  # the line after a single edit that mends every failing case
    around: Sequence[tuple[int, str]] = ()  # the lines near it, with their numbers
    cell: int = 0  # of a notebook, counting its code cells from 1. The lines are then those of the cell

    @property
    def where(self) -> str:
        parts = {"code cell": self.cell, "line": self.line}
        numbers = [f"{name} {number}" for name, number in parts.items() if number]
        return ", ".join([self.file, *numbers, f"in {self.function}"])

    def to_json(self) -> dict[str, Any]:
        return {name: value or None for name, value in vars(self).items() if name != "around"}


@dataclass(frozen=True)
class Explanation:
    """Why a law is broken and where the fault lies, as far as that could be found."""

    mistake: str | None = None  # the hint's name
    hint: str | None = None
    declare: Values | None = None  # under which the failing cases were tried again, and held
    breaking_point: str | None = None
    inputs: str = ""  # what the failing cases have in common
    share: float = 0.0  # of the cases that are no edge cases, those that break the law
    same_calls_break: Sequence[str] = ()  # laws, on the calls of the failing cases
    slight_errors: bool = False  # they look like those of an approximation
    # These take more than one law's cases, so the run adds them.
    step: str = ""  # the part of the algorithm that the fault lies in
    waivable: bool = False  # a declaration would leave the variant without a failure
    source: Place | None = None
    declaring: Declaring = field(default_factory=Declaring)


@dataclass
class Verdict:
    id: str
    variant: str | None
    status: str
    decided: int = 0
    worst_ratio: float | None = None
    reason: str = ""  # why it is skipped, undecided or known
    # For each need that has it skipped, what the subject could add to meet that, in any one of several ways.
    lacks: list[list[set[str]]] = field(default_factory=list)
    broken: int = 0  # of the decided cases; for extreme data, of `extreme`
    extreme: int = 0  # decided cases beyond the ordinary range
    margin: float | None = None  # the worst ratio short of extreme data
    refused: int = 0
    declined: int = 0
    coverage: Coverage = field(default_factory=Coverage)
    out_of_time: bool = False  # so that it got fewer cases than were wanted
    warnings: list[str] = field(default_factory=list)
    edge: bool = False  # it is broken on edge cases alone
    further: list["Verdict"] = field(default_factory=list)  # other ways in which a call went wrong
    failure: Failure | None = None
    counterexample: Values | None = None
    explanation: Explanation = field(default_factory=Explanation)
    replay: str | None = None
    replay_flags: str = ""  # the command that a case file alone may not start
    offending_rows: list[int] | None = None  # of an audited table, from 0
    fixed: list[str] = field(default_factory=list)  # the reasons of known failures that now pass
    statement: str = ""
    options: Values = field(default_factory=dict)  # those of the sweep that its failure needs
    another_model: bool = False  # it is undecided because those options seem to change the model

    def __post_init__(self) -> None:
        if not self.statement and self.id in LAWS:
            self.statement = LAWS[self.id].statement

    @property
    def title(self) -> str:
        return title(self.id, self.variant)

    @property
    def function(self) -> str:
        return self.id.partition(".")[0]

    @property
    def key(self) -> str:
        """Of its variant, as conventions are keyed. A swept variant counts with the one that it varies."""
        return unswept_key(f"{self.function}__{self.variant}") if self.variant else self.function

    @property
    def hint(self) -> str | None:
        return self.explanation.hint

    @property
    def mistake(self) -> str | None:
        return self.explanation.mistake

    @property
    def cause(self) -> str:
        """The hint, without its advice."""
        return (self.hint or "").partition(" If that is meant")[0]

    def explain(self, **parts: Any) -> None:
        """Set these parts of its explanation."""
        self.explanation = replace(self.explanation, **parts)

    def fails(self, options: Options) -> bool:
        if self.status == "failed":
            return not (options.allow_edges and self.edge)
        return options.strict and self.status in ("fragile", "undecided")
