"""One experiment on one variant: all its cases, through all its selected laws."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np

from unsupcheck._run.cases import Cases, Pace, jump
from unsupcheck._run.explanation import Explainer
from unsupcheck._run.judge import (
    Accepted,
    Outcome,
    first_calls,
    judge,
    no_break,
    observe,
    recall,
    reexamine,
    turned_down,
)
from unsupcheck._run.saved import Saved
from unsupcheck._run.subject import LiveSubject, OutOfTime, TooLarge
from unsupcheck._run.tally import Tally
from unsupcheck._run.verdict import (
    NOT_DECIDED,
    OUT_OF_TIME,
    TOO_SLOW,
    Failure,
    Shape,
    Verdict,
)
from unsupcheck._settings import Options
from unsupcheck.fixtures.case import Case
from unsupcheck.fixtures.extremes import Size
from unsupcheck.properties.chance import Chance
from unsupcheck.properties.evidence import Declined, Misbehaved
from unsupcheck.properties.fields import Clusters
from unsupcheck.properties.fit import Observation
from unsupcheck.properties.law import Law, one_call

_FEWEST_CASES = 5  # on which a law may pass when --max-time cuts it short
# Each of these costs a new process, and a hang the timeout too. After so many, a region is given up.
_MOST_DEATHS = {"hung": 3, "exhausted": 1, "crashed": 3}
_ORDINARY = 50  # cases that must hold before a wrong value is put down to edge cases
_BRIEF = 1.5  # seconds for a small call that may well loop forever on NaN
_RARE_HANG = 8  # calls for each hang: with fewer, the first hang gives the region up


def _region(case: Case) -> str:
    case = case.classified()
    return "edge" if case.edge else case.tier


def _labels_alone(observed: Any) -> bool:
    return isinstance(observed, Observation) and all(
        isinstance(observed.fields[name], Clusters) for name in observed.outputs
    )


class _Found(Exception):
    """Carries the verdict that a search was waiting for."""


@dataclass(frozen=True)
class Search:
    """The plan of a check: look for a failure of each law, and explain those that turn up."""

    options: Options
    known: Sequence[tuple[Law, Saved]] = ()
    saved: Sequence[Saved] = ()  # by the last run
    until: Callable[[Failure], bool] | None = None  # end with the first such failure, as it was found
    share: float = 1.0  # of what is left of --max-time
    calls_apart: bool = False  # a call that goes wrong breaks valid-outputs alone, which is being checked too

    def __call__(self, subject: LiveSubject, laws: list[Law]) -> Iterator[Verdict]:
        search = _Searching(
            self, subject, Cases(subject.probed, laws[0].on, self.options), list(map(Tally, laws))
        )
        connection, started = subject.connection, time.time()
        seconds = self.share * (connection.end - started)
        try:
            search.repeat_earlier_failures()
            for stage, share in ((search.generate, 0.7), (search.grow, 0.8), (search.stress, 1.0)):
                connection.deadline = started + share * seconds
                stage()
        except _Found as found:
            yield found.args[0]
            return
        finally:
            connection.deadline = connection.end
        verdicts = list(map(search.verdict, search.laws))
        apart = search.calls if search.calls not in search.laws else None
        if apart and (calls := search.verdict(apart)).failure:
            verdicts[0].further, calls.further = [calls, *calls.further], []
        yield from verdicts


@dataclass
class _Searching:
    plan: Search
    subject: LiveSubject
    cases: Cases
    laws: list[Tally]
    deaths: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # kinds, by region
    tried: int = 0
    out_of_time: bool = False

    def __post_init__(self) -> None:
        self.explainer, self.goal = Explainer(self.subject, self.cases), self.cases.goal
        spared = self.subject.connection.spared.setdefault(self.subject.variant.key, {})
        self.chance = Chance(self.subject, self.subject.function.samples()[0], spared)
        valid = self.subject.function.valid_outputs
        own = next((tally for tally in self.laws if tally.law.id == valid.id), None)
        # What takes the calls that go wrong. Without it, they break every law that was waiting.
        self.calls = own or (Tally(valid) if self.plan.calls_apart else None)

    def _owner(self, tally: Tally, failure: Failure | None) -> Tally:
        return self.calls if self.calls and failure and not failure.evidence else tally

    def repeat_earlier_failures(self) -> None:
        """They are not counted, so that a second run reports what the first did."""
        own = {tally.law.id: tally for tally in self.laws}
        for entry in (entry for entry in self.plan.saved if entry.law in own):  # its law may be skipped now
            if failure := reexamine(self.subject, own[entry.law].law, entry.case).failure:
                self._recall(own[entry.law], entry, Outcome(1, failure=failure))
        for law, entry in self.plan.known:
            now = recall(self.subject, law, entry)
            if law.id in own:
                self._recall(own[law.id], entry, now)
            # A call that goes wrong does so under any law.
            if isinstance(now, Accepted) and not now.failure.evidence:
                for tally in [self.calls] if self.calls else self.laws:
                    tally.known_elsewhere.append(now)

    def _recall(self, tally: Tally, entry: Saved, now: Accepted | Outcome) -> None:
        owner = self._owner(tally, now.failure)
        if owner is not tally and now.failure:
            call = now.failure.of_the_call()
            now = replace(now, failure=call) if isinstance(now, Accepted) else now._replace(failure=call)
        owner.recall(entry, now)

    def generate(self) -> None:
        experiment = self.cases.experiment

        def wanted() -> float:
            most = 0 if self._given_up("ordinary") else max(map(self._wanted, self.laws))
            # One case that holds all the trials may be enough.
            return min(most, 1) if experiment.repeated and not experiment.settings else most

        for case, observed in self._observed(self.cases.fixed()):
            self._record(case, observed, self.laws)
        for case, observed in self._observed(self.cases.generated(), wanted):
            # Each law stops at its own goal, so its counts do not depend on which laws are selected.
            self._record(case, observed, [tally for tally in self.laws if self._wanted(tally) > 0])

    def stress(self) -> None:
        if standing := [tally for tally in self.laws if not tally.failed(edges_too=True)]:
            cases = (self.cases.made_from(*stressed) for stressed in self.cases.extreme())
            for case, observed in self._observed(cases):
                self._record(case, observed, standing)
            self._near_limits(standing)

    def _near_limits(self, laws: list[Tally]) -> None:
        connection = self.subject.connection
        timeout, hung = min(connection.timeout, max(_BRIEF, 20 * connection.slowest)), set(connection.hung)
        for case in self.cases.near_limits():
            observed = self._observe(case, replace(self.subject, timeout=timeout))
            if isinstance(observed, Misbehaved):
                if observed.kind == "hung":  # so brief a wait proves nothing
                    connection.hung = hung
                    return
                if no_break(Failure.of(case, observed)):
                    continue
            if case.stressed.stress.squares_overflow and _labels_alone(observed):
                self._warn_of_overflow(case, observed, laws)
            else:
                self._record(case, observed, laws)

    def _warn_of_overflow(self, case: Case, observed: Any, laws: list[Tally]) -> None:
        """Labels cannot show an infinity, so plain correct code is silently wrong here too."""
        for tally in [tally for tally in laws if judge(tally.law, case, observed).failure][:1]:
            tally.warnings.append(f"the labels are wrong, with no error, for {case.stressed.stress}")

    def _observed(
        self, cases: Iterable[Case], wanted: Callable[[], float] = lambda: math.inf
    ) -> Iterator[tuple[Case, Any]]:
        """While the subject works on one batch of cases, the caller judges the last and the next is drawn.

        `wanted` says how many more cases are sure to be needed. No more are begun, and the calls keep their
        order, so that the size of the batches changes no result.
        """
        transport, experiment, source = self.subject.connection.transport, self.cases.experiment, iter(cases)
        drawn, seen = list[Case](), list[tuple[Case, Any]]()
        while True:
            count = int(max(0, min(len(drawn), wanted() - len(seen))))
            batch, drawn = drawn[:count], drawn[count:]
            transport.forget()
            live = (case for case in batch if not self._abandoned(case))
            self.subject.connection.expect(
                call for case in live for call in first_calls(self.subject, experiment, case)
            )
            yield from seen
            # A case's calls must follow each other, since a fault may lie in what one leaves behind.
            size = transport.batch_size if experiment.perform is one_call else 1
            drawn += islice(source, int(max(0, min(size, wanted() - len(batch)) - len(drawn))))
            if not batch and not (drawn and wanted() > 0):
                return
            seen = []
            for case in batch:
                seen.append((case, self._observe(case, self.subject)))
                if isinstance(seen[-1][1], OutOfTime):
                    yield from seen
                    return

    def grow(self) -> None:
        """The large cases that the subject is fast enough for."""
        connection, patience = self.subject.connection, self.plan.options.patience
        patient = replace(self.subject, timeout=min(2 * patience, max(connection.timeout, patience)))
        pace = Pace(power=1 + self.subject.function.quadratic)
        for size in self.cases.sizes():
            if not (standing := self._standing()):
                return
            if pace.expected(size) > patience and not size.far:
                self._leave_out(size, standing)
            elif pace.expected(size) <= patience:
                for case in self.cases.of_size(size):
                    failures = self._try_large(case, size, patient, pace, standing)
                    if any(not failure.edge and failure.kind in _MOST_DEATHS for failure in failures):
                        return
                    if not any(failure.edge for failure in failures):
                        break

    def _try_large(
        self, case: Case, size: Size, patient: LiveSubject, pace: Pace, laws: list[Tally]
    ) -> list[Failure]:
        connection, started = self.subject.connection, time.time()
        before, observed = connection.seconds, self._observe(case, patient)
        pace.note(size, connection.seconds - before)
        if isinstance(observed, TooLarge):
            pace.note(size, max(time.time() - started, 2 * self.plan.options.patience))
            case, observed = jump(self.subject, self.cases.experiment, case) or (case, observed)
        elif size.past and turned_down(observed) and self._is_a_limit(size, patient):
            observed = Declined(str(observed))
        failures = self._record(case, observed, laws, counted=False)
        if size.past:  # it is an extra, so a gate must not fail because our own bounds decide nothing there
            for tally in laws:
                tally.coverage.missed.discard((self._shape(case), NOT_DECIDED))
        return failures

    def _shape(self, case: Case) -> Shape:
        return Shape(*self.subject.form.shape(case.values), case.X.dtype.name)

    def _is_a_limit(self, size: Size, patient: LiveSubject) -> bool:
        """Code that sets a limit turns down a few more rows too. Code that trips on a lone row does not."""
        larger = size._replace(rows=size.rows + 7, new_rows=size.new_rows and size.new_rows + 7)
        return turned_down(self._observe(next(self.cases.of_size(larger)), patient))

    def _leave_out(self, size: Size, laws: list[Tally]) -> None:
        k = (size.k or 0) * any(shape.k for tally in laws for shape in tally.coverage.decided)
        shape = Shape(size.rows, size.columns, k, "float32" if size.float32 else "float64")
        for tally in laws:
            tally.coverage.missed.add((shape, TOO_SLOW))

    def _abandoned(self, case: Case) -> bool:
        return bool(self.deaths) and self._given_up(_region(case))

    def _observe(self, case: Case, subject: LiveSubject) -> Any:
        """None where the case's region has been given up."""
        if self._abandoned(case):
            return None
        observed = observe(subject, self.cases.experiment, case)
        self.tried += 1
        self.out_of_time |= isinstance(observed, OutOfTime)
        if isinstance(observed, Misbehaved) and _region(case) in ("ordinary", "large"):
            with np.errstate(all="ignore"):
                observed.unlucky = self.chance.explains(observed)
        if isinstance(observed, Misbehaved) and observed.kind in _MOST_DEATHS:
            self.deaths[_region(case)].append(observed.kind)
        return observed

    def _record(self, case: Case, observed: Any, laws: list[Tally], *, counted: bool = True) -> list[Failure]:
        if observed is None:
            return []
        shape = self._shape(case)
        judged = [(tally, judge(tally.law, case, observed)) for tally in laws if tally is not self.calls]
        if self.calls:
            returned = self._of_the_call(case, observed)
            if isinstance(observed, Misbehaved):
                judged = [(tally, Outcome(undecided=observed)) for tally, _ in judged]
            if returned.failure or self.calls in laws or self.calls not in self.laws:
                judged.insert(0, (self.calls, returned))
        for tally, outcome in judged:
            if (failure := outcome.failure) and self.plan.until and self.plan.until(failure):
                label = self.subject.variant.label
                raise _Found(Verdict(tally.law.id, label, failure.status, failure=failure))
            tally.record(case, shape, outcome, counted=counted)
        return [outcome.failure for _, outcome in judged if outcome.failure]

    def _of_the_call(self, case: Case, observed: Any) -> Outcome:
        if not isinstance(observed, Misbehaved):
            return Outcome(undecided=observed) if isinstance(observed, Exception) else Outcome(1)
        failure = Failure.of(case.classified(), observed)
        plain = self.cases.experiment is self.subject.function.single
        return Outcome(1, math.inf, failure if plain else failure.of_the_call())

    def _wanted(self, tally: Tally) -> int:
        on_edges = tally.wrong and any(failure.edge for failure in tally.open_failures()[:1])
        return max(self.goal - tally.decided, min(self.goal, _ORDINARY) - tally.ordinary if on_edges else 0)

    def _standing(self) -> list[Tally]:
        """A failure on an edge case ends nothing."""
        return [tally for tally in self.laws if not tally.failed()]

    def _given_up(self, region: str) -> bool:
        def too_many(region: str) -> bool:
            deaths = Counter(self.deaths.get(region, ()))
            often_hung = deaths["hung"] * _RARE_HANG > self.tried
            return often_hung or any(deaths[kind] >= most for kind, most in _MOST_DEATHS.items())

        return bool(self.deaths) and (too_many("ordinary") or too_many(region))

    def _enough(self) -> float:
        """Decided cases for a pass. Settings that decide nothing show as gaps instead."""
        experiment = self.cases.experiment
        return 1 if experiment.settings else self.goal // experiment.effort / 2

    def verdict(self, tally: Tally) -> Verdict:
        verdict = Verdict(
            tally.law.id,
            self.subject.variant.label,
            "passed",
            decided=tally.decided,
            worst_ratio=tally.worst,
            broken=tally.broken,
            extreme=tally.extreme,
            margin=tally.margin,
            refused=tally.refused,
            declined=tally.declined,
            coverage=tally.coverage,
            out_of_time=self.out_of_time,
            warnings=tally.warnings,
            fixed=[entry.reason for entry in tally.fixed],
        )
        if tally.open_failures():
            self.explainer.explain(verdict, tally)
        elif known := tally.excusing():
            verdict.status, verdict.failure = "known", known[0][1].plain()
            verdict.edge = all(failure.edge for _, failure in known)
            verdict.reason = " ".join(dict.fromkeys(entry.reason for entry, _ in known))
        elif self.out_of_time and tally.decided < min(_FEWEST_CASES, self.goal):
            verdict.status, verdict.reason = "undecided", OUT_OF_TIME
        elif not self.out_of_time and tally.decided < self._enough():
            verdict.status = "undecided"
            why = "".join(f": {reason}" for reason, _ in tally.why_undecided.most_common(1))
            why = ": too many calls crashed or hung" if self.deaths else why
            verdict.reason = f"only {tally.decided} of {self.goal} cases could be decided{why}"
        return verdict
