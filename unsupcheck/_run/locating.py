"""From a cause to the line of a Python subject that it lies in. This never changes a verdict.

The best evidence is a single edit that mends the failing cases and breaks no other. Next comes the author's
last line in a traceback, or the statement at which the traces of a few failing cases depart from the oracle.
"""

import ast
import json
import re
import time
from collections import Counter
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
from unsupcheck._run.judge import Outcome, judge, observe
from unsupcheck._run.listing import Listing, Rewrite, place_at
from unsupcheck._run.subject import Connection, LiveSubject, OutOfTime, Probed, probe
from unsupcheck._run.trace import Departure, Trace
from unsupcheck._run.verdict import Failure, Place, Verdict
from unsupcheck._settings import Options
from unsupcheck._subject import Hello, InProcess, Reply, Transport
from unsupcheck._subject.worker.answering import REWRITING
from unsupcheck._subject.worker.calling import is_installed
from unsupcheck.fixtures.case import SMALL, Case, Values
from unsupcheck.properties.evidence import UNDECIDABLE
from unsupcheck.properties.intermediates import Intermediates, intermediates_of
from unsupcheck.properties.law import Law, by_experiment

_FAILING = 5  # cases that are looked for, besides the shrunk one
_TRACED = 3  # of them
_SEARCHED = 200  # cases, at most, to find them
_CASES, _CASES_OF_OTHER_EXPERIMENTS = 50, 4  # that an edit must not break
_MOST_LOST = 0.3  # of the cases on which a law held, those that an edit may leave undecided
_FIRST_SUSPECTS = 3
_LAST_RANK = 4  # of an edit, where one in a statement that is not suspected counts two more
_FRAME = re.compile(r'^File "(.*)", line (\d+),? in (\S+)$', re.MULTILINE)
# Such a statement gives a wrong value only for wrong arguments, so the fault lies before it.
_LIBRARY_CALL = re.compile(r"= [\w.]*\b(svd|eig|eigh|inv|cholesky|cdist|pdist)\([\w., ]*\)$")
_ZEROING = re.compile(r"(?<![\w.])0(\.0*)? *[*/]|(?<!\*)\* *0(\.0*)?(?![\w.])")  # it only switches a term off
_DEATHS = ("crashed", "hung", "exhausted")


def _written(value: Any) -> str:
    if value is None:
        return ""
    as_text: Any = {"float_kind": lambda number: f"{number:.6g}", "int_kind": str, "bool": str}
    text = np.array2string(value, separator=", ", formatter=as_text, threshold=24, edgeitems=2)
    return " ".join(text.split())


@dataclass
class _Rewritten(Transport):
    """Each call carries its rewrites, so that none outlasts it."""

    worker: Transport
    rewrites: Sequence[Rewrite]
    seconds: float = 0.0  # of processor time for a call, or 0 for no limit
    last: Values = field(default_factory=dict)  # the arguments of the last call

    @property
    def hello(self) -> Hello:
        return self.worker.hello

    def call(self, function: str, arguments: Values, *, seed: int, timeout: float) -> Reply:
        self.last, rewriting = arguments, {"functions": self.rewrites, "seconds": self.seconds}
        timeout = min(timeout, 1 + 10 * self.seconds) if self.seconds else timeout
        return self.worker.call(function, arguments | {REWRITING: rewriting}, seed=seed, timeout=timeout)

    def restart(self) -> None:
        self.worker.restart()

    def close(self) -> None:
        pass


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
        self.subject = self._through(self.transport)

    def place(self) -> Place | None:
        found = None
        # Whatever goes wrong with code that we cannot follow, it costs only this explanation.
        with np.errstate(all="ignore"), suppress(Exception):
            for place in self._places():
                found = place or found
        return found

    def _places(self) -> Iterator[Place | None]:
        """On ever better evidence."""
        yield (found := self._from_the_traceback())
        if self.failure.kind in _DEATHS or not self.listing.sites:
            return
        yield (found := found or self._from_the_traces())
        # An edge case mostly needs a branch of its own. Edited code may crash, so it needs a worker.
        if not (found and found.line and self.failure.edge) and not isinstance(self.transport, InProcess):
            yield self._from_an_edit()

    # Calls, each within the time that is left.

    def _through(self, transport: Transport) -> LiveSubject:
        connection = Connection(transport, self.options.timeout, deadline=self.end, end=self.end)
        return LiveSubject(self.probed, connection)

    def _ask(self, request: str, **arguments: Any) -> Any:
        reply = self.transport.call(request, arguments, seed=0, timeout=self.options.timeout)
        return json.loads(reply.outputs["values"].tobytes())

    def _observe(self, subject: LiveSubject, case: Case, law: Law | None = None) -> Any:
        if isinstance(observed := observe(subject, (law or self.law).on, case), OutOfTime):
            raise observed
        return observed

    def _cases(self, law: Law, count: int) -> Iterator[Case]:
        cases = Cases(self.probed, law.on, self.options).generated()
        return islice(cases, 1 if law.on.repeated else count)

    def _is_alike(self, failure: Failure) -> bool:
        return (failure.kind, failure.symptom) == (self.failure.kind, self.failure.symptom)

    @cached_property
    def failing(self) -> list[Failure]:
        """The shrunk case, and the first others that fail in the same way."""
        found, stop = [self.failure], time.time() + (self.end - time.time()) / 4
        for count, case in enumerate(self._cases(self.law, _SEARCHED)):
            if len(found) > (_FAILING if count < _CASES else _TRACED - 1) or time.time() > stop:
                break
            failure = judge(self.law, case, self._observe(self.subject, case)).failure
            if failure and self._is_alike(failure) and failure.edge <= self.failure.edge:
                found.append(failure)
        return found

    @cached_property
    def listing(self) -> Listing:
        self.transport.call("_start_watching", {}, seed=0, timeout=self.options.timeout)
        try:
            self._observe(self.subject, self.failure.case)
        finally:
            ran = self._ask("_stop_watching")["ran"]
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

    # The traces.

    def _trace(self, listing: Listing, case: Case) -> tuple[Trace, Values]:
        """Of the experiment's last call, with its arguments."""
        noting = _Rewritten(self.transport, listing.noting)
        self._observe(self._through(noting), case)
        given = [value for value in noting.last.values() if isinstance(value, np.ndarray)]
        return Trace(listing, self._ask("_notes"), given), noting.last

    @cached_property
    def trace(self) -> tuple[Trace, Values]:
        return self._trace(self.listing, self.failure.case)

    def _known(self, trace: Trace, arguments: Values) -> Intermediates | None:
        readings = list[Intermediates]()
        with suppress(*UNDECIDABLE, KeyError):  # a call may leave out what the oracle needs
            readings += intermediates_of(self.subject.function)(arguments, trace.seen)
        return max(readings, key=trace.count_right, default=None)

    def _suspects(self, failure: Failure) -> list[Departure]:
        got = np.asarray(failure.evidence[0].got if failure.evidence else "")
        if got.dtype.kind not in "fiu" and "NaN" not in failure.message:
            return []
        trace, arguments = self.trace if failure is self.failure else self._trace(self.listing, failure.case)
        if not failure.evidence:
            return trace.first_undefined()
        return trace.suspects(known, got) if (known := self._known(trace, arguments)) else []

    @cached_property
    def traced(self) -> list[Failure]:
        """Whole numbers, few rows and equal sizes come last, as they make values match by chance."""

        def doubts(failure: Failure) -> tuple[int, ...]:
            X, sizes = failure.case.X, self.subject.form.shape(failure.case.values)
            return failure.edge, not (X % 1).any(), len(X) < 6, -len(set(sizes)), X.size

        small = [one for one in self.failing if len(one.case.X) <= SMALL and one.case.X.ndim == 2]
        return sorted(small, key=doubts)[:_TRACED]

    @cached_property
    def suspects(self) -> list[list[Departure]]:
        return list(map(self._suspects, self.traced))

    def _from_the_traces(self) -> Place | None:
        """A line, if most cases depart at it for sure. Else its function, if none departs elsewhere."""
        firsts = [found[0] for found in self.suspects if found]
        for site, count in Counter(first.site for first in firsts).most_common(1):
            sure = [first for first in firsts if first.site is site and first.sure]
            if 2 * len(sure) > max(len(self.suspects), 2) and not _LIBRARY_CALL.search(
                ast.unparse(site.node)
            ):
                # The values must be those of the case that the report shows.
                expected, actual = map(_written, self.trace[0].sides(sure[0], self._known(*self.trace)))
                place = site.place(site.node.lineno)
                return replace(place, expected=expected, actual=actual) if expected != actual else place
            if count > 1 and all(first.site.function == site.function for first in firsts):
                return site.place(0)
        return None

    # The edits.

    def _edits(self) -> list[Edit]:
        """The likeliest first: the usual slips, in the statements that are suspected most."""
        first = [one.site for found in self.suspects for one in found[:_FIRST_SUSPECTS]]
        later = [one.site for found in self.suspects for one in found]
        variables = self.trace[0].variables

        def rank(edit: Edit) -> int:
            return edit.rank + (edit.site not in first) + (edit.site not in later) if later else edit.rank

        order = dict.fromkeys([*first, *later, *variables, *self.listing.sites])
        edits = (edit for site in order for edit in edits_of(site, variables.get(site, {})))
        edits = (edit for edit in edits if not _ZEROING.search(edit.text))
        return sorted((edit for edit in edits if rank(edit) <= _LAST_RANK), key=rank)

    def _mends(self, rewrite: Rewrite, seconds: float) -> bool:
        """To leave a case undecided is not to mend it."""
        undecided = 0
        for count, failure in enumerate(self.failing):
            edited = self._through(_Rewritten(self.transport, [rewrite], seconds + bool(count)))
            outcome = judge(self.law, failure.case, self._observe(edited, failure.case))
            undecided += not outcome.trials
            if (outcome.failure and not outcome.failure.fragile) or 2 * undecided > count:
                return False
        return True

    def _outcomes(self, edited: LiveSubject) -> Iterator[tuple[Law, Outcome, Outcome]]:
        """Before and after the edit: on the cause's experiment and a plain call, and briefly on others."""
        groups = by_experiment(law for law in self.laws if not law.lacks(self.probed.traits))
        most = min(_CASES, self.options.goal(slow=self.subject.function.slow))
        for laws in sorted(groups, key=lambda laws: self.law not in laws):
            main = self.law in laws or laws[0].on is self.subject.function.single
            cases = self._cases(laws[0], most if main else _CASES_OF_OTHER_EXPERIMENTS)
            # Where no trace shows that an edit ruins the fit, only planted data does.
            telling = laws[0].on.planted and not self._known(*self.trace)
            for case in cases if main or telling or not laws[0].on.repeated else ():
                after, before = self._observe(edited, case, laws[0]), None
                for law in laws:
                    outcome = judge(law, case, after)
                    if outcome.failure or not outcome.trials:
                        before = self._observe(self.subject, case, law) if before is None else before
                        yield law, judge(law, case, before), outcome
                    else:
                        yield law, Outcome(), outcome

    def _breaks(self, rewrite: Rewrite) -> bool:
        """Whether the cause is still there, or the edit does harm that no other fault accounts for."""
        connection = self._through(_Rewritten(self.transport, [rewrite])).connection
        edited = LiveSubject(probe(connection, self.probed.variant), connection)  # the fault misleads probes
        mended, decided, lost = {verdict.id for verdict in self.cause}, Counter[Law](), Counter[Law]()
        uncovered, broken_anyway = set[tuple[Law, str]](), set[tuple[Law, str]]()
        for law, before, after in self._outcomes(edited):
            decided[law] += bool(before.trials or after.trials)
            lost[law] += bool(before.trials and not after.trials)
            if (failure := after.failure) and not failure.fragile and failure.edge <= self.failure.edge:
                if (law.id in mended and self._is_alike(failure)) or (before.trials and not before.failure):
                    return True
                alike = before.failure and before.failure.kind == failure.kind
                (broken_anyway if alike else uncovered).add((law, failure.kind))
        return bool(uncovered - broken_anyway) or any(
            lost[law] > 1 + _MOST_LOST * decided[law] for law in lost
        )

    def _strays(self, edited: Listing) -> bool:
        """Whether a value that was right no longer is. Few laws may apply, and then they miss that."""
        for failure in self.traced[:1]:
            before, arguments = self._trace(self.listing, failure.case)
            after, _ = self._trace(edited, failure.case)
            counts = [one.count_right(self._known(one, arguments)) for one in (before, after)]
            return counts[0] > counts[1]
        return False

    def _from_an_edit(self) -> Place | None:
        # Any edit may take a random start elsewhere, and so mend a case or two by chance.
        enough = (
            len(self.failing) >= _TRACED or self.law.on.repeated or "seed" not in self.subject.form.inputs
        )
        suspected, timed = {found[0].site for found in self.suspects if found}, self._through(self.transport)
        self._observe(timed, self.failure.case)
        for edit in (edit for edit in self._edits() if enough or edit.site in suspected):
            rewrite = edit.site.routine.with_line(edit.line, edit.text)
            with suppress(UsageError):  # edited code may break the contract
                if self._mends(rewrite, 0.03 + 10 * timed.connection.seconds):
                    edited = self.listing.edited(edit.site.routine, edit.line, edit.text)
                    if not (self._strays(edited) or self._breaks(rewrite)):
                        return self._place_of(edit, edited)
        return None

    def _place_of(self, edit: Edit, edited: Listing) -> Place:
        """With the first value of that statement which the edit changes."""
        place, site = edit.site.place(edit.line), edited.sites[self.listing.sites.index(edit.site)]
        moved = edit.text.strip() == place.text
        place = replace(place, edit=edit.text.strip() + "  # after the loop, not in it" * moved)
        with suppress(OutOfTime):
            after, before = self._trace(edited, self.failure.case)[0], self.trace[0]
            for pair in zip(after.values_of(site), before.values_of(edit.site)):
                expected, actual = map(_written, pair)
                if expected != actual:
                    return replace(place, expected=expected, actual=actual)
        return place
