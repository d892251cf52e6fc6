"""From a law's failures to one that reads at a glance: small, confirmed, and with its cause."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from unsupcheck._engine.cases import Cases
from unsupcheck._engine.declaring import with_advice
from unsupcheck._engine.hints import hint_for, hint_from_stress
from unsupcheck._engine.judging import examine, reexamine
from unsupcheck._engine.live import LiveSubject
from unsupcheck._engine.narrowing import laws_on_the_same_calls, shared_inputs
from unsupcheck._engine.outcomes import Outcomes
from unsupcheck._engine.shrinking import BUDGET, Shrinker
from unsupcheck._model.verdict import Failure, Verdict
from unsupcheck.fixtures.case import SMALL, Case
from unsupcheck.properties.evidence import LIMIT, Evidence
from unsupcheck.properties.law import Law

_APPROXIMATE = 0.25
_STARTS = 4
_FURTHER = 2  # kinds of misbehavior that are shown beside the first
_FEW_ROWS = 6  # enough to follow by hand


def _like_an_approximation(failures: list[Failure]) -> bool:
    """Whether, on most of the failing cases, few labels are wrong or the values are not far off."""

    def near(evidence: Evidence) -> bool:
        broken = np.asarray(evidence.ratios) > LIMIT
        if evidence.yes_or_no:
            return bool(broken.mean() <= _APPROXIMATE)
        return bool(
            np.nanmax(np.abs(evidence.got - evidence.expected))
            <= _APPROXIMATE * np.abs(evidence.expected).max()
        )

    return 2 * sum(bool(f.evidence) and near(f.evidence[0]) for f in failures) > len(failures)


@dataclass
class Explainer:
    subject: LiveSubject
    cases: Cases
    # A call that misbehaves is shrunk once, even where it is a failure of several laws.
    shrunk: dict[tuple[int, str], Failure] = field(default_factory=dict)

    def explain(self, verdict: Verdict, outcomes: Outcomes) -> None:
        """The most telling kind of failure goes into the verdict, and other misbehavior beside it."""
        kinds = defaultdict(list)
        for failure in outcomes.open_failures():
            kinds[failure.kind, failure.fragile, failure.symptom].append(failure)
        first, *rest = kinds.values()
        others = [alike for alike in rest if not (alike[0].evidence or alike[0].fragile)][:_FURTHER]
        further = [
            replace(verdict, broken=0) for _ in others if outcomes.law is self.subject.function.valid_outputs
        ]
        for one, alike in zip([verdict, *further], [first, *others]):
            self._explain(one, outcomes, alike)
        verdict.further = further

    def _explain(self, verdict: Verdict, outcomes: Outcomes, alike: list[Failure]) -> None:
        law, first, hint = outcomes.law, alike[0], None
        fresh = [other for other in alike if other is not outcomes.saved]
        if first.case.tier == "extreme":
            verdict.broken = outcomes.broken_extreme
            if stressed := [failure for failure in outcomes.open_failures() if failure.case.stressed]:
                verdict.breaking_point, at_the_point = self._breaking_point(law, stressed)
                first, alike = at_the_point[0], at_the_point
            if len(stressed) >= 2:
                hint = hint_from_stress({failure.case.stressed.stress.kind for failure in stressed})
        shown = first if first is outcomes.saved else self._smallest(law, alike)
        if first.case.tier != "extreme":
            # The sizes stop growing at the first failure, so the shrunk case serves as a second.
            hint = hint_for(self.subject, law, fresh + [shown] * (first.case.tier == "large"), shown)
            hint = with_advice(hint, self.subject, law, fresh)
        verdict.status, verdict.edge = first.status, first.edge
        verdict.failure = replace(
            shown.plain(), case=replace(shown.case, tier=first.case.tier), edge=first.edge
        )
        verdict.slight_errors = _like_an_approximation(alike)
        verdict.mistake, verdict.hint, verdict.declare = hint or (None, None, None)
        if verdict.status == "failed":
            self._narrow(verdict, outcomes, fresh)

    def _narrow(self, verdict: Verdict, outcomes: Outcomes, failures: list[Failure]) -> None:
        ordinary = [failure for failure in outcomes.open_failures() if not (failure.edge or failure.fragile)]
        of_this_kind = sum(not failure.edge for failure in failures) / max(len(ordinary), 1)
        verdict.share = of_this_kind * outcomes.broken_ordinary / max(outcomes.ordinary, 1)
        if failures and not outcomes.law.on.planted:
            verdict.inputs = shared_inputs(self.subject.function, failures, outcomes.held)
        if failures and failures[0].evidence:
            verdict.same_calls_break = laws_on_the_same_calls(self.subject, failures)

    def _smallest(self, law: Law, failures: list[Failure]) -> Failure:
        """Shrinking can stall where every single edit hides the fault. Another start may get further."""
        same_tier = (failure for failure in failures if failure.case.tier == failures[0].case.tier)
        found = []
        for start in sorted(same_tier, key=lambda failure: failure.case.X.size)[:_STARTS]:
            found.append(self._shrunk_from(law, start))
            if law.on.planted or not start.evidence or not _FEW_ROWS < len(found[-1].case.X) <= SMALL:
                break
        return min(found, key=lambda failure: len(failure.case.X))

    def _shrunk_from(self, law: Law, start: Failure) -> Failure:
        key = id(start.case.values), law.id if start.evidence else ""
        if key not in self.shrunk:
            small = self._shrink(law, start, BUDGET / 16 if start.fragile else BUDGET)
            self.shrunk[key] = small if start.fragile else self._confirmed(law, small)
        return self.shrunk[key]

    def _shrink(self, law: Law, failure: Failure, budget: float, *, fresh: bool = False) -> Failure:
        def retry(case: Case) -> Failure | None:
            if fresh:
                self.subject.restart()
            return examine(self.subject, law, case).failure

        function, required = self.subject.function, self.subject.variant.signature.required
        # Each crash or hang costs a new process, and the plain call mostly shows the same one.
        if law.on.planted or (
            failure.kind in ("crashed", "hung") and self.cases.experiment is not function.single
        ):
            return failure
        spare = function.form.spare(failure.case.values, in_one_call=law.on is function.single)
        with np.errstate(all="ignore"):
            return Shrinker(failure, function, retry, budget).shrunk([n for n in spare if n not in required])

    def _in_a_fresh_process(self, law: Law, case: Case) -> Failure | None:
        self.subject.restart()
        return reexamine(self.subject, law, case).failure

    def _confirmed(self, law: Law, failure: Failure) -> Failure:
        """A fault that needs an earlier call keeps that call in its case."""
        case, key, stateless = failure.case, self.subject.variant.key, self.subject.connection.stateless
        if key in stateless or failure.kind in ("hung", "crashed") or case.X.ndim > 2:
            return failure
        if self._in_a_fresh_process(law, case):
            if not case.earlier:
                stateless.add(key)
            return failure
        if again := self._in_a_fresh_process(law, case.after(np.roll(case.X, 1, axis=0) * 2 + 1)):
            return self._shrink(law, again, budget=6, fresh=True)
        return replace(failure, detail=f"{failure.detail}\nIt did not fail again in a fresh process.".strip())

    def _breaking_point(self, law: Law, failures: list[Failure]) -> tuple[str, list[Failure]]:
        """Lower the first kind of stress that broke cases, until none is more than slightly off.

        The failures under that kind of stress come with it.
        """
        serious = [failure for failure in failures if failure.kind != "slight"] or failures
        kind = serious[0].case.stressed.stress.kind
        shown = [failure for failure in serious if failure.case.stressed.stress.kind == kind]
        same = [failure.case.stressed for failure in shown]
        if law.on is not self.cases.experiment:  # a call went wrong in this one, and only that is looked for
            law = replace(law, on=self.cases.experiment, check=lambda observed: ())
        stress = same[0].stress
        for other in same:
            stress = other.stress if other.stress.milder_than(stress) else stress
        while milder := stress.milder():
            cases = (self.cases.made_from(stressed.choices, milder) for stressed in same[:3])
            kinds = {failure.kind for case in cases if (failure := examine(self.subject, law, case).failure)}
            if kinds <= {"slight"} - {serious[0].kind}:
                return f"right up to {milder}{' (to 7 digits)' if kinds else ''}, broken at {stress}", shown
            stress = milder
        return f"right on ordinary data, broken at {stress}", shown
