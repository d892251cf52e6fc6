"""The one way from a subject and its laws to verdicts.

A plan says which cases the laws meet: `Search` for a check, and `OneCase` for an audit or a single test.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, product
from typing import Any, NamedTuple

from unsupcheck._engine.accepted import same_kind
from unsupcheck._engine.judging import Outcome, judge, observe
from unsupcheck._engine.live import Connection, LiveSubject
from unsupcheck._engine.own_laws import all_laws
from unsupcheck._engine.probes import probe
from unsupcheck._engine.search import Search
from unsupcheck._engine.subject import BoundSubject, Probed
from unsupcheck._engine.variants import Variant, variants
from unsupcheck._inference.inferring import with_wrapper
from unsupcheck._model.options import Options
from unsupcheck._model.saved import Saved
from unsupcheck._model.source import Source
from unsupcheck._model.verdict import Failure, Verdict
from unsupcheck._transport import Hello, InProcess, Transport, connect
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
    if law.lacks(probed.traits):
        return replace(verdict, reason=probed.variant.function.why_skipped(law, probed.traits))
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


class Task(NamedTuple):
    """Laws that share an experiment, on one variant, with the cases that failed them before."""

    probed: Probed
    law_ids: tuple[str, ...]
    known: list[Saved]
    saved: list[Saved]
    calls_apart: bool  # valid-outputs is among the run's laws, and takes every call that goes wrong
    share: float = 1.0  # of the time that is left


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

    def hello(self, _: None = None) -> Hello:
        return self.connection.transport.hello

    def variants(self) -> list[Variant]:
        return variants(self.hello(), self.options.declared)

    def subject(self, variant: Variant) -> LiveSubject:
        return LiveSubject(probe(self.connection, variant), self.connection)

    def probe(self, variant: Variant) -> tuple[Probed, float]:
        """With the seconds spent inside the subject."""
        before = self.connection.seconds
        probed = probe(self.connection, variant)
        garbled = self.connection.garbled.get(variant.key, "")
        return replace(probed, garbled=garbled), self.connection.seconds - before

    def run(self, task: Task) -> tuple[list[Verdict], float]:
        before, fatal = self.connection.seconds, task.probed.fatal
        subject, laws = LiveSubject(task.probed, self.connection), [self.laws[i] for i in task.law_ids]
        known = [(self.laws[entry.law], entry) for entry in task.known]
        search = Search(self.options, known, task.saved, share=task.share, calls_apart=task.calls_apart)
        found = {verdict.id: verdict for verdict in verdicts(subject, laws, search)}
        valid = subject.function.valid_outputs.id
        for verdict in found.values() if fatal and task.calls_apart else ():
            if verdict.failure and verdict.id != valid:
                found[verdict.id] = Verdict(
                    verdict.id, verdict.variant, "undecided", reason="no call returned"
                )
        for entry, verdict in product(task.known if fatal else (), found.values()):
            if verdict.failure and same_kind(Failure(entry.case, entry.kind), verdict.failure):
                verdict.status, verdict.reason = "known", entry.reason
        return list(found.values()), self.connection.seconds - before

    def close(self) -> None:
        if "connection" in vars(self):
            self.connection.transport.close()
