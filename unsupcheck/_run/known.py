"""The known file: failures that a team has accepted, and the baseline that its gate must not fall under."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from unsupcheck import __version__
from unsupcheck._files import FORMAT, KNOWN, RUN, read_versioned, same_subject, write_json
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


def _parts(name: str) -> tuple[str, str | None]:
    """The law and the variant in a title."""
    law, _, variant = name.removesuffix("]").partition("[")
    return law, variant or None


def whole_coverage(report: Results) -> dict[str, Coverage]:
    """Of the variants that met all their laws on our own data: fewer laws leave gaps of their own."""
    whole = [
        key for key, own in report.by_variant.items() if len(own) >= len(FUNCTIONS[own[0].function].laws)
    ]
    return {key: now for key, now in report.coverage.items() if key in whole and report.options.table is None}


@dataclass
class Known:
    path: Path = DEFAULT_KNOWN
    subject: str | None = None
    failures: list[Saved] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)  # laws, each with its variant in brackets
    conventions: dict[str, dict[str, Any]] = field(default_factory=dict)
    covered: dict[str, dict[str, Any]] = field(default_factory=dict)  # keyed as the conventions are
    own_laws: list[str] = field(default_factory=list)  # the ids among `checked` that users wrote
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> "Known":
        document = read_versioned(path, KNOWN, "failures", "checked", "conventions")
        failures, checked, conventions = document["failures"], document["checked"], document["conventions"]
        well_formed = (
            isinstance(failures, list)
            and isinstance(checked, list)
            and isinstance(own_laws := document["own_laws"], list)
            and all(isinstance(name, str) for name in checked + own_laws)
            and isinstance(conventions, dict)
            and all(isinstance(entry, dict) for entry in conventions.values())
            and isinstance(covered := document["covered"], dict)
            and all(map(is_baseline, covered.values()))
        )
        if not well_formed:
            raise UsageError(
                f"{path}: failures and checked must be lists, and the others as `accept` writes them"
            )
        known = cls(
            path,
            document.get("subject"),
            [from_json(entry, path) for entry in failures],
            checked,
            conventions,
            covered,
            own_laws,
        )
        for entry in known.failures:
            if not entry.reason.strip():
                raise UsageError(f"{path}: the known failure of {entry.law} has no reason")
        return known

    def write(self) -> None:
        document = {
            "format": FORMAT,
            "version": __version__,
            "subject": self.subject,
            "failures": [to_json(entry) for entry in self.failures],
            "conventions": self.conventions,
            "covered": self.covered,
            "checked": sorted(self.checked),
            "own_laws": self.own_laws,
        }
        write_json(self.path, document, KNOWN)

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

    def remember(self, report: Results) -> None:
        """Leave what `accept` needs of this run."""
        laws = [
            {"id": v.id, "variant": v.variant, "status": v.status, "replay": v.replay, "fixed": v.fixed}
            for verdict in report.laws
            for v in (verdict, *verdict.further)
        ]
        fields: dict[str, Any] = {
            "subject": report.subject,
            "known": str(self.path),
            "only": list(report.options.only),
        }
        fields["named"] = report.options.known == self.path
        fields["covered"] = {key: now.to_baseline() for key, now in whole_coverage(report).items()}
        write_json(
            LAST_RUN, {"format": FORMAT, **fields, "conventions": report.conventions, "laws": laws}, RUN
        )


def known_for(subject: Any, origin: dict[str, Any], options: Options) -> Known:
    """The user's known file, with a built-in subject's own list added."""
    known = Known(options.known or DEFAULT_KNOWN)
    if options.generated_only:
        return known
    if known.path.exists():
        found = Known.read(known.path)
        names = (origin["name"], origin.get("subject", ""))
        if (options.known and not options.among_many) or any(
            same_subject(found.subject, name) for name in names
        ):
            known = found
        elif not options.among_many:  # in silence, a renamed subject would lose its baseline
            known.warnings.append(
                f"{known.path} is for {found.subject}; to use it here, name it with --known"
            )
    elif options.known:
        known.warnings.append(f"{known.path} does not exist yet; `unsupcheck accept` writes it")
    builtin = subject.builtin if isinstance(subject, Source) else None
    # On the user's own data a library's fault is what they came to see.
    if builtin and options.table is None and (path := BUILTIN_FOLDER / f"{builtin}.known.json").exists():
        known.failures += [
            replace(entry, origin={"built-in": builtin}) for entry in Known.read(path).failures
        ]
    return known


def _accepted(run: dict[str, Any], patterns: tuple[str, ...], reason: str) -> list[Saved]:
    broken = [law for law in run["laws"] if law["status"] in ("failed", "fragile") and law["replay"]]
    for pattern in patterns:
        if not any(selected(law["id"], law["variant"], (pattern,)) for law in broken):
            names = [title(law["id"], law["variant"]) for law in broken]
            advice = suggestion(pattern, names) if names else "Nothing failed in it."
            raise UsageError(f"the last run has no failure of {pattern!r}. {advice}")
    chosen = [law for law in broken if patterns and selected(law["id"], law["variant"], patterns)]
    cases = [replace(read_case(Path(law["replay"])), reason=reason) for law in chosen]
    if any(not same_subject(case.origin.get("name"), run["subject"]) for case in cases):
        raise UsageError("another subject's run has replaced the saved case; run `unsupcheck check` again")
    return cases


def accept(
    patterns: tuple[str, ...], reason: str, path: Path | None, *, baseline: bool
) -> tuple[Known, list[Saved]]:
    """Add the last run's failures of these laws. Only `baseline` forgives a lapse or a changed convention."""
    if patterns and not reason.strip():
        raise UsageError("say why the failure is accepted, with --reason TEXT")
    if not LAST_RUN.exists():
        raise UsageError(
            "there is no finished run to accept from; run `unsupcheck check` in this folder first"
        )
    run = read_versioned(LAST_RUN, RUN, "named")
    path = path or Path(run["known"])
    known = Known.read(path) if path.exists() else Known(path, run["subject"])
    if path == DEFAULT_KNOWN and not run["named"] and not same_subject(known.subject, run["subject"]):
        raise UsageError(f"{path} belongs to {known.subject}; name another file with --known")
    added = _accepted(run, patterns, reason)
    if baseline:
        known.forget(run)
    replaced = {fault for entry in added for fault in (entry.fault, replace(entry, pin=Pin()).fault)}
    known.failures = [entry for entry in known.failures if entry.fault not in replaced] + added
    checked = (title(law["id"], law["variant"]) for law in run["laws"] if law["status"] in _CHECKED)
    known.checked = sorted({*known.checked, *checked})
    own = {*known.own_laws, *(law["id"] for law in run["laws"] if law["id"] not in LAWS)}
    known.own_laws = sorted(own & {_parts(name)[0] for name in known.checked})
    known.conventions = run["conventions"] | known.conventions
    known.covered = run["covered"] | known.covered
    known.write()
    return known, added
