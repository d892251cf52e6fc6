"""Broken laws in groups, so that one mistake is shown once. A group takes evidence of one cause."""

import numpy as np

from unsupcheck._model.verdict import Verdict
from unsupcheck.properties.catalogue import FUNCTIONS, LAWS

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
    if other.variant != verdict.variant or other.id not in verdict.same_calls_break:
        return False
    same_output = verdict.failure.evidence[0].quantity == other.failure.evidence[0].quantity
    return same_output or other.share < _NEARLY_ALL or not _on_one_call(verdict)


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


def _rank(cause: Cause) -> tuple[bool, bool, float]:
    """The commonest on ordinary data first. Laws that do not judge the result come after those that do."""
    judging = [v for v in cause if _on_one_call(v) and not (v.id in LAWS and LAWS[v.id].stands_alone)]
    return on_edges(cause), not judging, -max(verdict.share for verdict in judging or cause)


def causes(verdicts: list[Verdict], status: str) -> list[Cause]:
    every = [one for verdict in verdicts for one in (verdict, *verdict.further) if one.status == status]
    found: list[Cause] = []
    for verdict in sorted(every, key=lambda v: (not _on_one_call(v), not v.mistake, v.edge)):
        if cause := next((cause for cause in found if _joins(verdict, cause)), None):
            cause.append(verdict)
        else:
            found.append([verdict])
    return sorted(found, key=_rank) if status == "failed" else found
