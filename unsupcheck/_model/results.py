"""The result of a run, and its JSON."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from unsupcheck import __version__
from unsupcheck._model.causes import Cause, causes, on_edges
from unsupcheck._model.coverage import OUT_OF_TIME, TOO_SLOW, Coverage, gap_sentences
from unsupcheck._model.files import FORMAT
from unsupcheck._model.grades import GRADES, gather_calls, grade, locate, on_values
from unsupcheck._model.options import Options
from unsupcheck._model.saved import plain
from unsupcheck._model.verdict import STATUSES, Verdict
from unsupcheck.properties.catalogue import FUNCTIONS, LAWS

_OFTEN = (
    0.1  # of the ordinary cases: another method differs on at least so many, and a rarer failure is a bug
)


def counted(verdicts: list[Verdict]) -> dict[str, int]:
    counts = Counter(verdict.status for verdict in verdicts)
    return {status: counts[status] for status in STATUSES if counts[status]}


def coverage_of(verdicts: list[Verdict]) -> Coverage:
    """Of one variant. That a call returned covers nothing, unless no other law was asked for."""
    run = [verdict for verdict in verdicts if verdict.status != "skipped"]
    return Coverage.of(verdict.coverage for verdict in [*filter(on_values, run)] or run)


def covered(verdicts: list[Verdict]) -> dict[str, int | None]:
    """The largest sizes that the laws behind the grade reached: those that failed, or else the main ones."""
    minor = FUNCTIONS[verdicts[0].function].auditing.minor
    failed = [verdict for verdict in verdicts if verdict.status == "failed" and not verdict.edge]
    main = [v for v in verdicts if v.decided and on_values(v) and v.id.partition(".")[2] not in minor]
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
        needs = LAWS[verdict.id].needs.split() if verdict.id in LAWS else []
        waived = [need for need in needs if need in traits and traits[need].waiver]
        if not waived or verdict.share < _OFTEN or ("exact" in waived and not verdict.slight_errors):
            return False
    return True


@dataclass
class Results:
    subject: str
    options: Options
    laws: list[Verdict] = field(default_factory=list)
    conventions: dict[str, dict[str, Any]] = field(default_factory=dict)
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
        self.laws.sort(key=lambda verdict: place.get((verdict.id, verdict.variant), 0))
        self.laws = [verdict for verdicts in self.by_variant.values() for verdict in gather_calls(verdicts)]

    def finish(self, seconds: float) -> None:
        self.total_seconds = seconds
        failing = {verdict.key for verdict in self.laws if verdict.status == "failed"}
        for verdict in self.laws:
            if verdict.status == "fragile" and verdict.key in failing:  # a guess at rounding would mislead
                verdict.hint = verdict.mistake = None
        for verdicts in self.by_variant.values():
            self.warnings += [f"{v.key}: {warning}" for v in verdicts for warning in v.warnings]
            # With only some of the laws, those that would speak against a declaration have not run.
            waivable = len(verdicts) >= len(FUNCTIONS[verdicts[0].function].laws) and _waivable(verdicts)
            for verdict in verdicts:
                verdict.waivable = waivable
            locate(verdicts)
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
        return {key: gaps for key, verdicts in self.by_variant.items() if (gaps := gaps_of(verdicts))}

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


def _cause(cause: Cause) -> dict[str, Any]:
    first = cause[0]
    return {
        "laws": list(dict.fromkeys(verdict.id for verdict in cause)),
        "variant": first.variant,
        "edge": on_edges(cause),
        "hint": first.hint,
        "replay": first.replay,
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
        "breaking_point": verdict.breaking_point,
        "checked_up_to_rows": verdict.coverage.largest["rows"] if too_slow else None,
        "rows": verdict.offending_rows,
        "fixed": verdict.fixed,
    }
