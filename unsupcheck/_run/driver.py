"""A whole run, from subjects to results."""

import math
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, product
from queue import SimpleQueue
from time import perf_counter, time
from typing import IO, Any, NamedTuple

import hypothesis

from unsupcheck import _messages
from unsupcheck._adapt.inference import Inferred, with_wrapper
from unsupcheck._files import RUN, discard
from unsupcheck._messages import UsageError, suggestion
from unsupcheck._run.explanation import advise, declaring_for
from unsupcheck._run.judge import Misfit, Outcome, as_pinned, judge, observe, pin_of, reexamine, same_kind
from unsupcheck._run.known import Known, known_for
from unsupcheck._run.own_laws import all_laws
from unsupcheck._run.results import Results
from unsupcheck._run.saved import Saved, describe, path_for, read_case, replay_flags, same_origin, write_case
from unsupcheck._run.search import Search
from unsupcheck._run.subject import (
    BoundSubject,
    Connection,
    LiveSubject,
    Probed,
    Variant,
    probe,
    variants,
    warnings,
)
from unsupcheck._run.verdict import Declaring, Failure, Verdict, selected, title
from unsupcheck._settings import LAST_RUN, Options, Source
from unsupcheck._subject import Hello, InProcess, Transport, connect, load
from unsupcheck._subject.process import environment, own_group
from unsupcheck.fixtures.case import Case, without
from unsupcheck.properties.evidence import Declined, Refused
from unsupcheck.properties.law import Experiment, Law, by_experiment

# ---- The one way from a subject and its laws to verdicts.
#
# A plan says which cases the laws meet: `Search` for a check, and `OneCase` for an audit or a single test.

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


# ---- Engines at work: one in this process, or one in each of several.
#
# Not multiprocessing's pools: they run the user's script again in each process, and Ctrl-C reaches them all.

# Applies the method of that name to each item, and yields the results as they come.
Spread = Callable[[str, Iterable[Any]], Iterator[Any]]
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


def _send(stream: IO[bytes], message: Any) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def serve() -> None:
    """The life of one parallel job. Both ends of its pipes are ours: the subject has its own process."""
    requests, replies, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with suppress(EOFError, BrokenPipeError), closing(pickle.load(requests)()) as worker:
        while True:
            method, item = pickle.load(requests)
            try:
                reply = getattr(worker, method)(item)
            except UsageError as error:
                reply = error
            except Exception:
                reply = RuntimeError(traceback.format_exc())
            _send(replies, reply)


class _Job:
    def __init__(self, build: Callable[[], Any]) -> None:
        self._unsent = [build]  # a large table would block until the process is up
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment(),
            **own_group(),
        )

    def ask(self, method: str, item: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        messages, self._unsent = [*self._unsent, (method, item)], []
        try:
            for message in messages:
                _send(self.process.stdin, message)
            reply = pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise UsageError(f"one of the parallel jobs ended with code {self.process.wait()}") from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self) -> None:
        with suppress(OSError):  # from flushing to a process that has ended
            self.process.__exit__(None, None, None)


@contextmanager
def processes(build: Callable[[], Any], count: int) -> Iterator[Spread]:
    """Each process works with what `build` makes there."""
    idle: SimpleQueue[_Job] = SimpleQueue()

    def apply(method: str, item: Any) -> Any:
        job = idle.get()
        try:
            return job.ask(method, item)
        finally:
            idle.put(job)

    def spread(method: str, items: Iterable[Any]) -> Iterator[Any]:
        return (done.result() for done in as_completed([threads.submit(apply, method, i) for i in items]))

    # In reverse: ending the processes frees the threads that wait for them, and then their pipes can close.
    with ExitStack() as pipes, ThreadPoolExecutor(count) as threads, ExitStack() as running:
        for _ in range(count):
            job = pipes.enter_context(closing(_Job(build)))
            running.callback(job.process.terminate)
            idle.put(job)
        yield spread


@contextmanager
def engines(engine: Engine, subject: Any) -> Iterator[Spread]:
    """This engine for one job, or else a process with an engine of its own for each."""
    if engine.options.jobs == 1:
        with closing(engine):
            yield lambda method, items: map(getattr(engine, method), items)
    else:
        with processes(partial(Engine, subject, engine.options, engine.end), engine.options.jobs) as spread:
            yield spread


# ---- A whole run: which tasks there are, what earlier runs left for them, and what this one leaves.

Progress = Callable[[list[Verdict], int, int], None]  # new verdicts, laws done, laws in all


class Check:
    def __init__(self, subject: Source | Any, options: Options, worker: Transport | None = None) -> None:
        """`worker` is one that was started for this subject ahead of time."""
        if options.jobs > 1 and not isinstance(subject, Source):
            raise UsageError("several jobs need the subject as a file or a module's name, not as an object")
        if options.jobs > 1 and any(isinstance(law, Law) for law in options.laws):
            raise UsageError("several jobs need your laws as a file, not as objects")
        inferred = with_wrapper(subject, options) if isinstance(subject, Source) else Inferred(subject)
        if inferred.source is not subject:
            subject, worker = inferred.source, None
        self.subject, self.options, self.engine = subject, options, Engine(worker or subject, options)
        self.laws = self.engine.laws
        self.origin = describe(subject, options.declared)
        self.known: Known = known_for(subject, self.origin, options)
        self.report = Results(
            self.origin["name"],
            options,
            warnings=[*inferred.warnings, *self.known.warnings],
            inferred=list(inferred.notes),
            hypothesis=hypothesis.__version__,
        )
        self.stopped_by: BaseException | None = None
        self.from_python = False  # so that advice names arguments, and not flags
        self.declaring = Declaring()

    def select(self, hello: Hello) -> list[Variant]:
        offered, only = variants(hello, self.options.declared), self.options.only
        self.report.warnings += warnings(hello)
        self.report.versions = hello.versions
        self.declaring = declaring_for(
            self.subject, hello.conventions, self.options.declared, from_python=self.from_python
        )
        for pattern in only:
            if not any(variant.laws(self.laws.values(), (pattern,)) for variant in offered):
                own = [law.id for variant in offered for law in variant.laws(self.laws.values())]
                exists = any(selected(law_id, None, (pattern,)) for law_id in self.laws)
                functions = ", ".join(dict.fromkeys(variant.name for variant in offered))
                advice = (
                    f"The subject defines only: {functions}."
                    if exists
                    else suggestion(pattern, own, otherwise="See `unsupcheck laws`.")
                    + " A law of your own needs --laws FILE." * (not self.options.laws)
                )
                raise UsageError(f"--only {pattern!r} selects no law. {advice}")
        for law in self.laws.values():
            if law.file and not any(variant.function_name == law.function for variant in offered):
                self.report.warnings.append(
                    f"your law {law.id} was not run: the subject defines no {law.function}."
                )
        return [variant for variant in offered if self.laws_of(variant)]

    def command(self) -> str:
        """The same check from a shell."""
        origin, options = self.origin, self.options
        words = [origin["subject"]] if "subject" in origin and "as" not in origin else []
        words += ["--known", str(options.known)] if options.known else []
        words += [word for pattern in options.only for word in ("--only", pattern)]
        words += [word for law in options.laws if not isinstance(law, Law) for word in ("--laws", str(law))]
        words += ["--profile", options.profile]
        flags = f"{replay_flags(origin)} {Declaring('flag').text('', options.declared)}"
        return f"unsupcheck check {_messages.join(words)}{flags}".rstrip()

    def laws_of(self, variant: Variant) -> list[Law]:
        return variant.laws(self.laws.values(), self.options.only)

    def _saved_before(self, law_id: str, variant: str | None) -> list[Saved]:
        path = path_for(law_id, variant, self.origin, apart=self.options.among_many)
        if self.options.generated_only or self.options.table is not None or not path.exists():
            return []
        try:
            saved = read_case(path)
        except UsageError as error:
            self.report.warnings.append(f"a saved case was not run: {error}")
            return []
        return [saved] if same_origin(saved.origin, self.origin) else []

    def _known_for(self, variant: Variant, law_ids: tuple[str, ...]) -> list[Saved]:
        """The entries of these laws, and one of each accepted crash of the variant's other laws."""
        laws = {law.id for law in variant.laws(self.laws.values())}
        entries = [e for e in self.known.failures if e.law in laws and e.variant == variant.label]
        others = (e for e in entries if e.law not in law_ids and e.kind not in ("wrong", "slight"))
        crashes = {(*entry.fault[2:], entry.reason): entry for entry in others}
        return [entry for entry in entries if entry.law in law_ids] + list(crashes.values())

    def tasks(self, probed: Probed) -> list[Task]:
        label, tasks, variant = probed.variant.label, [], probed.variant
        calls_apart = selected(variant.function.valid_outputs.id, label, self.options.only)
        for laws in by_experiment(self.laws_of(probed.variant)):
            ids = tuple(law.id for law in laws)
            known = self._known_for(probed.variant, ids)
            accepted = {entry.fault for entry in known}  # so that a known failure costs one replay
            saved = [case for i in ids for case in self._saved_before(i, label) if case.fault not in accepted]
            tasks.append(Task(probed, ids, known, saved, calls_apart))
        return tasks

    def saved(self, verdict: Verdict) -> Saved:
        assert verdict.failure
        case, kind, law_file = verdict.failure.case, verdict.failure.kind, self.laws[verdict.id].file
        pin, edge = pin_of(verdict), verdict.failure.edge
        return Saved(
            verdict.id,
            verdict.variant,
            case,
            kind,
            self.origin,
            verdict.reason,
            law_file,
            pin,
            edge,
            verdict.cause,
        )

    def keep(self, verdict: Verdict) -> None:
        """Word its advice for this user, and save its case for `replay` and for the next run."""
        for number, one in enumerate([verdict, *verdict.further] if verdict.failure else ()):
            advise(one, self.declaring)
            try:
                path = write_case(self.saved(one), apart=self.options.among_many, number=number)
                one.replay, one.replay_flags = path.as_posix(), replay_flags(self.origin)
            except UsageError as error:
                self.report.warnings += [] if str(error) in self.report.warnings else [str(error)]

    def _scheduled(self, tasks: list[Task]) -> list[Task]:
        def experiment(task: Task) -> Experiment:
            return self.laws[task.law_ids[0]].on

        def applying(task: Task) -> int:
            return sum(not self.laws[law_id].lacks(task.probed.traits) for law_id in task.law_ids)

        if not self.options.max_time:  # the long ones first, so that no worker idles at the end
            return sorted(tasks, key=lambda task: self.options.jobs > 1 and not experiment(task).long)
        # A call tells the most where it feeds many laws, and the least where it is one trial of many.
        tasks = sorted(tasks, key=lambda task: (experiment(task).planted, -applying(task)))
        weights = [applying(task) + 1e-9 for task in tasks]
        return [
            task._replace(share=min(1, self.options.jobs * weight / sum(weights[place:])))
            for place, (task, weight) in enumerate(zip(tasks, weights))
        ]

    def _work(self, spread: Spread, progress: Progress) -> None:
        report = self.report
        hellos = spread("hello", [None] * self.options.jobs)  # so that all load the subject at once
        chosen = self.select(next(hellos))
        report.planned = [(law.id, variant.label) for variant in chosen for law in self.laws_of(variant)]
        progress([], 0, len(report.planned))
        found = {}
        for probed, seconds in spread("probe", chosen):
            found[probed.variant.key] = probed
            report.subject_seconds += seconds
        report.warnings += [note for variant in chosen for note in found[variant.key].notes]
        answered = [v.key for v in chosen if not (found[v.key].declined or found[v.key].fatal)]
        report.conventions = {key: found[key].conventions for key in answered}
        tasks = [task for variant in chosen for task in self.tasks(found[variant.key])]
        for verdicts, seconds in spread("run", self._scheduled(tasks)):
            report.subject_seconds += seconds
            report.laws += verdicts
            progress(verdicts, len(report.laws), len(report.planned))
        failing = {verdict.key for verdict in report.laws if verdict.failure}
        for key, probed in found.items():
            if probed.garbled and key not in failing:
                raise UsageError(
                    f"no verdict for {key}. One of its first calls went wrong ({probed.garbled}), "
                    "and none of the laws that ran met that again."
                )

    def run(self, progress: Progress = lambda *_: None, started: float | None = None) -> Results:
        """The report says so if the run was interrupted, or if the subject could not be used."""
        report, started = self.report, started or perf_counter()
        if budget := self.options.max_time:
            self.engine.end = time() + budget - (perf_counter() - started)
        discard(LAST_RUN, RUN)  # this run overwrites the cases that it points to
        try:
            with engines(self.engine, self.subject) as spread:
                self._work(spread, progress)
            report.complete = True
        except UsageError as error:
            self.stopped_by = error
            report.abort(str(error))
        except KeyboardInterrupt as interrupt:
            self.stopped_by = interrupt
            report.error = "interrupted: this report is incomplete"
        report.put_in_order()
        for verdict in report.laws:
            self.keep(verdict)
        report.regressions = self.known.regressions(report) if report.complete else []
        report.finish(perf_counter() - started)
        if report.complete and not (self.options.generated_only or self.options.among_many):
            with suppress(UsageError):  # `keep` has warned of a folder that cannot be written
                self.known.remember(report)
        return report


# ---- Many subjects in one run. Each has a report of its own, whatever happens to the others.


@dataclass(frozen=True)
class _Checker:
    options: Options

    def check(self, source: Source) -> Results:
        started = perf_counter()
        try:
            return Check(source, self.options).run(started=started)
        except UsageError as error:
            return Results(source.subject or "", self.options, error=str(error))

    def close(self) -> None:
        pass


def check_many(
    sources: Sequence[Source], options: Options, progress: Callable[[str, int, int], None]
) -> list[Results]:
    """In the order of the sources. Those that an interruption leaves unchecked say so."""
    all_laws(options.laws)  # a slip in these is not any one subject's
    jobs, found = min(options.jobs, len(sources)), {}
    budget = options.max_time and options.max_time * jobs / len(sources)
    each = replace(options, jobs=1, among_many=True, max_time=budget)
    try:
        with processes(partial(_Checker, each), jobs) as spread:
            for report in spread("check", sources):
                found[report.subject] = report
                progress(report.subject, len(found), len(sources))
    except KeyboardInterrupt:
        pass
    names = (source.subject or "" for source in sources)
    return [found[name] if name in found else Results(name, each, error="interrupted") for name in names]


# ---- One saved case, against the subject as it is now.


@dataclass(frozen=True)
class _Again:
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


def replay(source: Source, options: Options, saved: Saved, *, debug: bool = False) -> Verdict:
    source = with_wrapper(source, options).source
    module = load(source) if debug else None
    with closing(Engine(source, options)) as engine:
        if not (law := engine.laws.get(saved.law)):
            raise UsageError(
                f"there is no law {saved.law!r} any more. {suggestion(saved.law, engine.laws, '')}"
            )
        offered = (
            v for v in engine.variants() if (v.function_name, v.label) == (law.function, saved.variant)
        )
        if not (variant := next(offered, None)):
            raise UsageError(f"the subject does not define {title(law.function, saved.variant)}")
        subject = engine.subject(variant)
        if not debug:
            return next(verdicts(subject, [law], _Again(saved, options)))
        connection = Connection(InProcess(module, debug=True), options.timeout)
        return next(
            verdicts(LiveSubject(replace(subject.probed, fatal=None), connection), [law], OneCase(saved.case))
        )
