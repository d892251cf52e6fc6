"""Broken laws grouped by root cause, so that one mistake is shown once."""

from collections import defaultdict

from unsupcheck._model.verdict import Verdict
from unsupcheck.properties.catalogue import LAWS

Cause = list[Verdict]  # the one to show, then the others that it breaks


def _symptom(verdict: Verdict) -> str | None:
    """What sets a failure apart. None is a wrong value that nothing has explained."""
    if verdict.status == "known":
        return verdict.reason
    if (verdict.id not in LAWS or LAWS[verdict.id].stands_alone) and not _misbehaved(verdict):
        return verdict.id
    if verdict.status == "fragile":
        return None
    if verdict.failure and _misbehaved(verdict):
        return verdict.failure.kind + verdict.failure.symptom.partition(" in ")[0]
    return verdict.mistake


def _misbehaved(verdict: Verdict) -> bool:
    return bool(verdict.failure and verdict.failure.message)


def causes(verdicts: list[Verdict], status: str) -> list[Cause]:
    by_variant: dict[tuple[str, str | None], list[Verdict]] = defaultdict(list)
    failing = {verdict.key for verdict in verdicts if verdict.status == "failed"}
    for verdict in verdicts:
        # Beside a real fault, a break on extreme data is nearly always more of the same.
        shown_as = "failed" if verdict.status == "fragile" and verdict.key in failing else verdict.status
        if shown_as == status:
            by_variant[verdict.function, verdict.variant].append(verdict)
    found: dict[tuple[str, str | None], Cause] = defaultdict(list)
    for broken in by_variant.values():
        groups: dict[str | None, Cause] = defaultdict(list)
        for verdict in sorted(broken, key=lambda verdict: verdict.status != status):
            groups[_symptom(verdict) if verdict.status == status else next(iter(groups))].append(verdict)
        explained = [key for key, group in groups.items() if key and key == group[0].mistake]
        if explained:
            groups[explained[0]] += groups.pop(None, [])
        for symptom, group in groups.items():
            found[group[0].id if symptom is None else group[0].function, symptom] += group
    return list(found.values())
