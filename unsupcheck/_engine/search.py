"""One experiment on one variant: all its cases, through all its selected laws."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from unsupcheck._engine.cases import Cases
from unsupcheck._engine.explaining import Explainer
from unsupcheck._engine.judging import judge, observe, reexamine
from unsupcheck._engine.live import LiveSubject, TooLarge
from unsupcheck._engine.outcomes import Outcomes
from unsupcheck._model.options import PROFILES, Options
from unsupcheck._model.saved import Saved
from unsupcheck._model.verdict import Failure, Verdict
from unsupcheck.fixtures.case import Case
from unsupcheck.properties.evidence import Misbehaved
from unsupcheck.properties.law import Law

# Each of these costs a new process, and a hang the timeout too. After so many, a tier of data is given up.
_MOST_DEATHS = {"hung": 1, "exhausted": 1, "crashed": 3}


class _Found(Exception):
    """Carries the verdict that a search was waiting for."""


@dataclass(frozen=True)
class Search:
    """The plan of a check: look for a failure of each law, and explain those that turn up."""

    options: Options
    known: Sequence[Saved] = ()
    saved: Sequence[Saved] = ()  # by the last run
    until: Callable[[Failure], bool] | None = None  # end with the first such failure, as it was found

    def __call__(self, subject: LiveSubject, laws: list[Law]) -> Iterator[Verdict]:
        search = _Searching(
            self, subject, Cases(subject.probed, laws[0].on, self.options), list(map(Outcomes, laws))
        )
        try:
            search.repeat_earlier_failures()
            search.generate()
            search.stress()
            search.grow()
        except _Found as found:
            yield found.args[0]
            return
        finally:
            subject.connection.postponed.clear()
        yield from map(search.verdict, search.laws)


@dataclass
class _Searching:
    plan: Search
    subject: LiveSubject
    cases: Cases
    laws: list[Outcomes]
    deaths: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # their kinds, by tier
    stopped_early: bool = False

    def __post_init__(self) -> None:
        self.explainer, self.goal = Explainer(self.subject, self.cases), self.cases.goal

    def repeat_earlier_failures(self) -> None:
        """They are not counted, so that a second run reports what the first did."""
        for outcomes in self.laws:
            for entry in (entry for entry in self.plan.saved if entry.law == outcomes.law.id):
                outcomes.saved = reexamine(self.subject, outcomes.law, entry.case).failure
            for entry in (entry for entry in self.plan.known if entry.law == outcomes.law.id):
                outcomes.recall(entry, reexamine(self.subject, outcomes.law, entry.case))

    def generate(self) -> None:
        """While the subject works on one case, the last is judged and the next is made."""
        for case in self.cases.fixed():
            self._try(case, self.laws)
        connection, cases = self.subject.connection, self.cases.generated()
        upcoming = [next(cases, None)]
        while (
            (wanted := self._most_wanted()) > 0
            and not self._given_up("ordinary")
            and (drawn := upcoming.pop())
        ):
            # The last case, or one that holds all the trials, decides whether there is a next.
            overlap = wanted > 1 and not self.cases.experiment.repeated
            if overlap:
                connection.postponed.append(lambda: upcoming.append(next(cases, None)))
            observed = self._observe(drawn, self.subject)
            connection.catch_up()
            connection.postponed.append(partial(self._record_where_wanted, drawn, observed))
            if not overlap or isinstance(observed, Misbehaved):
                connection.catch_up()
            if not upcoming and self._most_wanted() > 0:
                upcoming.append(next(cases, None))
        connection.catch_up()

    def stress(self) -> None:
        standing = self._standing()
        for stressed in self.cases.extreme() if standing else ():
            self._try(self.cases.made_from(*stressed), standing)

    def grow(self) -> None:
        """Ever larger cases, until the next is expected to take too long."""
        connection, standing = self.subject.connection, self._standing()
        patience = PROFILES[self.plan.options.profile].patience
        patient = replace(self.subject, timeout=min(2 * patience, max(connection.timeout, patience)))
        power, took, last = 1 + self.subject.function.quadratic, 0.0, (1, 1)
        for case in self.cases.large() if standing else ():
            (m, d), before = case.X.shape, connection.seconds
            expected = took * (m / last[0]) ** power * max(1, d / last[1]) ** 0.5
            if expected > patience or isinstance(observed := self._observe(case, patient), TooLarge):
                self.stopped_early = True
                return
            self._record(case, observed, standing, counted=False)
            took, last = connection.seconds - before, (m, d)

    def _try(self, case: Case, laws: list[Outcomes]) -> None:
        self._record(case, self._observe(case, self.subject), laws)

    def _observe(self, case: Case, subject: LiveSubject) -> Any:
        """None where the case's tier has been given up."""
        if self.deaths and self._given_up(case.classified().tier):
            return None
        observed = observe(subject, self.cases.experiment, case)
        if isinstance(observed, Misbehaved) and observed.kind in _MOST_DEATHS:
            self.deaths[case.classified().tier].append(observed.kind)
        return observed

    def _record_where_wanted(self, case: Case, observed: Any) -> None:
        """Each law stops at its own goal, so its counts do not depend on which laws are selected."""
        self._record(case, observed, [outcomes for outcomes in self.laws if outcomes.decided < self.goal])

    def _record(self, case: Case, observed: Any, laws: list[Outcomes], *, counted: bool = True) -> None:
        for outcomes in laws if observed is not None else ():
            outcome = judge(outcomes.law, case, observed)
            if (failure := outcome.failure) and self.plan.until and self.plan.until(failure):
                raise _Found(
                    Verdict(outcomes.law.id, self.subject.variant.label, failure.status, failure=failure)
                )
            outcomes.record(case, outcome, counted=counted)

    def _most_wanted(self) -> int:
        return self.goal - min(outcomes.decided for outcomes in self.laws)

    def _standing(self) -> list[Outcomes]:
        return [outcomes for outcomes in self.laws if not outcomes.failed]

    def _given_up(self, tier: str) -> bool:
        def too_many(tier: str) -> bool:
            return any(self.deaths.get(tier, []).count(kind) >= most for kind, most in _MOST_DEATHS.items())

        if not self.deaths:
            return False
        return too_many("ordinary") or too_many(tier) or (too_many("degenerate") and not self._standing())

    def verdict(self, outcomes: Outcomes) -> Verdict:
        verdict = Verdict(
            outcomes.law.id,
            self.subject.variant.label,
            "passed",
            decided=outcomes.decided,
            worst_ratio=outcomes.worst,
            broken=outcomes.broken,
            extreme=outcomes.extreme,
            margin=outcomes.margin,
            refused=outcomes.refused,
            declined=outcomes.declined,
            rows=outcomes.rows,
            stopped_early=self.stopped_early,
            fixed=[entry.reason for entry in outcomes.fixed],
        )
        if outcomes.open_failures():
            self.explainer.explain(verdict, outcomes)
        elif outcomes.known:
            verdict.status, verdict.failure = "known", outcomes.known[0][1].plain()
            verdict.reason = " ".join(dict.fromkeys(entry.reason for entry, _ in outcomes.known))
        elif 2 * outcomes.decided < self.goal // self.cases.experiment.effort:
            verdict.status = "undecided"
            verdict.reason = (
                f"{outcomes.decided} of the {self.goal} cases wanted could be decided"
                f" ({outcomes.refused} refused, {outcomes.declined} declined)"
            )
        return verdict
