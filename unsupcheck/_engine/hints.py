"""Name the mistake: from the numbers that it would have produced, or from what the failing cases share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from unsupcheck._engine.judging import examine
from unsupcheck._engine.live import LiveSubject
from unsupcheck._model.verdict import Failure
from unsupcheck.properties.catalogue import FUNCTIONS
from unsupcheck.properties.conditions import (
    START_IGNORED,
    common_conditions,
    has_a_start,
    past_a_size,
    same_without_start,
)
from unsupcheck.properties.evidence import Evidence
from unsupcheck.properties.fields import Clusters
from unsupcheck.properties.function import Function
from unsupcheck.properties.law import Law
from unsupcheck.properties.mistake import Condition, instead
from unsupcheck.properties.observation import HALF, Observation

_AGREEMENT = 0.85  # of the cases on which a mistake can be tested: a tie may have been broken otherwise
_CONFIRMATIONS = 4  # cases on which the law must hold once a condition is removed
_BEYOND_CHANCE = 5  # failing cases: fewer could share a common condition by chance


class Hint(NamedTuple):
    name: str
    text: str
    declare: dict[str, Any] | None = None  # what would make it legitimate


def _on_labels(function: Function, failure: Failure) -> bool:
    return bool(failure.evidence) and isinstance(function.field_of(failure.evidence[0]), Clusters)


def _factor(evidence: Evidence) -> float:
    """What the right values were multiplied by, or NaN if that is not what happened."""
    if evidence.yes_or_no or evidence.relation != "=":
        return np.nan
    got, right = np.broadcast_arrays(evidence.got, evidence.expected)
    factor = (got * right).sum() / (right * right).sum()
    return float(factor) if factor and instead(got, factor * right, right) else np.nan


def _by_a_factor(failures: Sequence[Failure]) -> Hint | None:
    """The right values times one constant, or times one of the sizes."""
    what = failures[0].evidence[0].what if failures[0].evidence else None
    single = [failure for failure in failures if isinstance(failure.observed, Observation)]
    seen = [(failure.case.values, e) for failure in single for e in failure.evidence if e.what == what]
    if len(seen) < 5:
        return None
    with np.errstate(all="ignore"):
        factors = np.array([_factor(evidence) for _, evidence in seen])
        m, d, k = np.array([(*values["X"].shape[-2:], values.get("k", 1)) for values, _ in seen], float).T
        sizes = {"m": m, "m - 1": m - 1, "sqrt(m)": m**0.5, "m / (m - 1)": m / (m - 1), "d": d, "k": k}
        usual = np.sort(factors)[len(factors) // 2]
        guesses = {f"multiplied by {usual:.6g}": np.full(len(m), usual)}
        guesses |= {f"multiplied by {name}": size for name, size in sizes.items()}
        guesses |= {f"divided by {name}": 1 / size for name, size in sizes.items()}
        for text, guess in guesses.items():
            if np.mean(np.abs(factors - guess) < 1e-3 * np.abs(factors - 1)) >= _AGREEMENT:
                return Hint("constant_factor", f"{what}: the right value, {text}.")
    return None


def hint_from_values(law: Law, failures: Sequence[Failure]) -> Hint | None:
    """The known mistake that explains most failing cases. A single case will do where it holds many
    values."""
    function, scored = FUNCTIONS[law.function], []
    for mistake in function.mistakes:
        votes = []
        for failure in failures:
            with np.errstate(all="ignore"):
                found = {
                    mistake.explains(failure.observed, evidence) for evidence in failure.evidence or [None]
                }
            votes += [True in found] if found != {None} else []
        if sum(votes) >= min(3, len(failures)) and sum(votes) >= _AGREEMENT * len(votes):
            scored.append((sum(votes), mistake))
    if not scored:
        return None if _on_labels(function, failures[0]) else _by_a_factor(failures)
    most, best = max(scored, key=lambda entry: entry[0])
    if _on_labels(function, failures[0]) and [n for n, _ in scored].count(most) > 1:
        return None  # labels are too coarse to choose between two mistakes
    return Hint(best.name, best.text, best.declare)


def _from_conditions(
    subject: LiveSubject, law: Law, failures: list[Failure], conditions: list[Condition]
) -> Hint | None:
    """The first that all the failing cases share, and without which the law holds."""
    for condition in conditions:
        if all(condition.present(failure.case.values) for failure in failures):
            cases = [
                failure.case.having(condition.removed(failure.case.values))
                for failure in failures[:_CONFIRMATIONS]
            ]
            outcomes = [examine(subject, law, case) for case in cases]
            if not any(outcome.failure for outcome in outcomes) and sum(o.trials for o in outcomes) >= 2:
                return Hint(condition.name, condition.text)
    return None


def _from_the_calls(subject: LiveSubject, law: Law, failures: list[Failure], shown: Failure) -> Hint | None:
    """From what changes nothing in the mathematics, and so is settled before any value is compared."""
    if shown.case.alone().values.keys() != shown.case.values.keys():
        subject.restart()
        alone = examine(subject, law, shown.case.alone())
        if alone.trials and not alone.failure:
            return Hint("state_kept", "something is kept from an earlier call.")
    started = [failure for failure in failures if has_a_start(subject, failure.observed)]
    unchanged = (same_without_start(subject.on(f.case), f.case.values, f.observed) for f in started)
    if len(started) >= _BEYOND_CHANCE and all(unchanged):
        return Hint(*START_IGNORED)
    conditions = [*common_conditions(subject.form), *subject.function.conditions]
    return _from_conditions(subject, law, failures, [c for c in conditions if c.decisive])


def _from_the_data(subject: LiveSubject, law: Law, failures: list[Failure], shown: Failure) -> Hint | None:
    conditions = list(
        past_a_size(subject.form, shown.case.values, half=subject.probed.conventions.get("dtype") in HALF)
    )
    if len(failures) >= _BEYOND_CHANCE:
        conditions += [
            c for c in (*subject.function.conditions, *common_conditions(subject.form)) if not c.decisive
        ]
    return _from_conditions(subject, law, failures, conditions)


def hint_for(subject: LiveSubject, law: Law, failures: list[Failure], shown: Failure) -> Hint | None:
    """`failures` are of one kind, and `shown` is the smallest of them, shrunk."""
    if not failures or (len(failures) < 2 and shown.evidence and not law.on.repeated):
        return None
    if shown.kind == "slight":
        return Hint(
            "small_guard", "a small constant guards a division or a logarithm, or one step loses precision."
        )
    can_vary = not law.on.planted and shown.kind not in ("hung", "crashed", "exhausted")
    if can_vary and (hint := _from_the_calls(subject, law, failures, shown)):
        return hint
    if hint := hint_from_values(law, failures):
        return hint
    return _from_the_data(subject, law, failures, shown) if can_vary else None


def hint_from_stress(kinds: set[str]) -> Hint | None:
    """From the kinds of extreme data on which a law broke."""
    if "offset" in kinds and kinds <= {"offset", "float32"}:
        text = "squares are expanded without centering first, or a tolerance grows with the offset."
        return Hint("far_from_the_origin", text)
    if "small" in kinds and kinds <= {"small", "conditioning"}:
        return Hint(
            "absolute_constant", "a tolerance, guard or floor is absolute, and so ignores the data's scale."
        )
    return None
