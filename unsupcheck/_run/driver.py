"""The one driver of a run, from subjects to results.

A `Check` makes the tasks of one subject, whether all at once or as pytest asks for them, hands them to
engines and keeps the results.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from time import perf_counter, time
from typing import Any

import hypothesis

from unsupcheck import _messages
from unsupcheck._adapt.inference import Inferred, with_wrapper
from unsupcheck._adapt.steps import suspect_steps
from unsupcheck._files import RUN, discard
from unsupcheck._messages import UsageError, suggestion
from unsupcheck._run import sweep
from unsupcheck._run.engine import Again, Engine, OneCase, Task
from unsupcheck._run.explanation import advise, declaring_for
from unsupcheck._run.jobs import Jobs, can_fork, spare_jobs
from unsupcheck._run.judge import pin_of
from unsupcheck._run.known import Known, known_for
from unsupcheck._run.locating import Locator
from unsupcheck._run.reach import Reach, lines_not_run
from unsupcheck._run.results import Cause, Results
from unsupcheck._run.saved import Saved, describe, path_for, read_case, replay_flags, same_origin, write_case
from unsupcheck._run.subject import (
    Probed,
    Variant,
    variants,
    warnings,
    with_options,
)
from unsupcheck._run.verdict import Declaring, Verdict, option_label, selected, title
from unsupcheck._settings import LAST_RUN, Options, Settings, Source
from unsupcheck._subject import InProcess, Transport, load
from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.strategies import stream_of_choices
from unsupcheck.properties.catalogue import STEPWISE
from unsupcheck.properties.law import Experiment, Law, by_experiment

Progress = Callable[[str, int, int], None]  # what is being done, how much of it is, and of how much

_CASE = 0.002  # seconds for a case, with the quickest of subjects
_START = 0.1  # and for starting its worker
_SHARED_DRAWS = 200
_MOST_LOCATED = 3  # causes
_LOCATING_SHARE = 0.8  # of the time that the check took
_LEAST_LOCATING, _MOST_LOCATING = 1.5, 30.0  # seconds


def _silent(description: str, done: int, total: int) -> None:
    pass


class Check:
    """One subject's run: which tasks there are, what earlier runs left for them, and what this one leaves."""

    def __init__(self, subject: Source | Any, options: Options, worker: Transport | None = None) -> None:
        """`worker` is one that was started for this subject ahead of time."""
        several = (options.jobs or 1) > 1
        if several and not isinstance(subject, Source):
            raise UsageError("several jobs need the subject as a file or a module's name, not as an object")
        if several and any(isinstance(law, Law) for law in options.laws):
            raise UsageError("several jobs need your laws as a file, not as objects")
        inferred = with_wrapper(subject, options) if isinstance(subject, Source) else Inferred(subject)
        if inferred.source is not subject:
            subject, worker = inferred.source, None
        self.subject, self.options, self.engine = subject, options, Engine(worker or subject, options)
        self.laws, self.methods = self.engine.laws, inferred.methods
        self.origin = describe(subject, options.declared)
        self.known: Known = known_for(subject, self.origin, options)
        self.report = Results(
            self.origin["name"],
            options,
            warnings=[*inferred.warnings, *self.known.warnings],
            data=options.table_note,
            inferred=list(inferred.notes),
            hypothesis=hypothesis.__version__,
        )
        self.stopped_by: BaseException | None = None
        self.from_python = False  # so that advice names arguments, and not flags
        self.declaring = Declaring()
        self.chosen: list[Variant] = []
        self.to_sweep: list[Variant] = []
        self.probed: dict[str, Probed] = {}  # by variant
        self.found: dict[str, Verdict] = {}  # by title
        self._jobs = Jobs(self.engine, lambda: self.engine, 1, fork=False)
        self._progress: Progress = _silent
        self._located: list[float] = []  # the seconds spent on each cause

    def select(self) -> None:
        """Choose the variants, and plan their laws."""
        hello = self.engine.hello()
        offered, only = variants(hello, self.options.declared), self.options.only
        self.report.warnings += warnings(hello)
        self.report.versions = hello.versions
        self.declaring = declaring_for(
            self.subject, hello.conventions, self.options.declared, from_python=self.from_python
        )
        firsts = {variant.name: variant for variant in reversed(offered)}  # with its other choices as usual
        with_any = [variant for variant in reversed(firsts.values()) if sweep.offered(variant)]
        swept = [one for variant in with_any for one in self._swept(variant, sweep.singles(variant))]
        for pattern in only:
            if not any(variant.laws(self.laws.values(), (pattern,)) for variant in (*offered, *swept)):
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
        # An option that is selected alone is checked beside its default, to tell whose a failure is.
        named = {one.unswept.key for one in swept if one.unswept and self.laws_of(one)}
        for variant in (v for v in offered if v.key in named and not self.laws_of(v)):
            also = tuple(
                title(law.id, variant.label or "default") for one in swept for law in self.laws_of(one)
            )
            self.options = replace(self.options, only=(*self.options.only, *also))
        self.chosen = [variant for variant in offered if self.laws_of(variant)]
        self.to_sweep = [variant for variant in with_any if variant in self.chosen]
        self.report.planned = [(law.id, one.label) for one in self.chosen for law in self.laws_of(one)]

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
        usual = variant.unswept or variant
        chosen = {
            law.id for one in (usual, variant) for law in one.laws(self.laws.values(), self.options.only)
        }
        return sweep.laws_under(
            variant, (law for law in variant.laws(self.laws.values()) if law.id in chosen)
        )

    def _swept(self, variant: Variant, combinations: list[Values]) -> list[Variant]:
        hello = self.engine.hello()
        return [with_options(variant, swept, hello) for swept in combinations if self.options.sweep]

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
        labels = variant.label, (variant.unswept or variant).label  # the default's faults are an option's too
        entries = [e for e in self.known.failures if e.law in laws and e.variant in labels]
        others = (e for e in entries if e.law not in law_ids and e.kind not in ("wrong", "slight"))
        crashes = {(*entry.fault[2:], entry.reason): entry for entry in others}
        return [entry for entry in entries if entry.law in law_ids] + list(crashes.values())

    def _tasks(self, variant: Variant, wanted: Container[str] | None) -> Iterator[Task]:
        label = variant.label
        calls_apart = selected(variant.function.valid_outputs.id, label, self.options.only)
        names = {law.id: title(law.id, label) for law in self.laws_of(variant)}
        due = {
            i for i, name in names.items() if name not in self.found and (wanted is None or name in wanted)
        }
        due -= {v.id for v in self._of(variant.unswept) if v.status == "failed" and not v.edge}
        for laws in by_experiment(self.laws_of(variant)):
            if ids := tuple(law.id for law in laws if law.id in due):
                known = self._known_for(variant, tuple(law.id for law in laws))
                accepted = {entry.fault for entry in known}  # so that a known failure costs one replay
                saved = [
                    one for i in ids for one in self._saved_before(i, label) if one.fault not in accepted
                ]
                yield Task(self.probed[variant.key], ids, known, saved, calls_apart)

    def _of(self, variant: Variant | None) -> list[Verdict]:
        return [v for v in self.found.values() if variant and v.key == variant.key and not v.options]

    def saved(self, verdict: Verdict) -> Saved:
        assert verdict.failure
        failure = verdict.failure
        return Saved(
            verdict.id,
            verdict.variant,
            failure.case,
            failure.kind,
            self.origin,
            verdict.reason,
            self.laws[verdict.id].file,
            pin_of(verdict),
            failure.edge,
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

    def locate(self, causes: list[Cause]) -> None:
        """Look for the lines of the first few, in less time than their verdicts took."""
        causes = causes[: _MOST_LOCATED - len(self._located)]
        builtin = isinstance(self.subject, Source) and self.subject.builtin
        for cause in causes if causes and not builtin and self.engine.hello().python else ():
            first, started, spent = cause[0], perf_counter(), sum(self._located)
            allowed = _LOCATING_SHARE * (started - self.options.started - spent)
            left = min(min(max(allowed, _LEAST_LOCATING), _MOST_LOCATING) - spent, self.engine.end - time())
            end = time() + left * (1 if cause is causes[-1] else 0.8)
            self._progress("looking for the faulty line", len(self.found), len(self.report.planned))
            for probed in self.probed.values():
                if (probed.variant.function_name, probed.variant.label) == (first.function, first.variant):
                    laws, transport = (
                        probed.variant.laws(self.laws.values()),
                        self.engine.connection.transport,
                    )
                    first.explain(source=Locator(transport, probed, laws, cause, self.options, end).place())
            self._located.append(perf_counter() - started)

    def _goal(self, variant: Variant, experiment: Experiment) -> int:
        return self.options.goal(slow=variant.function.slow) * experiment.effort

    def _scheduled(self, tasks: list[Task]) -> list[Task]:
        def experiment(task: Task) -> Experiment:
            return self.laws[task.law_ids[0]].on

        def applying(task: Task) -> int:
            return sum(not self.laws[law_id].lacks(task.probed.traits) for law_id in task.law_ids)

        def length(task: Task) -> tuple[bool, int, int]:
            return experiment(task).long, self._goal(task.probed.variant, experiment(task)), applying(task)

        if not self.options.max_time:  # the long ones first, so that no job idles at the end
            return sorted(tasks, key=length, reverse=True) if self._jobs.count > 1 else tasks
        sure = min(self.options.jobs or 1, self._jobs.count)  # jobs that were not asked for may never start
        # A call tells the most where it feeds many laws, and the least where it is one trial of many.
        tasks = sorted(tasks, key=lambda task: (experiment(task).planted, -applying(task)))
        weights = [applying(task) + 1e-9 for task in tasks]
        return [
            task._replace(share=min(1, sure * weight / sum(weights[place:])))
            for place, (task, weight) in enumerate(zip(tasks, weights))
        ]

    def probe(self, chosen: list[Variant]) -> None:
        """Those of them that have not been probed."""

        def done(result: tuple[Probed, float]) -> None:
            self.probed[result[0].variant.key] = result[0]
            self.report.subject_seconds += result[1]

        new = [variant for variant in chosen if variant.key not in self.probed]
        self._jobs.spread("probe", new, done)
        for probed in (self.probed[variant.key] for variant in new if not variant.swept):
            self.report.warnings += probed.notes
            if not (probed.declined or probed.fatal):
                self.report.conventions[probed.variant.key] = probed.conventions
                self._note_scope(probed.variant)

    def _note_lines(self) -> None:
        """Those of each function that no variant runs. A subject that hangs or crashes is left alone."""

        def done(probed: Probed) -> None:
            self.probed[probed.variant.key] = probed

        failures = [
            (verdict.function, verdict.failure.kind) for verdict in self.found.values() if verdict.failure
        ]
        dying = {function for function, kind in failures if kind in ("hung", "crashed", "exhausted")}
        every = list(self.probed.values())
        self.probed |= {probed.variant.key: replace(probed, lines={}) for probed in every}
        self._jobs.spread(
            "watch", [p for p in every if p.lines and p.variant.function_name not in dying], done
        )
        for key, reach in self.report.reach.items():
            name = self.probed[key].variant.function_name
            reach.lines = lines_not_run(p for p in self.probed.values() if p.variant.function_name == name)

    def _note_scope(self, variant: Variant) -> None:
        """The first variant of each function stands for what they all reach."""
        if variant is not next(one for one in self.chosen if one.name == variant.name):
            return
        read, unread = self.methods.get(variant.name, ((), ()))
        self.report.reach[variant.key] = Reach(sweep.Swept(sweep.offered(variant)), unread)
        options = [option_label(*one) for swept in sweep.singles(variant) for one in swept.items()]
        self.report.scope[variant.key] = [
            *(f"the option {label}" for label in options if self.options.sweep),
            *(f"the method {name}" for name in read),
        ]

    def sweep(self, usual: list[Variant]) -> list[Verdict]:
        """Each value of their options alone, and beyond the quick profile each two. They must be settled."""
        usual = [variant for variant in usual if variant.key in self.report.reach]
        found = self._settle_swept([one for v in usual for one in self._swept(v, sweep.singles(v))])
        for variant in usual if not self.options.only else ():  # a few laws may decide nothing for it
            lost = {f"the option {label}" for label in self.report.reach[variant.key].options.gaps}
            self.report.scope[variant.key] = [p for p in self.report.scope[variant.key] if p not in lost]
        if self.options.profile == "quick":
            return found
        broken = [verdict.options for verdict in found if verdict.status == "failed"]
        combined = []
        for variant in usual:
            sound = [one for one in self.report.reach[variant.key].options.tried if one not in broken]
            combined += self._swept(variant, sweep.pairs(variant, sound))
        return found + self._settle_swept(combined)

    def _settle_swept(self, swept: list[Variant]) -> list[Verdict]:
        found, new = defaultdict[str, list[Verdict]](list), []

        def done(result: tuple[str, list[Verdict], float]) -> None:
            found[result[0]] += result[1]
            self.report.subject_seconds += result[2]
            self._progress(result[0], len(self.found), len(self.report.planned))

        self.probe(swept)
        tasks = [task._replace(among=len(swept)) for variant in swept for task in self._tasks(variant, None)]
        self._jobs.spread("run_swept", self._scheduled(tasks), done)
        for variant in swept:
            assert variant.unswept
            own = sorted(found[variant.key], key=lambda verdict: list(self.laws).index(verdict.id))
            accepted = [entry.reason for entry in self.known.failures if entry.variant == variant.label]
            for verdict in self.report.reach[variant.unswept.key].options.take(variant, own):
                verdict.fixed = [reason for reason in verdict.fixed if reason in accepted]
                if self._is_news(verdict, accepted):
                    self.found[verdict.title] = verdict
                    new.append(verdict)
        return new

    def _is_news(self, verdict: Verdict, accepted: list[str]) -> bool:
        """Not where the same law is broken with fewer options, or known without any."""
        if verdict.status != "failed":
            return bool(verdict.fixed) or any(reason in verdict.reason for reason in accepted)
        earlier = self.found.get(verdict.title)
        return not (
            earlier and earlier.failure and not earlier.failure.fragile and earlier.edge <= verdict.edge
        )

    def settle(self, chosen: list[Variant], wanted: Container[str] | None = None) -> None:
        """Give a verdict to each law of these variants, or each with a wanted title, that has none yet."""

        def done(result: tuple[list[Verdict], float]) -> None:
            self.found |= {verdict.title: verdict for verdict in result[0]}
            self.report.subject_seconds += result[1]
            self._progress(result[0][-1].title, len(self.found), len(self.report.planned))

        self.probe(chosen)
        tasks = [task for variant in chosen for task in self._tasks(variant, wanted)]
        self._jobs.spread("run", self._scheduled(tasks), done)
        for variant in chosen:
            failing = any(verdict.failure for verdict in self.found.values() if verdict.key == variant.key)
            if (garbled := self.probed[variant.key].garbled) and not failing:
                if wanted is None:
                    raise UsageError(
                        f"no verdict for {variant.key}. One of its first calls went wrong ({garbled}), "
                        "and none of the laws that ran met that again."
                    )
                self.settle([variant])  # another of its laws may meet it

    def _most_jobs(self) -> int:
        """Objects cannot be sent to another process, and a command may not expect to be started twice."""
        sendable = isinstance(self.subject, Source) and not any(
            isinstance(one, Law) for one in self.options.laws
        )
        return self.options.jobs or (spare_jobs() if sendable and not self.subject.command else 1)

    def _start(self) -> None:
        """Load the subject, and set further jobs going."""
        options, count = self.options, self._most_jobs()
        # The user's program or laws may hold anything, such as an open file that a copy must not share.
        if fork := count > 1 and not (self.from_python or options.laws) and can_fork():
            goal = min(options.goal(slow=False), _SHARED_DRAWS)
            list(islice(stream_of_choices(options.seed), goal))  # drawn once, for all the jobs
        self._jobs = Jobs(
            self.engine, partial(Engine, self.subject, options, self.engine.end), count, fork=fork
        )
        asked = perf_counter()
        self.select()
        # A subject that has kept us waiting has been loading for up to the whole run.
        load = perf_counter() - options.started if perf_counter() - asked > _START else _START
        goals = [self._goal(v, laws[0].on) for v in self.chosen for laws in by_experiment(self.laws_of(v))]
        self._jobs.engage(len(goals), unasked=not options.jobs, load=load, ahead=_CASE * sum(goals))

    def run(self, progress: Progress = _silent) -> Results:
        """The report says so if the run was interrupted, or if the subject could not be used."""
        report, started, self._progress = self.report, self.options.started, progress
        if budget := self.options.max_time:
            self.engine.end = time() + budget - (perf_counter() - started)
        discard(LAST_RUN, RUN)  # this run overwrites the cases that it points to
        try:
            try:
                self._start()
                progress("probing conventions", 0, len(report.planned))
                self.settle(self.chosen)
                self.sweep(self.to_sweep)
                report.laws = list(self.found.values())
                report.put_in_order()
                self.locate(report.causes)
                self._note_lines()
            finally:
                self._jobs.close()
                report.laws = report.laws or list(self.found.values())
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
        own = report.laws
        report.laws = [*self._failing_steps(), *own]
        report.finish(perf_counter() - started)
        if report.complete and not (self.options.generated_only or self.options.among_many):
            with suppress(UsageError):  # `keep` has warned of a folder that cannot be written
                self.known.remember(replace(report, laws=own))
        return report

    def _failing_steps(self) -> Iterator[Verdict]:
        """The helpers of a whole fit are judged only to explain why it is wrong, so they raise no alarm."""
        inferred = isinstance(self.subject, Source) and self.subject.wrapper
        if not (inferred and self.report.complete) or self.options.max_time or self.options.among_many:
            return
        wrong = {v.function for v in self.report.laws if v.status == "failed" and not v.edge}
        for whole in sorted(wrong & STEPWISE.keys() - {v.function_name for v in self.chosen if v.steps}):
            with suppress(UsageError):
                for source in suspect_steps(self.subject, self.options, whole):
                    options = replace(
                        self.options, only=(), jobs=1, known=None, laws=(), started=perf_counter()
                    )
                    laws = Check(source, options).run().laws
                    yield from laws if any(v.status == "failed" and not v.edge for v in laws) else ()

    def replay(self, saved: Saved, *, debug: bool = False) -> Verdict:
        """One saved case, against the subject as it is now."""
        if not (law := self.laws.get(saved.law)):
            raise UsageError(
                f"there is no law {saved.law!r} any more. {suggestion(saved.law, self.laws, '')}"
            )
        module = load(self.subject) if debug else None
        with closing(self.engine) as engine:
            task = Task(
                engine.probe(engine.variant_for(saved), watch=False)[0],
                (law.id,),
                plan=Again(saved, self.options),
            )
            if debug:  # the probes' calls are made in the worker, so that pdb stops at this case alone
                task = task._replace(probed=replace(task.probed, fatal=None), plan=OneCase(saved.case))
                return Engine(InProcess(module, debug=True), self.options).run(task)[0][0]
            verdict, self.probed[task.probed.variant.key] = engine.run(task)[0][0], task.probed
            self.locate([[verdict]] * (verdict.status == "failed"))
            return verdict


def with_table(settings: Settings) -> Settings:
    """With the rows of `data`, if that names a file."""
    if not isinstance(settings.data, str | os.PathLike):
        return settings
    from unsupcheck._tables import read_table
    from unsupcheck._tables.limits import check_magnitudes

    table = read_table(Path(settings.data), columns=settings.columns, options=settings)
    check_magnitudes(table.X, table.columns)
    return replace(settings, table=table.X, table_note=f"Cases come from {settings.data}. {table.note}")
