"""From a law's failures to one that reads at a glance: small, confirmed, and with its cause."""

from dataclasses import dataclass, field, replace

import numpy as np

from unsupcheck._engine.cases import Cases
from unsupcheck._engine.hints import Hint, hint_for, hint_from_stress
from unsupcheck._engine.judging import examine, reexamine
from unsupcheck._engine.live import LiveSubject
from unsupcheck._engine.outcomes import Outcomes
from unsupcheck._engine.shrinking import BUDGET, Shrinker
from unsupcheck._model.verdict import Failure, Verdict
from unsupcheck.fixtures.case import SMALL, Case
from unsupcheck.properties.evidence import LIMIT, Evidence
from unsupcheck.properties.law import Law

_APPROXIMATE = 0.25
_STARTS = 4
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
    # A call that misbehaves is a failure of all the experiment's laws, and is shrunk once for them all.
    shrunk: dict[tuple[int, str], Failure] = field(default_factory=dict)

    def explain(self, verdict: Verdict, outcomes: Outcomes) -> None:
        law, failures = outcomes.law, outcomes.open_failures()
        first = failures[0]
        alike = [
            other
            for other in failures
            if (other.kind, other.fragile, other.symptom) == (first.kind, first.fragile, first.symptom)
        ]
        shown = first if first is outcomes.saved else self._smallest(law, alike)
        verdict.status = first.status
        verdict.failure = replace(shown.plain(), case=replace(shown.case, tier=first.case.tier))

        verdict.slight_errors = _like_an_approximation(alike)

        hint: Hint | None = None
        if first.case.tier != "extreme":
            fresh = [other for other in alike if other is not outcomes.saved]
            # The sizes stop growing at the first failure, so the shrunk case serves as a second.
            hint = hint_for(self.subject, law, fresh + [shown] * (first.case.tier == "large"), shown)
        else:
            verdict.broken = outcomes.broken_extreme
            if stressed := [failure for failure in failures if failure.case.stressed]:
                verdict.breaking_point = self._breaking_point(law, stressed)
            if len(stressed) >= 2:
                hint = hint_from_stress({failure.case.stressed.stress.kind for failure in stressed})
        verdict.mistake, verdict.hint = hint or (None, None)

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
        # Each crash costs a new process, and the report shows it for the plain call only.
        if law.on.planted or (failure.kind == "crashed" and law.on is not function.single):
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

    def _breaking_point(self, law: Law, failures: list[Failure]) -> str:
        """Lower the first kind of stress that broke cases, until none is more than slightly off."""
        serious = [failure for failure in failures if failure.kind != "slight"] or failures
        kind = serious[0].case.stressed.stress.kind
        same = [failure.case.stressed for failure in serious if failure.case.stressed.stress.kind == kind]
        stress = same[0].stress
        for other in same:
            stress = other.stress if other.stress.milder_than(stress) else stress
        while milder := stress.milder():
            cases = (self.cases.made_from(stressed.choices, milder) for stressed in same[:3])
            kinds = {failure.kind for case in cases if (failure := examine(self.subject, law, case).failure)}
            if kinds <= {"slight"} - {serious[0].kind}:
                return f"right up to {milder}{' (to 7 digits)' if kinds else ''}, broken at {stress}"
            stress = milder
        return f"right on ordinary data, broken at {stress}"
