"""The known file: failures that a team has accepted, and the baseline that its gate must not fall under.

It has a part for each subject. The first is at the top of the file, and any others are under "more". The
record of the last run has the same shape.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from unsupcheck._files import KNOWN, RUN, read_parts, same_subject, write_parts
from unsupcheck._messages import UsageError, suggestion
from unsupcheck._run.results import Results
from unsupcheck._run.saved import Pin, Saved, from_json, read_case, to_json
from unsupcheck._run.verdict import Coverage, Verdict, gap_sentences, is_baseline, selected, title
from unsupcheck._settings import BUILTIN_FOLDER, DEFAULT_KNOWN, LAST_RUN, Options, Source
from unsupcheck.properties.catalogue import FUNCTIONS, LAWS

_DECLARED = {
    c.name for function in FUNCTIONS.values() for c in function.all_conventions.values() if not c.detected
}
_CHECKED = ("passed", "fragile", "known", "failed")
_BASELINE = ("conventions", "covered", "checked", "own_laws", "scope")
_OPTION = "the option "  # how such a phrase of the scope begins


def _parts(name: str) -> tuple[str, str | None]:
    """The law and the variant in a title."""
    law, _, variant = name.removesuffix("]").partition("[")
    return law, variant or None


def _unswept(by_key: dict[str, Any]) -> dict[str, Any]:
    """The baseline holds a swept option in its scope alone: its variants are reported only if they break."""
    return {key: value for key, value in by_key.items() if "=" not in key}


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(text, str) for text in value)


def whole_coverage(report: Results) -> dict[str, Coverage]:
    """Of the variants that met all their laws on our own data: fewer laws leave gaps of their own."""
    whole = [
        key for key, own in report.by_variant.items() if len(own) >= len(FUNCTIONS[own[0].function].laws)
    ]
    return {key: now for key, now in report.coverage.items() if key in whole and report.options.table is None}


@dataclass
class Known:
    """One subject's part."""

    path: Path = DEFAULT_KNOWN
    subject: str | None = None
    failures: list[Saved] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)  # laws, each with its variant in brackets
    conventions: dict[str, dict[str, Any]] = field(default_factory=dict)
    covered: dict[str, dict[str, Any]] = field(default_factory=dict)  # keyed as the conventions are
    own_laws: list[str] = field(default_factory=list)  # the ids among `checked` that users wrote
    scope: dict[str, list[str]] = field(default_factory=dict)  # as in `Results`
    stored: dict[str, Any] = field(default_factory=dict)  # as it was read, with any keys that we do not know
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> list["Known"]:
        parts = read_parts(path, KNOWN, "failures", "checked", "conventions")
        return [cls._of(part, path) for part in parts]

    @classmethod
    def _of(cls, part: dict[str, Any], path: Path) -> "Known":
        well_formed = (
            isinstance(part["failures"], list)
            and _is_texts(part["checked"])
            and _is_texts(part["own_laws"])
            and all(isinstance(part[name], dict) for name in ("conventions", "covered", "scope"))
            and all(isinstance(entry, dict) for entry in part["conventions"].values())
            and all(map(is_baseline, part["covered"].values()))
            and all(map(_is_texts, part["scope"].values()))
        )
        if not well_formed:
            raise UsageError(
                f"{path}: failures and checked must be lists, and the others as `accept` writes them"
            )
        failures = [from_json(entry, path) for entry in part["failures"]]
        for entry in failures:
            if not entry.reason.strip():
                raise UsageError(f"{path}: the known failure of {entry.law} has no reason")
        baseline = {name: part[name] for name in _BASELINE}
        return cls(path, part.get("subject"), failures, **baseline, stored=part)

    def to_json(self) -> dict[str, Any]:
        own = {"subject": self.subject, "failures": [to_json(entry) for entry in self.failures]}
        own |= {name: getattr(self, name) for name in _BASELINE}
        return own | {name: value for name, value in self.stored.items() if name not in own}

    def lapse(self, verdict: Verdict) -> list[str]:
        if verdict.title in self.checked and verdict.status in ("skipped", "undecided"):
            return [f"{verdict.title} was checked before and is now {verdict.status}: {verdict.reason}"]
        return []

    def changes(self, key: str, now: dict[str, Any]) -> list[str]:
        before = self.conventions.get(key, now)
        # A convention that a new output has made visible is no change; one that has been declared is.
        names = before.keys() | (now.keys() & _DECLARED)
        return [
            f"the convention {name} of {key} changed from {before.get(name)!r} to {now.get(name)!r}"
            for name in sorted(names)
            if before.get(name) != now.get(name)
        ]

    def new_gaps(self, key: str, now: Coverage) -> list[str]:
        lost = now.lost_since(self.covered[key]) if key in self.covered else {}
        return [f"{key} has a gap where it was checked before: {gap}" for gap in gap_sentences(lost)]

    def out_of_scope(self, report: Results) -> list[str]:
        """The options and methods that the probed variants have lost."""
        return [
            f"{phrase} of {key} was checked before, and now is not"
            for key in report.conventions
            for phrase in self.scope.get(key, ())
            if phrase not in report.scope.get(key, ())
            and (report.options.sweep or not phrase.startswith(_OPTION))
        ]

    def missing(self, offered: set[str], only: tuple[str, ...]) -> list[str]:
        gone = [
            _parts(name) for name in self.checked if name not in offered and selected(*_parts(name), only)
        ]
        # A law that a later release has dropped is not the subject's loss.
        keys = {title(LAWS[law].function, variant) for law, variant in gone if law in LAWS}
        own = {law for law, _ in gone if law in self.own_laws}
        return [
            *(f"{key} was checked before, and the subject no longer defines it" for key in sorted(keys)),
            *(
                f"your law {law} was checked before, and now is not. Is --laws missing?"
                for law in sorted(own)
            ),
        ]

    def regressions(self, report: Results) -> list[str]:
        return [
            *(line for verdict in report.laws for line in self.lapse(verdict)),
            *self.missing({verdict.title for verdict in report.laws}, report.options.only),
            *(line for key, now in report.conventions.items() for line in self.changes(key, now)),
            *(line for key, now in whole_coverage(report).items() for line in self.new_gaps(key, now)),
            *self.out_of_scope(report),
            *(() if report.options.among_many else unlisted(report.options).values()),
        ]

    def forget(self, run: dict[str, Any]) -> None:
        """Drop the failures that this run found fixed, and the part of the baseline that it covered."""
        # Where the law is still known, one of several cases with the same reason may still fail.
        fixed = {
            (law["id"], law["variant"], reason)
            for law in run["laws"]
            for reason in law["fixed"]
            if law["status"] != "known"
        }
        self.failures = [e for e in self.failures if (e.law, e.variant, e.reason) not in fixed]
        self.checked = [name for name in self.checked if not selected(*_parts(name), tuple(run["only"]))]
        self.conventions = (self.conventions if run["only"] else {}) | run["conventions"]
        self.covered = (self.covered if run["only"] else {}) | run["covered"]
        self.scope = {
            key: [phrase for phrase in phrases if key not in run["conventions"] or _unasked(phrase, run)]
            for key, phrases in self.scope.items()
            if key in self.conventions
        }

    def learn(self, run: dict[str, Any], accepted: list[Saved]) -> None:
        """Add these failures, and what this run checked beyond the baseline."""
        replaced = {fault for entry in accepted for fault in (entry.fault, replace(entry, pin=Pin()).fault)}
        self.failures = [entry for entry in self.failures if entry.fault not in replaced] + accepted
        checked = {title(law["id"], law["variant"]): law for law in run["laws"] if law["status"] in _CHECKED}
        self.checked = sorted({*self.checked, *_unswept(checked)})
        own = {*self.own_laws, *(law["id"] for law in run["laws"] if law["id"] not in LAWS)}
        self.own_laws = sorted(own & {_parts(name)[0] for name in self.checked})
        self.conventions = run["conventions"] | self.conventions
        self.covered = run["covered"] | self.covered
        for key, phrases in run["scope"].items():
            self.scope[key] = sorted({*self.scope.get(key, ()), *phrases})

    def remember(self, *reports: Results) -> None:
        """Leave what `accept` needs of this run."""
        write_parts(LAST_RUN, [_record(report, self.path) for report in reports], RUN)


def _unasked(phrase: str, run: dict[str, Any]) -> bool:
    return phrase.startswith(_OPTION) and not run["sweep"]


def _record(report: Results, known: Path) -> dict[str, Any]:
    options = report.options
    return {
        "subject": report.subject,
        "known": str(known),
        "named": options.known == known,
        "shared": options.among_many or options.listed,
        "only": list(options.only),
        "sweep": options.sweep,
        "covered": _unswept({key: now.to_baseline() for key, now in whole_coverage(report).items()}),
        "conventions": _unswept(report.conventions),
        "scope": _unswept(report.scope),
        "unlisted": list(unlisted(options)),
        "laws": [
            {"id": v.id, "variant": v.variant, "status": v.status, "replay": v.replay, "fixed": v.fixed}
            for verdict in report.laws
            for v in (verdict, *verdict.further)
        ],
    }


def _part_for(names: Sequence[Any], parts: list[Known]) -> Known | None:
    return next((part for part in parts if any(same_subject(part.subject, name) for name in names)), None)


def _owners(parts: list[Known]) -> str:
    return ", ".join(str(part.subject) for part in parts)


def unlisted(options: Options) -> dict[str, str]:
    """The subjects that have a baseline, and that the project no longer names. Each has its regression."""
    path = options.known or DEFAULT_KNOWN
    parts = Known.read(path) if options.project and path.exists() and not options.generated_only else []
    return {
        str(part.subject): f"{part.subject} was checked before, and is no longer listed. "
        f"If it has a new name, give it that in {path}."
        for part in (parts if options.listed or len(parts) > 1 else ())
        if not _part_for(options.project, [part])
        and any(selected(*_parts(name), options.only) for name in part.checked)
    }


def known_for(subject: Any, origin: dict[str, Any], options: Options) -> Known:
    """The subject's part of the user's known file, with a built-in subject's own list added."""
    known = Known(options.known or DEFAULT_KNOWN)
    if options.generated_only:
        return known
    if known.path.exists():
        parts, shared = Known.read(known.path), options.among_many or options.listed
        if own := _part_for((origin["name"], origin.get("subject", "")), parts):
            known = own
        elif options.known and len(parts) == 1 and not shared:
            known = parts[0]
        elif not shared:  # in silence, a renamed subject would lose its baseline
            advice = "; to use it here, name it with --known" * (len(parts) == 1)
            known.warnings.append(f"{known.path} is for {_owners(parts)}{advice}")
    elif options.known:
        known.warnings.append(f"{known.path} does not exist yet; `unsupcheck accept` writes it")
    builtin = subject.builtin if isinstance(subject, Source) else None
    # On the user's own data a library's fault is what they came to see.
    if builtin and options.table is None and (path := BUILTIN_FOLDER / f"{builtin}.known.json").exists():
        known.failures += [
            replace(entry, origin={"built-in": builtin}) for entry in Known.read(path)[0].failures
        ]
    return known


def _broken(run: dict[str, Any]) -> list[dict[str, Any]]:
    return [law for law in run["laws"] if law["status"] in ("failed", "fragile") and law["replay"]]


def _accepted(run: dict[str, Any], patterns: tuple[str, ...], reason: str) -> list[Saved]:
    chosen = [law for law in _broken(run) if patterns and selected(law["id"], law["variant"], patterns)]
    cases = [replace(read_case(Path(law["replay"])), reason=reason) for law in chosen]
    if any(not same_subject(case.origin.get("name"), run["subject"]) for case in cases):
        raise UsageError("another subject's run has replaced the saved case; run `unsupcheck check` again")
    return cases


def _part_to_change(run: dict[str, Any], parts: list[Known], path: Path) -> Known:
    """A new one is added to the parts."""
    if own := _part_for([run["subject"]], parts):
        return own
    if parts and not run["shared"]:
        if path == DEFAULT_KNOWN and not run["named"]:
            raise UsageError(f"{path} belongs to {_owners(parts)}; name another file with --known")
        if len(parts) == 1:
            return parts[0]
    parts.append(Known(path, run["subject"]))
    return parts[-1]


def accept(
    patterns: tuple[str, ...], reason: str, path: Path | None, *, baseline: bool
) -> tuple[list[Known], list[Saved]]:
    """Add the last run's failures of these laws. Only `baseline` forgives a regression."""
    if patterns and not reason.strip():
        raise UsageError("say why the failure is accepted, with --reason TEXT")
    if not LAST_RUN.exists():
        raise UsageError(
            "there is no finished run to accept from; run `unsupcheck check` in this folder first"
        )
    runs = read_parts(LAST_RUN, RUN, "named")
    path = path or Path(runs[0]["known"])
    parts, added = Known.read(path) if path.exists() else [], []
    changed = [_part_to_change(run, parts, path) for run in runs]
    broken = [(law["id"], law["variant"]) for run in runs for law in _broken(run)]
    for pattern in patterns:
        if not any(selected(*law, (pattern,)) for law in broken):
            names = [title(*law) for law in broken]
            advice = suggestion(pattern, names) if names else "Nothing failed in it."
            raise UsageError(f"the last run has no failure of {pattern!r}. {advice}")
    for run, known in zip(runs, changed):
        if baseline:
            known.forget(run)
        known.learn(run, accepted := _accepted(run, patterns, reason))
        added += accepted
    for known in [part for part in parts if baseline and str(part.subject) in runs[0]["unlisted"]]:
        known.forget(runs[0] | {"laws": [], "conventions": {}, "covered": {}})
        if not (known.checked or known.failures):  # its reasons stay, in case it comes back
            parts.remove(known)
    write_parts(path, [part.to_json() for part in parts], KNOWN)
    return parts, added
