"""What the verdicts of one variant come to, taken together."""

from dataclasses import replace

from unsupcheck._model.verdict import STATUSES, Verdict
from unsupcheck.properties.catalogue import FUNCTIONS, LAWS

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


def locate(verdicts: list[Verdict]) -> None:
    """Name the step that each failure lies in, from which laws failed and which held."""
    passed = {verdict.id.partition(".")[2] for verdict in verdicts if verdict.status in ("passed", "fragile")}
    for verdict in verdicts:
        fitting = (
            step.text
            for step in FUNCTIONS[verdict.function].steps
            if verdict.id.partition(".")[2] in step.failing.split()
            and (not step.holding or passed & {*step.holding.split()})
        )
        verdict.step = next(fitting, "") if verdict.status == "failed" else ""
