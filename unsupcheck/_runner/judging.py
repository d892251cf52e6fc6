"""One case through one experiment and its laws. Only here does a ratio meet the limit."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from unsupcheck._runner.calling import Caller
from unsupcheck.fixtures.case import Case, Values
from unsupcheck.properties.evidence import LIMIT, Evidence
from unsupcheck.properties.law import Law
from unsupcheck.properties.run import EPSILON, UNDECIDABLE, Misbehaved, Run, Undecided

# 1e-7 of the scale. A unit is at least about 4.5 eps times the scale, as each includes the growth of a sum.
SLIGHT = 1e8
_PARAMETERS = ("centers", "weights", "means", "covariances", "loadings", "noise", "components", "unmixing")
_DERIVED = {
    *("labels", "predicted", "inertia", "responsibilities"),
    *("log-likelihood", "scores", "transformed", "sources"),
}


@dataclass(frozen=True)
class Breach:
    """A law broken on a case."""

    case: Case
    kind: str  # wrong, slight, invalid, raised, crashed, hung or exhausted
    evidence: tuple[Evidence, ...] = ()  # what was past the limit, the worst first
    message: str = ""
    detail: str = ""
    run: Any = field(default=None, repr=False)  # the observation
    parameters: Values = field(default_factory=dict)  # returned ones, from which `expected` was worked out

    @property
    def fragile(self) -> bool:
        return self.kind == "slight" or self.case.tier == "extreme"

    @property
    def ratio(self) -> float:
        return self.evidence[0].ratio if self.evidence else np.inf

    def observed_by(self, caller: Caller) -> "Breach":
        """A call that misbehaved left no observation, but its arguments still tell something."""
        return self if self.run else replace(self, run=caller.on(self.case).unanswered(self.case.values))

    def plain(self) -> "Breach":
        return replace(self, run=None)


class Misfit(Undecided):
    """A saved case lacks what the experiment or the subject now needs."""


class Outcome(NamedTuple):
    trials: int = 0  # decided
    ratio: float | None = None  # None for exact laws
    breach: Breach | None = None
    undecided: Undecided | None = None


def misbehavior(case: Case, problem: Misbehaved) -> Breach:
    return Breach(case, problem.kind, message=str(problem), detail=problem.detail)


def _slight(evidence: Evidence, observed: Any) -> bool:
    run = observed[0] if isinstance(observed, tuple) else observed
    if not isinstance(run, Run) or run.eps != EPSILON["float64"]:
        return False
    # Where the unit is generous, as between duplicates, a modest ratio can still be a gross error.
    excess = np.where(evidence.ratios > LIMIT, evidence.excess, 0).max()
    if evidence.exact or excess >= 1e-7 * max(np.abs(evidence.expected).max(), run.spread, 1):
        return False
    # The centered unit grows with the offset, but what the user reads is on the scale of the spread.
    return evidence.ratio * (1 if run.raw else max(1, run.magnitude / (100 * run.spread + 1e-300))) < SLIGHT


def _parameters(evidence: Evidence, observed: Any) -> Values:
    outputs = observed.outputs if isinstance(observed, Run) and evidence.what in _DERIVED else {}
    return {name: outputs[name] for name in _PARAMETERS if name in outputs}


def judge(law: Law, case: Case, observed: Any) -> Outcome:
    findings: list[Evidence] = []
    with suppress(*UNDECIDABLE):  # what a law found before it gave up still stands
        findings.extend(law.check(observed))
    findings = [evidence for evidence in findings if evidence.ratio == evidence.ratio]
    if not findings:
        return Outcome()
    broken = sorted((evidence for evidence in findings if evidence.ratio > LIMIT), key=lambda e: -e.ratio)
    measured = [evidence.ratio for evidence in findings if not evidence.exact or evidence.ratio]
    breach = None
    if broken:
        kind = "slight" if _slight(broken[0], observed) else "wrong"
        breach = Breach(
            case.classified(), kind, tuple(broken), run=observed, parameters=_parameters(broken[0], observed)
        )
    return Outcome(findings[0].trials, max(measured, default=None), breach)


def examine(caller: Caller, laws: list[Law], case: Case) -> list[Outcome]:
    """The outcome for each of the laws, which share an experiment."""
    subject, values = caller.on(case), case.values
    with np.errstate(all="ignore"):
        if "earlier_X" in values:
            with suppress(Misbehaved, *UNDECIDABLE):
                subject(values, X=values["earlier_X"])
        try:
            observed = laws[0].on.perform(subject, values)
        except Misbehaved as problem:
            return [Outcome(1, np.inf, misbehavior(case.classified(), problem))] * len(laws)
        except UNDECIDABLE as reason:
            return [Outcome(undecided=reason if isinstance(reason, Undecided) else None)] * len(laws)
        return [judge(law, case, observed) for law in laws]


def reexamine(caller: Caller, law: Law, case: Case) -> Outcome:
    """A saved case again. A subject with a generator of its own may need several tries to go wrong."""
    drawing = "seed" in caller.variant.function.controls and "repeatable" not in caller.traits
    try:
        for _ in range(20 if drawing and not law.on.repeated else 1):
            if (outcome := examine(caller, [law], case)[0]).breach:
                break
    except (LookupError, AttributeError, TypeError, ValueError) as error:
        return Outcome(undecided=Misfit(f"{type(error).__name__}: {error}"))
    return outcome
