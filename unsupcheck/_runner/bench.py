"""What one process does for a run: it holds the line to the subject, probes variants and runs jobs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from unsupcheck._options import Options
from unsupcheck._runner.calling import Line
from unsupcheck._runner.cases import Supply
from unsupcheck._runner.job import run_job
from unsupcheck._runner.judging import Breach
from unsupcheck._runner.probes import Probed, probe
from unsupcheck._runner.tally import covers
from unsupcheck._runner.variants import Variant
from unsupcheck._runner.verdict import Verdict
from unsupcheck._saved import Saved
from unsupcheck._transport import Hello, InProcess, Source, connect
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.catalogue import LAWS
from unsupcheck.properties.law import FLAGS, Law


@dataclass(frozen=True)
class Task:
    """Laws that share an experiment, on one variant, with the cases that failed them before."""

    probed: Probed
    law_ids: tuple[str, ...]
    known: list[Saved]
    saved: list[Saved]


def _unlocking(law: Law, traits: frozenset[str]) -> str:
    lacking = law.lacks(traits)
    for need in lacking:
        if need in ("exact", "textbook", "white"):
            return FLAGS[need if "exact" in traits else "exact"]
    options = [[FLAGS.get(word, word).replace("+", " with ") for word in need.split("|")] for need in lacking]
    return "needs " + "; ".join(" or ".join(words) for words in options)


def without_calls(probed: Probed, law: Law) -> Verdict | None:
    verdict = Verdict(law.id, probed.variant.label, "skipped")
    if probed.declined:
        return replace(verdict, reason="the subject declines this variant")
    if law.lacks(probed.traits):
        return replace(verdict, reason=_unlocking(law, probed.traits))
    return (
        replace(verdict, status="failed", decided=1, broken=1, breach=probed.fatal) if probed.fatal else None
    )


def shown(values: Values, variant: Variant) -> Values:
    return {name: v for name, v in values.items() if name != "seed" or name in variant.signature.arguments}


class Bench:
    def __init__(self, subject: Source | Any, options: Options) -> None:
        self.subject, self.options = subject, options

    @cached_property
    def line(self) -> Line:
        transport = connect(self.subject) if isinstance(self.subject, Source) else InProcess(self.subject)
        return Line(transport, self.options.timeout)

    def hello(self, _: None = None) -> Hello:
        return self.line.transport.hello

    def probe(self, variant: Variant) -> tuple[Probed, float]:
        """With the seconds spent inside the subject."""
        before = self.line.seconds
        return probe(self.line, variant), self.line.seconds - before

    def run(self, task: Task) -> tuple[list[Verdict], float]:
        before, probed = self.line.seconds, task.probed
        settled = {law_id: without_calls(probed, LAWS[law_id]) for law_id in task.law_ids}
        for entry in task.known if probed.fatal else ():
            verdict = settled[entry.law]
            if verdict and verdict.breach and covers(Breach(entry.case, entry.kind), verdict.breach):
                verdict.status, verdict.reason = "known", entry.reason
        verdicts = [verdict for verdict in settled.values() if verdict]
        if laws := [LAWS[law_id] for law_id, verdict in settled.items() if not verdict]:
            supply = Supply(probed.caller(self.line), laws[0].on, self.options)
            verdicts += run_job(supply, laws, task.known, task.saved)
        for verdict in verdicts:
            if verdict.breach:
                verdict.counterexample = shown(verdict.breach.case.values, probed.variant)
        return verdicts, self.line.seconds - before

    def close(self) -> None:
        if "line" in vars(self):
            self.line.transport.close()
