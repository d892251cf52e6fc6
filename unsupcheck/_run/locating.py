"""From a cause to the line of a Python subject that it lies in. This never changes a verdict.

The best evidence is a single edit that mends the failing cases and breaks no other. Next comes the author's
last line in a traceback, or the statement at which the traces of a few failing cases depart from the oracle.
"""

import ast
import json
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from unsupcheck._messages import UsageError
from unsupcheck._run.cases import Cases
from unsupcheck._run.edits import Edit, edits_of
from unsupcheck._run.judge import examine, judge, observe
from unsupcheck._run.listing import Listing, Rewrite, place_at
from unsupcheck._run.subject import Connection, LiveSubject, OutOfTime, Probed
from unsupcheck._run.trace import Departure, Trace
from unsupcheck._run.verdict import Failure, Place, Verdict
from unsupcheck._settings import Options
from unsupcheck._subject import InProcess, Transport
from unsupcheck._subject.worker.answering import REWRITING
from unsupcheck._subject.worker.calling import is_installed
from unsupcheck.fixtures.case import SMALL, Case, Values
from unsupcheck.properties.evidence import UNDECIDABLE
from unsupcheck.properties.intermediates import Intermediates, intermediates_of
from unsupcheck.properties.law import Law, by_experiment

_FAILING = 5  # cases that are looked for, besides the shrunk one
_TRACED = 3  # of them
_FEWEST_MENDED = 3  # with fewer, an edit may mend them by chance
_CASES, _CASES_OF_OTHER_EXPERIMENTS = 50, 4  # that an edit must not break
_FIRST_SUSPECTS = 3
_FRAME = re.compile(r'^File "(.*)", line (\d+),? in (\S+)$', re.MULTILINE)
_DEATHS = ("crashed", "hung", "exhausted")


def _written(value: Any) -> str:
    if value is None:
        return ""
    as_text = {"float_kind": lambda number: f"{number:.6g}", "int_kind": str, "bool": str}
    return " ".join(
        np.array2string(value, separator=", ", formatter=as_text, threshold=24, edgeitems=2).split()
    )


@dataclass(frozen=True)
class _Rewritten(LiveSubject):
    """Each call carries its rewrites, so that none outlasts it."""

    rewrites: Sequence[Rewrite] = ()
    seconds: float = 0.0  # of processor time for a call, or 0 for no limit
    calls: list[Values] = field(default_factory=list)  # their arguments

    def _sent(self, arguments: Values) -> Values:
        self.calls[:] = [arguments]
        return super()._sent(arguments) | {REWRITING: {"functions": self.rewrites, "seconds": self.seconds}}


@dataclass
class Locator:
    transport: Transport
    probed: Probed
    laws: list[Law]  # of the variant
    cause: Sequence[Verdict]
    options: Options
    end: float  # by time.time()

    def __post_init__(self) -> None:
        first = self.cause[0]
        assert first.failure
        self.failure, self.law = first.failure, next(law for law in self.laws if law.id == first.id)
        self.connection = Connection(self.transport, self.options.timeout, deadline=self.end, end=self.end)
        self.subject = LiveSubject(self.probed, self.connection)

    def place(self) -> Place | None:
        found = None
        # Whatever goes wrong with code that we cannot follow, it costs only this explanation.
        with np.errstate(all="ignore"), suppress(Exception):
            for place in self._places():
                found = place or found
        return found

    def _places(self) -> Iterator[Place | None]:
        """On ever better evidence."""
        yield (crash := self._from_the_traceback())
        if self.failure.kind not in _DEATHS and self.listing.sites:
            yield crash or self._from_the_traces()
            # Edited code may crash or spoil the caller's objects, so it needs a process of its own.
            if not isinstance(self.transport, InProcess):
                yield self._from_an_edit()

    def _ask(self, request: str, **arguments: Any) -> Any:
        if (left := self.end - time.time()) <= 0:
            raise OutOfTime
        reply = self.transport.call(request, arguments, seed=0, timeout=left + 0.1)
        return json.loads(reply.outputs["values"].tobytes()) if reply.outputs else {}

    def _observe(self, subject: LiveSubject, law: Law, case: Case) -> Any:
        if isinstance(observed := observe(subject, law.on, case), OutOfTime):
            raise observed
        return observed

    @cached_property
    def listing(self) -> Listing:
        self._ask("_start_watching")
        try:
            self._observe(self.subject, self.law, self.failure.case)
        finally:
            reply = self.transport.call("_stop_watching", {}, seed=0, timeout=self.options.timeout)
        ran = json.loads(reply.outputs["values"].tobytes())["ran"] if reply.outputs else {}
        return Listing.of({file: self._ask("_source", file=file) for file in ran if ran[file]}, ran)

    def _from_the_traceback(self) -> Place | None:
        frames = _FRAME.findall(self.failure.detail.partition("The end of its stderr")[0])
        for file, line, function in reversed(frames):
            site = None if self.failure.kind in _DEATHS else self.listing.site_at(file, int(line))
            if site or not is_installed(file):
                lines = self._ask("_source", file=file)
                # A `raise` only reports what went wrong before it, or rejects the input on purpose.
                reports = site and isinstance(site.node, ast.Raise | ast.Assert)
                return place_at(file, lines, 0 if reports else int(line), site.function if site else function)
        return None

    def _cases(self, law: Law, count: int) -> Iterator[Case]:
        cases = Cases(self.probed, law.on, self.options)
        return islice(cases.generated(), 1 if law.on.repeated else min(count, cases.goal))

    @cached_property
    def failing(self) -> list[Failure]:
        """The shrunk case, and the first others that fail in the same way."""
        found, stop = [self.failure], time.time() + (self.end - time.time()) / 4
        for case in self._cases(self.law, _CASES):
            if len(found) > _FAILING or time.time() > stop:
                break
            failure = judge(self.law, case, self._observe(self.subject, self.law, case)).failure
            if failure and (failure.kind, failure.symptom) == (self.failure.kind, self.failure.symptom):
                found += [failure] * (self.failure.edge or not failure.edge)
        return found

    def _trace(self, listing: Listing, case: Case) -> tuple[Trace, Values]:
        """Of the experiment's last call, with its arguments."""
        subject = _Rewritten(self.probed, self.connection, rewrites=listing.noting)
        self._observe(subject, self.law, case)
        (arguments,) = subject.calls
        given = [value for value in arguments.values() if isinstance(value, np.ndarray)]
        return Trace(listing, self._ask("_notes"), given), arguments

    @cached_property
    def trace(self) -> tuple[Trace, Values]:
        return self._trace(self.listing, self.failure.case)

    def _known(self, trace: Trace, arguments: Values) -> Intermediates | None:
        readings = list[Intermediates]()
        with suppress(*UNDECIDABLE, KeyError):  # a call may leave out what the oracle needs
            readings += intermediates_of(self.subject.function)(arguments, trace.seen)
        return trace.reading(readings) if len(readings) > 1 else next(iter(readings), None)

    def _suspects(self, failure: Failure) -> list[Departure]:
        got = np.asarray(failure.evidence[0].got if failure.evidence else "")
        if got.dtype.kind not in "fiu" and "NaN" not in failure.message:
            return []
        trace, arguments = self.trace if failure is self.failure else self._trace(self.listing, failure.case)
        if not failure.evidence:
            return trace.first_undefined()
        return trace.suspects(known, got) if (known := self._known(trace, arguments)) else []

    @cached_property
    def suspects(self) -> list[list[Departure]]:
        """For each of a few cases. Whole numbers and few rows come last, as they match by chance."""
        small = [
            failure for failure in self.failing if len(failure.case.X) <= SMALL and failure.case.X.ndim == 2
        ]
        small.sort(key=lambda f: (f.edge, not (f.case.X % 1).any(), len(f.case.X) < 6, f.case.X.size))
        return [self._suspects(failure) for failure in small[:_TRACED]]

    def _from_the_traces(self) -> Place | None:
        """A line, if most cases depart at it, and it stands for a known value or is the only suspect."""
        telling = [found for found in self.suspects if found]
        sites = {found[0].site for found in telling}
        if 2 * len(telling) <= len(self.suspects) or len({site.function for site in sites}) > 1:
            return None
        site, sure = telling[0][0].site, sum(len(f) == 1 or f[0].stands_for is not None for f in telling)
        if len(sites) > 1 or 2 * sure <= len(telling):
            return site.place(0)
        # The values must be those of the case that the report shows.
        departure = max((found[0] for found in telling), key=lambda one: one.stands_for is not None)
        expected, actual = map(_written, self.trace[0].sides(departure, self._known(*self.trace)))
        sides = {"expected": expected, "actual": actual} if expected != actual else {}
        return replace(site.place(site.node.lineno), **sides)

    def _edits(self) -> list[Edit]:
        """The likeliest first: the usual slips, in the statements that are suspected most."""
        first = [one.site for found in self.suspects for one in found[:_FIRST_SUSPECTS]]
        later = [one.site for found in self.suspects for one in found]
        trace = self.trace[0]
        ran = [*trace.variables, *(site for site in self.listing.sites if site not in trace.variables)]
        order = list(dict.fromkeys([*first, *later, *ran]))
        edits = [edit for site in order for edit in edits_of(site, trace.variables.get(site, {}))]
        return sorted(edits, key=lambda edit: edit.rank + (edit.site not in first) + (edit.site not in later))

    def _mends(self, edited: _Rewritten) -> bool:
        """To leave a case undecided is not to mend it."""
        undecided = 0
        for count, failure in enumerate(self.failing):
            outcome = judge(self.law, failure.case, self._observe(edited, self.law, failure.case))
            undecided += not outcome.trials
            if (outcome.failure and not outcome.failure.fragile) or 2 * undecided > count:
                return False
            edited = replace(edited, seconds=max(edited.seconds, 1))
        return True

    def _breaks(self, edited: _Rewritten) -> bool:
        """Whether a law of the cause is still broken, or another one is on a case where it held."""
        groups = by_experiment(law for law in self.laws if not law.lacks(self.probed.traits))
        mended = {verdict.id for verdict in self.cause if verdict.failure and verdict.failure.evidence}
        for laws in sorted(groups, key=lambda laws: self.law not in laws):
            main = self.law in laws or laws[0].on is self.subject.function.single
            count = _CASES if main else _CASES_OF_OTHER_EXPERIMENTS
            for case in self._cases(laws[0], count) if main or not laws[0].on.repeated else ():
                observed = self._observe(edited, laws[0], case)
                for law in laws:
                    failure = judge(law, case, observed).failure
                    if not failure or failure.fragile or failure.edge > self.failure.edge:
                        continue
                    if law.id in mended and failure.evidence:
                        return True
                    if (before := examine(self.subject, law, case)).trials and not before.failure:
                        return True
        return False

    def _from_an_edit(self) -> Place | None:
        suspected = {one.site for found in self.suspects for one in found[:1]}
        broken = max(len(self.failing), sum(verdict.broken for verdict in self.cause))
        enough = broken >= _FEWEST_MENDED or self.law.on.repeated
        edits, before = (
            [edit for edit in self._edits() if enough or edit.site in suspected],
            self.connection.seconds,
        )
        self._observe(self.subject, self.law, self.failure.case)
        seconds = 0.03 + 10 * (self.connection.seconds - before)
        for edit in edits:
            rewrites = [edit.site.routine.with_line(edit.line, edit.text)]
            edited = _Rewritten(
                self.probed, self.connection, 1 + 10 * seconds, rewrites=rewrites, seconds=seconds
            )
            with suppress(UsageError):
                if self._mends(edited) and not self._breaks(replace(edited, seconds=0)):
                    return self._place_of(edit)
        return None

    def _place_of(self, edit: Edit) -> Place:
        """With the first value of that statement which the edit changes."""
        site, place = edit.site, edit.site.place(edit.line)
        moved = edit.text.strip() == place.text
        place = replace(place, edit=edit.text.strip() + "  # after the loop, not in it" * moved)
        routines = [r.edited(edit.line, edit.text) if r is site.routine else r for r in self.listing.routines]
        with suppress(OutOfTime):
            listing = Listing(routines)
            same = listing.sites[self.listing.sites.index(site)]
            after, before = self._trace(listing, self.failure.case)[0], self.trace[0]
            pairs = zip(after.values_of(same), before.values_of(site))
            for expected, actual in (map(_written, pair) for pair in pairs):
                if expected != actual:
                    return replace(place, expected=expected, actual=actual)
        return place
