"""The result of a run: its causes, its grades and its JSON."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np

from unsupcheck import __version__
from unsupcheck._files import FORMAT
from unsupcheck._run.reach import Reach
from unsupcheck._run.saved import plain
from unsupcheck._run.verdict import OUT_OF_TIME, STATUSES, TOO_SLOW, Coverage, Verdict, gap_sentences
from unsupcheck._settings import Options
from unsupcheck.properties.catalogue import FUNCTIONS, LAWS

# Broken laws in groups, so that one mistake is shown once. A group takes evidence of one cause.

Cause = list[Verdict]  # the one to show, then the others that it breaks
_NEARLY_ALL = 0.7  # of the cases: that a law breaks on the same ones then says nothing


def _on_one_call(verdict: Verdict) -> bool:
    """Whether its law judges a single call. The others mostly break because one of these does."""
    law = LAWS.get(verdict.id)
    return not law or law.on is FUNCTIONS[law.function].single or bool(law.on.from_call)


def _alone(verdict: Verdict) -> bool:
    return verdict.id not in LAWS or LAWS[verdict.id].stands_alone


def _same_example(one: Verdict, other: Verdict) -> bool:
    """The same law, on two variants that return the same wrong values for the same data."""
    assert one.failure and other.failure
    if one.id != other.id or str(one.failure.evidence[0].got) != str(other.failure.evidence[0].got):
        return False
    return np.array_equal(one.failure.case.X, other.failure.case.X)


def _follows_from(verdict: Verdict, other: Verdict) -> bool:
    """Whether the calls that break it break the other law too, and not merely because all calls do."""
    assert verdict.failure and other.failure
    if other.variant != verdict.variant or other.id not in verdict.explanation.same_calls_break:
        return False
    same_output = verdict.failure.evidence[0].quantity == other.failure.evidence[0].quantity
    return same_output or other.explanation.share < _NEARLY_ALL or not _on_one_call(verdict)


def _one_cause(one: Verdict, other: Verdict) -> bool:
    assert one.failure and other.failure
    if one.function != other.function:
        return False
    if one.status == "known":
        return one.reason == other.reason
    if one.status == "fragile":  # rounding or a guard, which every law on the same values feels
        return one.variant == other.variant or one.id == other.id
    if not (one.failure.evidence and other.failure.evidence):
        return (one.failure.kind, one.failure.symptom) == (other.failure.kind, other.failure.symptom)
    if one.mistake and other.mistake:
        return one.hint == other.hint or one.mistake == other.mistake != "constant_factor"
    if _alone(one) or _alone(other):
        return one.id == other.id
    return _follows_from(one, other) or _follows_from(other, one) or _same_example(one, other)


def _joins(verdict: Verdict, cause: Cause) -> bool:
    named = {v.mistake for v in cause if v.status == "failed" and v.failure and v.failure.evidence} - {None}
    contradicts = verdict.mistake and named and verdict.mistake not in named
    return not contradicts and any(_one_cause(verdict, member) for member in cause)


def on_edges(cause: Cause) -> bool:
    return all(verdict.edge for verdict in cause)


def _whole(cause: Cause) -> str:
    """The function that its own is a step of, if any."""
    return FUNCTIONS[cause[0].function].part_of


def _comes_of(cause: Cause, step: Cause) -> bool:
    """Whether a fault in a step accounts for this one of the whole, which has no other name."""
    first, faulty = cause[0], step[0]
    assert first.failure and faulty.failure
    if _whole(step) != first.function or on_edges(step) != on_edges(cause):
        return False
    if first.mistake and first.mistake == faulty.mistake:
        return True
    if first.mistake or _alone(first) or _alone(faulty):
        return False
    return bool(first.failure.evidence) == bool(faulty.failure.evidence)


def _under_steps(found: list[Cause]) -> list[Cause]:
    steps, kept = sorted(filter(_whole, found), key=_rank), []
    for cause in found:
        fitting = [step for step in steps if _comes_of(cause, step)]
        if step := max(fitting, key=lambda step: step[0].mistake == cause[0].mistake, default=None):
            step += cause
        else:
            kept.append(cause)
    return kept


def _rank(cause: Cause) -> tuple[bool, bool, bool, float]:
    """The commonest on ordinary data first, and a step before the whole. Laws that do not judge the result
    come after those that do."""
    judging = [v for v in cause if _on_one_call(v) and not (v.id in LAWS and LAWS[v.id].stands_alone)]
    share = max(verdict.explanation.share for verdict in judging or cause)
    return on_edges(cause), not judging, not _whole(cause), -share


def causes(verdicts: list[Verdict], status: str) -> list[Cause]:
    every = [one for verdict in verdicts for one in (verdict, *verdict.further) if one.status == status]
    found: list[Cause] = []
    for verdict in sorted(every, key=lambda v: (not _on_one_call(v), not v.mistake, v.edge)):
        if cause := next((cause for cause in found if _joins(verdict, cause)), None):
            cause.append(verdict)
        else:
            found.append([verdict])
    return sorted(_under_steps(found), key=_rank) if status == "failed" else found


# What the verdicts of one variant come to, taken together.

GRADES = ("wrong", "unknown", "edges", "right")  # from worst to best


def on_values(verdict: Verdict) -> bool:
    return verdict.id not in LAWS or LAWS[verdict.id].on_values


def grade(verdicts: list[Verdict]) -> str:
    """An accepted failure is still one. That the calls returned does not make a result right."""
    broken = [verdict for verdict in verdicts if verdict.failure and not verdict.failure.fragile]
    if any(not verdict.edge for verdict in broken):
        return "wrong"
    judged = [v for v in verdicts if on_values(v) and v.status not in ("skipped", "undecided", "error")]
    if not judged or any(verdict.status == "error" for verdict in verdicts):
        return "unknown"
    return "edges" if broken else "right"


def gather_calls(verdicts: list[Verdict]) -> list[Verdict]:
    """Move each call that went wrong in some experiment to the one law on that, which is the first."""
    found = [one for verdict in verdicts for one in (verdict, *verdict.further) if one.id == verdicts[0].id]
    if len(found) == 1:
        return verdicts
    found.sort(key=lambda one: (STATUSES.index(one.status), one.edge))
    by_symptom = {
        (f.kind, f.symptom): one for one in reversed(found) if (f := one.failure) and one.status == "failed"
    }
    further = [replace(one, further=[]) for one in reversed(by_symptom.values()) if one is not found[0]]
    own = verdicts[0]
    first = replace(
        found[0], further=further, coverage=own.coverage, fixed=own.fixed, statement=own.statement
    )
    return [first, *(replace(verdict, further=[]) for verdict in verdicts[1:])]


def _step(verdict: Verdict, among: list[Verdict]) -> str:
    """The step that a failure lies in, from which laws failed and which held."""
    if verdict.status != "failed":
        return ""
    passed = {other.id.partition(".")[2] for other in among if other.status in ("passed", "fragile")}
    fitting = (
        step.text
        for step in FUNCTIONS[verdict.function].steps
        if verdict.id.partition(".")[2] in step.failing.split()
        and (not step.holding or passed & {*step.holding.split()})
    )
    return next(fitting, "")


_OFTEN = 0.1  # of the ordinary cases: another method differs on at least so many, and a bug on fewer


def counted(verdicts: list[Verdict]) -> dict[str, int]:
    counts = Counter(verdict.status for verdict in verdicts)
    return {status: counts[status] for status in STATUSES if counts[status]}


def coverage_of(verdicts: list[Verdict]) -> Coverage:
    """Of one variant. That a call returned covers nothing, unless no other law was asked for."""
    run = [verdict for verdict in verdicts if verdict.status != "skipped"]
    return Coverage.of(verdict.coverage for verdict in [*filter(on_values, run)] or run)


def covered(verdicts: list[Verdict]) -> dict[str, int | None]:
    """The largest sizes that the laws behind the grade reached: those that failed, or else the main ones."""
    failed = [verdict for verdict in verdicts if verdict.status == "failed" and not verdict.edge]
    main = [v for v in verdicts if v.decided and on_values(v) and not (v.id in LAWS and LAWS[v.id].minor)]
    return coverage_of(failed or main or verdicts).largest


def gaps_of(verdicts: list[Verdict], *, on_any_machine: bool = False) -> list[str]:
    short, coverage = sum(verdict.out_of_time for verdict in verdicts), coverage_of(verdicts)
    unfinished = [f"some or all cases of {short} law{'s' * (short > 1)}: {OUT_OF_TIME}"] * bool(short)
    return gap_sentences(coverage.gaps_on_any_machine if on_any_machine else coverage.gaps) + unfinished


def failing_gaps(verdicts: list[Verdict], options: Options) -> list[str]:
    return gaps_of(verdicts, on_any_machine=True) if options.strict else []


def _waivable(verdicts: list[Verdict]) -> bool:
    """Whether the failures are all of laws that a method of another kind is spared, and look like its own."""
    traits = FUNCTIONS[verdicts[0].function].all_traits
    for verdict in (verdict for verdict in verdicts if verdict.status == "failed"):
        needs = LAWS[verdict.id].needed if verdict.id in LAWS else []
        waived = [need for need in needs if need in traits and traits[need].waiver]
        if (
            not waived
            or verdict.explanation.share < _OFTEN
            or ("exact" in waived and not verdict.explanation.slight_errors)
        ):
            return False
    return True


@dataclass
class Results:
    subject: str
    options: Options
    laws: list[Verdict] = field(default_factory=list)
    conventions: dict[str, dict[str, Any]] = field(default_factory=dict)
    # For the baseline, keyed as the conventions are: "the option a=b" and "the method c", if they are tried.
    scope: dict[str, list[str]] = field(default_factory=dict)
    reach: dict[str, Reach] = field(default_factory=dict)  # keyed in the same way
    complete: bool = False
    error: str | None = None
    regressions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    hypothesis: str | None = None  # the release that drew the cases
    data: str | None = None  # which of the user's columns were used
    inferred: list[str] = field(default_factory=list)  # how code without a wrapper was read
    audit: bool = False  # of a saved result, so without a profile or calls
    unsettled: set[str] = field(default_factory=set)  # variants whose audit gave no verdict
    planned: list[tuple[str, str | None]] = field(default_factory=list)  # laws and variants, in order
    total_seconds: float = 0.0
    subject_seconds: float = 0.0

    def abort(self, error: str) -> None:
        self.error = error
        done = {(verdict.id, verdict.variant) for verdict in self.laws}
        self.laws += [Verdict(*key, "error", reason=error) for key in self.planned if key not in done]

    def put_in_order(self) -> None:
        place = {key: index for index, key in enumerate(self.planned)}
        self.laws.sort(key=lambda verdict: place.get((verdict.id, verdict.variant), len(place)))
        groups = (groupby(own, lambda verdict: verdict.variant) for own in self.by_variant.values())
        self.laws = [verdict for own in groups for _, alike in own for verdict in gather_calls(list(alike))]

    def finish(self, seconds: float) -> None:
        self.total_seconds = seconds
        failing = {verdict.key for verdict in self.laws if verdict.status == "failed"}
        for verdict in self.laws:
            if verdict.status == "fragile" and verdict.key in failing:  # a guess at rounding would mislead
                verdict.explain(hint=None, mistake=None)
        for verdicts in self.by_variant.values():
            self.warnings += [f"{v.key}: {warning}" for v in verdicts for warning in v.warnings]
            # With only some of the laws, those that would speak against a declaration have not run.
            waivable = len(verdicts) >= len(FUNCTIONS[verdicts[0].function].laws) and _waivable(verdicts)
            for verdict in verdicts:
                verdict.explain(waivable=waivable, step=_step(verdict, verdicts))
        decided = {v.function for v in self.laws if v.status not in ("skipped", "undecided")}
        for verdict in self.laws if self.complete and not self.error else ():
            if verdict.function not in decided and not self.regressions:
                self.error = f"no law was decided for {verdict.function}. {verdict.title}: {verdict.reason}"
                break

    @property
    def by_variant(self) -> dict[str, list[Verdict]]:
        groups = defaultdict(list)
        for verdict in self.laws:
            groups[verdict.key].append(verdict)
        return groups

    @property
    def coverage(self) -> dict[str, Coverage]:
        """Keyed as the conventions are. An audit has its one case, and so no regions."""
        answered = {} if self.audit else self.by_variant
        return {key: coverage_of(verdicts) for key, verdicts in answered.items() if key in self.conventions}

    @property
    def gaps(self) -> dict[str, list[str]]:
        return {key: gaps for key in self.by_variant if (gaps := self.gaps_for(key))}

    def gaps_for(self, key: str) -> list[str]:
        options = self.reach.get(key, Reach()).options.gaps
        return gaps_of(self.by_variant[key]) + [f"the option {name}: {why}" for name, why in options.items()]

    @property
    def failing_gaps(self) -> dict[str, list[str]]:
        return {
            key: gaps for key, own in self.by_variant.items() if (gaps := failing_gaps(own, self.options))
        }

    @property
    def grades(self) -> dict[str, str]:
        """Of each variant that the subject did not decline as a whole."""
        tried = {key: own for key, own in self.by_variant.items() if {v.status for v in own} != {"skipped"}}
        return {
            key: "unknown" if key in self.unsettled else grade(own)
            for key, own in (tried or self.by_variant).items()
        }

    @property
    def grade(self) -> str:
        """The worst of them."""
        return min(
            [*self.grades.values(), *["unknown"] * (self.exit_code == 2)], key=GRADES.index, default="unknown"
        )

    @property
    def causes(self) -> list[Cause]:
        return causes(self.laws, "failed")

    @property
    def exit_code(self) -> int:
        if self.error or not self.complete:
            return 2
        failing = any(verdict.fails(self.options) for verdict in self.laws)
        return int(failing or bool(self.regressions or self.failing_gaps))

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.ok

    @property
    def counts(self) -> dict[str, int]:
        return counted(self.laws)

    def to_json(self) -> dict[str, Any]:
        gaps = self.gaps
        return {
            "format": FORMAT,
            "version": __version__,
            "subject": self.subject,
            "seed": self.options.seed,
            "hypothesis": self.hypothesis,
            "profile": self.options.profile,
            "complete": self.complete,
            "exit_code": self.exit_code,
            "error": self.error,
            "regressions": self.regressions,
            "warnings": self.warnings,
            "versions": self.versions,
            "data": self.data,
            "conventions": self.conventions,
            "functions": {
                key: {
                    "grade": mark,
                    "covered": covered(self.by_variant[key]),
                    "gaps": gaps.get(key, []),
                    **self.reach.get(key, Reach()).to_json(),
                }
                for key, mark in self.grades.items()
            },
            "causes": list(map(_cause, self.causes)),
            "inferred": self.inferred,
            "seconds": {"total": round(self.total_seconds, 3), "subject": round(self.subject_seconds, 3)},
            "laws": [_row(verdict) for verdict in self.laws],
        }


def _finite(ratio: float | None) -> float | None:
    return float(f"{ratio:.3g}") if ratio is not None and math.isfinite(ratio) else None


def calls_of(verdict: Verdict) -> list[str]:
    """The name of each call in its sequence."""
    script = verdict.failure.script if verdict.failure else ()
    names = (
        re.search(r"# (another)|= (pickle)|= copy\.(deepcopy)|= (type)|(\w+)\(", line) for line in script
    )
    return [found[0].strip("#=( ").removeprefix("copy.").replace("type", "clone") for found in names if found]


def _cause(cause: Cause) -> dict[str, Any]:
    first = cause[0]
    return {
        "laws": list(dict.fromkeys(verdict.id for verdict in cause)),
        "variant": first.variant,
        "edge": on_edges(cause),
        "hint": first.hint,
        "replay": first.replay,
        "options": first.options,
        "calls": calls_of(first),
        "source": first.explanation.source and first.explanation.source.to_json(),
    }


def _row(verdict: Verdict) -> dict[str, Any]:
    failure = verdict.failure
    too_slow = any(reason == TOO_SLOW for _, reason in verdict.coverage.missed)
    return {
        "id": verdict.id,
        "variant": verdict.variant,
        "status": verdict.status,
        "decided": verdict.decided,
        "worst_ratio": _finite(verdict.worst_ratio),
        "counterexample": verdict.counterexample and plain(verdict.counterexample),
        "hint": verdict.hint,
        "replay": verdict.replay,
        "reason": verdict.reason or None,
        "broken": verdict.broken,
        "refused": verdict.refused,
        "declined": verdict.declined,
        "tier": failure and failure.case.tier,
        "message": (failure and "\n".join(filter(None, (failure.message, failure.detail)))) or None,
        "breaking_point": verdict.explanation.breaking_point,
        "checked_up_to_rows": verdict.coverage.largest["rows"] if too_slow else None,
        "rows": verdict.offending_rows,
        "fixed": verdict.fixed,
    }
