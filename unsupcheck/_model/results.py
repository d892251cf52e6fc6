"""The result of a run, and its JSON."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from unsupcheck import __version__
from unsupcheck._model.files import FORMAT
from unsupcheck._model.options import Options
from unsupcheck._model.saved import plain
from unsupcheck._model.verdict import STATUSES, Verdict


def counted(verdicts: list[Verdict]) -> dict[str, int]:
    counts = Counter(verdict.status for verdict in verdicts)
    return {status: counts[status] for status in STATUSES if counts[status]}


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
    audit: bool = False  # of a saved result, so without a profile or calls
    planned: list[tuple[str, str | None]] = field(default_factory=list)  # laws and variants, in order
    total_seconds: float = 0.0
    subject_seconds: float = 0.0

    def abort(self, error: str) -> None:
        self.error = error
        done = {(verdict.id, verdict.variant) for verdict in self.laws}
        self.laws += [Verdict(*key, "error", reason=error) for key in self.planned if key not in done]

    def finish(self, seconds: float) -> None:
        place = {key: index for index, key in enumerate(self.planned)}
        self.laws.sort(key=lambda verdict: place.get((verdict.id, verdict.variant), 0))
        self.total_seconds = seconds
        failing = {verdict.key for verdict in self.laws if verdict.status == "failed"}
        for verdict in self.laws:
            if verdict.status == "fragile" and verdict.key in failing:  # a guess at rounding would mislead
                verdict.hint = verdict.mistake = None
        decided = {v.function for v in self.laws if v.status not in ("skipped", "undecided")}
        for verdict in self.laws if self.complete else ():
            if verdict.function not in decided and not self.regressions:
                self.error = f"no law was decided for {verdict.function}. {verdict.title}: {verdict.reason}"
                break

    @property
    def exit_code(self) -> int:
        if self.error or not self.complete:
            return 2
        return int(bool(self.regressions) or any(v.fails(strict=self.options.strict) for v in self.laws))

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.ok

    @property
    def counts(self) -> dict[str, int]:
        return counted(self.laws)

    def to_json(self) -> dict[str, Any]:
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
            "seconds": {"total": round(self.total_seconds, 3), "subject": round(self.subject_seconds, 3)},
            "laws": [_row(verdict) for verdict in self.laws],
        }


def _finite(ratio: float | None) -> float | None:
    return float(f"{ratio:.3g}") if ratio is not None and math.isfinite(ratio) else None


def _row(verdict: Verdict) -> dict[str, Any]:
    failure = verdict.failure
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
        "checked_up_to_rows": verdict.rows if verdict.stopped_early else None,
        "rows": verdict.offending_rows,
        "fixed": verdict.fixed,
    }
