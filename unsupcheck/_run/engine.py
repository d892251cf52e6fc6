"""From laws to verdicts, in one process.

`verdicts` takes laws through a plan, which says which cases they meet: `Search` for a check, `OneCase` for an
audit or a single test, and `Again` for a replay. An `Engine` does that for each `Task`.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, product
from typing import Any, NamedTuple

from unsupcheck._adapt.inference import with_wrapper
from unsupcheck._messages import UsageError
from unsupcheck._run import sweep
from unsupcheck._run.judge import Misfit, Outcome, as_pinned, judge, observe, reexamine, same_kind
from unsupcheck._run.own_laws import all_laws
from unsupcheck._run.reach import watched, with_constants
from unsupcheck._run.saved import Saved
from unsupcheck._run.search import Search
from unsupcheck._run.subject import (
    BoundSubject,
    Connection,
    LiveSubject,
    Probed,
    Variant,
    probe,
    variants,
    with_options,
)
from unsupcheck._run.verdict import Failure, Verdict, title
from unsupcheck._settings import Options, Source
from unsupcheck._subject import Hello, InProcess, Transport, connect
from unsupcheck.fixtures.case import Case, without
from unsupcheck.properties.evidence import Declined, Refused
from unsupcheck.properties.law import Law

Plan = Callable[[Any, list[Law]], Iterator[Verdict]]


def verdicts(subject: BoundSubject, laws: list[Law], plan: Plan) -> Iterator[Verdict]:
    """One for each of the laws, which share an experiment."""
    settled = {law.id: _without_calls(subject.probed, law) for law in laws}
    statements, left = {law.id: law.statement for law in laws}, [law for law in laws if not settled[law.id]]
    for verdict in chain(filter(None, settled.values()), plan(subject, left) if left else ()):
        verdict.statement = statements[verdict.id]
        for one in (verdict, *verdict.further):
            values = one.failure.case.values if one.failure else None
            # Experiments count their seeds from the case's, even where the subject takes none.
            named = "seed" in subject.variant.signature.arguments
            one.counterexample = values if named or not values else without(values, "seed")
        yield verdict


def _without_calls(probed: Probed, law: Law) -> Verdict | None:
    verdict = Verdict(law.id, probed.variant.label, "skipped")
    if probed.declined:
        why = probed.why_declined and f": {probed.why_declined}"
        return replace(verdict, reason=f"the subject declines this variant{why}")
    if lacking := law.lacks(probed.traits):
        function = probed.variant.function
        if reason := function.why_it_does_not_apply(law, probed.traits):
            return replace(verdict, reason=reason)
        ways = [[set(way) - probed.traits for way in need.ways] for need in lacking]
        return replace(verdict, reason=function.what_it_needs(lacking), lacks=ways)
    return (
        replace(verdict, status="failed", decided=1, broken=1, failure=probed.fatal) if probed.fatal else None
    )


def verdict_of(subject: BoundSubject, law: Law, outcome: Outcome) -> Verdict:
    """On the strength of one case."""
    verdict = Verdict(
        law.id, subject.variant.label, "passed", decided=outcome.trials, worst_ratio=outcome.ratio
    )
    if failure := outcome.failure:
        return replace(verdict, status=failure.status, broken=1, failure=failure)
    if outcome.trials:
        return verdict
    refused, declined = (int(isinstance(outcome.undecided, kind)) for kind in (Refused, Declined))
    return replace(
        verdict, status="undecided", reason=str(outcome.undecided or ""), refused=refused, declined=declined
    )


@dataclass(frozen=True)
class OneCase:
    case: Case
    starting: Callable[[str], None] = lambda law_id: None

    def __call__(self, subject: BoundSubject, laws: list[Law]) -> Iterator[Verdict]:
        observed = observe(subject, laws[0].on, self.case)
        for law in laws:
            self.starting(law.id)
            yield verdict_of(subject, law, judge(law, self.case, observed))


@dataclass(frozen=True)
class Again:
    """After the probes' calls, as in a check, and then as a process's first call."""

    saved: Saved
    options: Options

    def __call__(self, subject: LiveSubject, laws: list[Law]) -> Iterator[Verdict]:
        (law,) = laws
        outcome = reexamine(subject, law, self.saved.case)
        if isinstance(outcome.undecided, Misfit):
            raise UsageError(
                f"the saved case does not fit {law.id} ({outcome.undecided}); run `unsupcheck check`"
            )
        if not outcome.failure:
            subject.restart()
            outcome = reexamine(subject, law, self.saved.case)
        verdict = verdict_of(subject, law, outcome)
        verdict.explain(hint=self._cause(subject, law, outcome.failure) if outcome.failure else None)
        yield verdict

    def _cause(self, subject: LiveSubject, law: Law, failure: Failure) -> str | None:
        """One small case fits many mistakes, so take what the check found, or else search briefly."""
        if self.saved.cause is not None and as_pinned(subject, law, self.saved, failure):
            return self.saved.cause or None
        if failure.kind not in ("wrong", "invalid"):
            return None
        (found,) = Search(replace(self.options, profile="quick"))(subject, [law])
        return found.hint if found.failure and same_kind(found.failure, failure) else None


class Task(NamedTuple):
    """Laws that share an experiment, on one variant, with the cases that failed them before."""

    probed: Probed
    law_ids: tuple[str, ...]
    known: Sequence[Saved] = ()
    saved: Sequence[Saved] = ()
    calls_apart: bool = False  # valid-outputs is among the run's laws, and takes every call that goes wrong
    share: float = 1.0  # of the time that is left
    plan: Plan | None = None  # in place of a search
    among: int = 1  # the swept variants that share one budget with this one


class Engine:
    """One process's part of a run: it connects to a live subject, probes it and runs tasks."""

    def __init__(self, subject: Source | Transport | Any, options: Options, end: float = math.inf) -> None:
        """`end` is when --max-time runs out, by time.time()."""
        self._subject, self.options, self.end = subject, options, end

    @cached_property
    def laws(self) -> dict[str, Law]:
        return all_laws(self.options.laws)

    @cached_property
    def connection(self) -> Connection:
        subject = self._subject
        if isinstance(subject, Source):
            subject = connect(with_wrapper(subject, self.options).source, self.options.start_timeout)
        transport = subject if isinstance(subject, Transport) else InProcess(subject)
        return Connection(transport, self.options.timeout, deadline=self.end, end=self.end)

    def hello(self) -> Hello:
        return self.connection.transport.hello

    def variants(self) -> list[Variant]:
        return variants(self.hello(), self.options.declared)

    def variant_for(self, saved: Saved) -> Variant:
        """The one that a case was saved on, which may be one of the sweep."""
        function, label = saved.law.partition(".")[0], saved.variant
        for variant in (variant for variant in self.variants() if variant.function_name == function):
            if variant.label == label:
                return variant
            if swept := sweep.from_label(variant, label or ""):
                return with_options(variant, swept, self.hello())
        raise UsageError(f"the subject does not define {title(function, label)}")

    def subject(self, variant: Variant) -> LiveSubject:
        return LiveSubject(probe(self.connection, variant), self.connection)

    def probe(self, variant: Variant, watch: bool = True) -> tuple[Probed, float]:
        """With the seconds spent inside the subject."""
        before = self.connection.seconds
        try:
            probed = probe(self.connection, variant)
        except UsageError as error:
            if not variant.swept:
                raise
            probed = Probed(variant, {}, frozenset(), declined=True, why_declined=str(error))
        if watch:
            probed = with_constants(self.connection, probed)
        garbled = self.connection.garbled.get(variant.key, "")
        return replace(probed, garbled=garbled), self.connection.seconds - before

    def watch(self, probed: Probed) -> Probed:
        return watched(self.connection, probed, self.options)

    def run(self, task: Task) -> tuple[list[Verdict], float]:
        before, fatal = self.connection.seconds, task.probed.fatal
        subject, laws = LiveSubject(task.probed, self.connection), [self.laws[i] for i in task.law_ids]
        known = [(self.laws[entry.law], entry) for entry in task.known]
        swept = subject.variant.swept and not task.plan
        options = sweep.with_budget(self.options, subject.variant, task.among) if swept else self.options
        search = Search(options, known, task.saved, share=task.share, calls_apart=task.calls_apart)
        try:
            found = {verdict.id: verdict for verdict in verdicts(subject, laws, task.plan or search)}
        except UsageError as error:
            if not swept:
                raise
            found = {
                i: Verdict(i, subject.variant.label, "undecided", reason=str(error)) for i in task.law_ids
            }
        valid = subject.function.valid_outputs.id
        for verdict in found.values() if fatal and task.calls_apart else ():
            if verdict.failure and verdict.id != valid:
                found[verdict.id] = Verdict(
                    verdict.id, verdict.variant, "undecided", reason="no call returned"
                )
        for entry, verdict in product(task.known if fatal else (), found.values()):
            if verdict.failure and same_kind(Failure(entry.case, entry.kind), verdict.failure):
                verdict.status, verdict.reason = "known", entry.reason
        every = [one for verdict in found.values() for one in (verdict, *verdict.further)]
        settled = (
            [sweep.settled(subject, self.laws[one.id], one, options) for one in every] if swept else None
        )
        return settled or list(found.values()), self.connection.seconds - before

    def run_swept(self, task: Task) -> tuple[str, list[Verdict], float]:
        """With its variant's key, since a verdict may turn out to belong to another."""
        return task.probed.variant.key, *self.run(task)

    def close(self) -> None:
        if "connection" in vars(self):
            self.connection.transport.close()
