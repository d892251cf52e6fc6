"""Name the mistake: from the numbers that it would have produced, or from what the failing cases share."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unsupcheck._runner.calling import Caller
from unsupcheck._runner.circumstances import circumstance
from unsupcheck._runner.judging import Breach
from unsupcheck.properties.evidence import Evidence
from unsupcheck.properties.law import Law
from unsupcheck.properties.mistakes import MISTAKES
from unsupcheck.properties.mistakes.mistake import instead
from unsupcheck.properties.run import Run

_LABELS = ("labels", "predicted")
_AGREEMENT = 0.85  # of the cases on which a mistake can be tested: a tie may have been broken otherwise


class Hint(NamedTuple):
    name: str
    text: str


def declaration(key: str, conventions: dict[str, object]) -> str:
    """The line that a Python subject adds."""
    pairs = ", ".join(
        f'"{name}": {json.dumps(v) if isinstance(v, str) else v}' for name, v in conventions.items()
    )
    return f'CONVENTIONS = {{"{key}": {{{pairs}}}}}'


def _factor(evidence: Evidence) -> float:
    """What the right values were multiplied by, or NaN if that is not what happened."""
    if evidence.exact or evidence.relation != "=" or evidence.what in _LABELS:
        return np.nan
    got, right = np.broadcast_arrays(evidence.got, evidence.expected)
    factor = (got * right).sum() / (right * right).sum()
    return float(factor) if factor and instead(got, factor * right, right) else np.nan


def _by_a_factor(breaches: Sequence[Breach]) -> Hint | None:
    """The right values times one constant, or times one of the sizes."""
    what = breaches[0].evidence[0].what if breaches[0].evidence else None
    single = [breach for breach in breaches if isinstance(breach.run, Run)]
    seen = [(b.case.values, e) for b in single for e in b.evidence if e.what == what]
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


def hint_from_values(law: Law, breaches: Sequence[Breach], key: str | None = None) -> Hint | None:
    """The known mistake that explains most failing cases. A single case will do where it holds many
    values."""
    scored = []
    for mistake in (mistake for mistake in MISTAKES if law.function in mistake.functions):
        votes = []
        for breach in breaches:
            with np.errstate(all="ignore"):
                found = {mistake.explains(breach.run, evidence) for evidence in breach.evidence or [None]}
            votes += [True in found] if found != {None} else []
        if sum(votes) >= min(3, len(breaches)) and sum(votes) >= _AGREEMENT * len(votes):
            scored.append((sum(votes), mistake))
    if not scored:
        return _by_a_factor(breaches)
    most, best = max(scored, key=lambda entry: entry[0])
    if (
        breaches[0].evidence
        and breaches[0].evidence[0].what in _LABELS
        and [n for n, _ in scored].count(most) > 1
    ):
        return None  # labels are too coarse to choose between two mistakes
    declarable = best.declare and (breaches[0].evidence or "NaN" in breaches[0].message)
    advice = (
        f" If that is meant, add: {declaration(key or law.function, best.declare or {})}"
        if declarable
        else ""
    )
    return Hint(best.name, best.text + advice)


def hint_for(caller: Caller, law: Law, breaches: list[Breach], shown: Breach) -> Hint | None:
    """`breaches` are of one kind, and `shown` is the smallest of them, shrunk."""
    several = len(breaches) >= 2 or law.on.repeated
    if shown.kind == "slight":
        text = "a small constant guards a division or a logarithm, or one step loses precision."
        return Hint("small_guard", text) if several else None
    if several and (found := circumstance(caller, law, breaches, shown, decisive=True)):
        return Hint(*found)
    observed = [breach.observed_by(caller) for breach in breaches if not (law.on.planted and breach.message)]
    if several and observed and (hint := hint_from_values(law, observed, caller.variant.key)):
        return hint
    found = circumstance(caller, law, breaches, shown, decisive=False) if several else None
    return Hint(*found) if found else None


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
