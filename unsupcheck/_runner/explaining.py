"""From a law's breaches to a failure that reads at a glance: small, confirmed, and with its cause."""

from dataclasses import replace

import numpy as np

from unsupcheck._runner.calling import Caller
from unsupcheck._runner.cases import Supply
from unsupcheck._runner.hints import hint_for, hint_from_stress
from unsupcheck._runner.judging import Breach, examine, reexamine
from unsupcheck._runner.shrinking import BUDGET, Shrinker
from unsupcheck._runner.tally import Tally
from unsupcheck._runner.verdict import Verdict
from unsupcheck.fixtures.case import Case
from unsupcheck.fixtures.draw import Recipe
from unsupcheck.fixtures.stress import Stress
from unsupcheck.properties.law import Law

Origins = dict[int, tuple[Case, Recipe, int, Stress]]


def _shrunk(caller: Caller, law: Law, breach: Breach, budget: float, *, fresh: bool = False) -> Breach:
    def retry(case: Case) -> Breach | None:
        if fresh:
            caller.line.transport.restart()
        return examine(caller, [law], case)[0].breach

    if law.on.planted:
        return breach
    shrinker = Shrinker(breach, caller.variant.function, retry, budget)
    with np.errstate(all="ignore"):
        return shrinker.shrunk(single_fit=law.on.name == "fit", required=caller.variant.signature.required)


def _in_a_fresh_process(caller: Caller, law: Law, case: Case) -> Breach | None:
    caller.line.transport.restart()
    return reexamine(caller, law, case).breach


def _confirmed(caller: Caller, law: Law, breach: Breach) -> Breach:
    """A fault that needs an earlier call keeps that call in its case."""
    case, X = breach.case, breach.case.values["X"]
    if caller.variant.key in caller.line.stateless or breach.kind in ("hung", "crashed") or X.ndim > 2:
        return breach
    if _in_a_fresh_process(caller, law, case):
        if "earlier_X" not in case.values:
            caller.line.stateless.add(caller.variant.key)
        return breach
    after_another = case.having(case.values | {"earlier_X": np.roll(X, 1, axis=0) * 2 + 1})
    if again := _in_a_fresh_process(caller, law, after_another):
        return _shrunk(caller, law, again, 6, fresh=True)
    return replace(breach, detail=f"{breach.detail}\nIt did not fail again in a fresh process.".strip())


def _breaking_point(supply: Supply, law: Law, broken: list[tuple[Breach, Recipe, int, Stress]]) -> str:
    """Lower the first kind of stress on the cases that broke under it, until none is more than slightly
    off."""
    serious = [entry for entry in broken if entry[0].kind != "slight"] or broken
    same = [entry[1:] for entry in serious if entry[3].kind == serious[0][3].kind]
    stress = same[-1][2]
    for _, _, other in same:
        stress = other if other.milder_than(stress) else stress
    while milder := stress.milder():
        cases = (supply.stressed(recipe, place, milder) for recipe, place, _ in same[:3])
        kinds = {breach.kind for case in cases if (breach := examine(supply.caller, [law], case)[0].breach)}
        if kinds <= {"slight"} - {serious[0][0].kind}:
            return f"right up to {milder}{' (to 7 digits)' if kinds else ''}, broken at {stress}"
        stress = milder
    return f"right on ordinary data, broken at {stress}"


def explain(
    verdict: Verdict, tally: Tally, supply: Supply, origins: Origins, shrunk: dict[int, Breach]
) -> None:
    """`shrunk` is shared by an experiment's laws, as a call that misbehaves is one breach of them all."""
    caller, law, breaches = supply.caller, tally.law, tally.open_breaches()
    first = breaches[0]
    alike = [breach for breach in breaches if breach.kind == first.kind and breach.fragile == first.fragile]
    generated = [breach for breach in alike if breach is not tally.saved]
    verdict.status = "fragile" if first.fragile else "failed"

    shown = first
    if first is not tally.saved:
        same_tier = (breach for breach in alike if breach.case.tier == first.case.tier)
        smallest = min(same_tier, key=lambda breach: breach.case.values["X"].size)
        if id(smallest) not in shrunk:
            small = _shrunk(caller, law, smallest, BUDGET / 16 if first.fragile else BUDGET)
            shrunk[id(smallest)] = small if first.fragile else _confirmed(caller, law, small)
        shown = shrunk[id(smallest)]
    verdict.breach = replace(shown.plain(), case=replace(shown.case, tier=first.case.tier))

    hint = None
    if first.case.tier == "extreme":
        verdict.broken = tally.broken_extreme
        if broken := [
            (breach, *origins[id(breach.case)][1:]) for breach in breaches if id(breach.case) in origins
        ]:
            verdict.breaking_point = _breaking_point(supply, law, broken)
            hint = hint_from_stress({stress.kind for *_, stress in broken}) if len(broken) >= 2 else None
    else:
        hint = hint_for(caller, law, generated, shown)
    verdict.mistake, verdict.hint = hint or (None, None)
