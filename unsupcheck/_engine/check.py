"""A whole run: which tasks there are, what earlier runs left for them, and what this one leaves."""

from collections.abc import Callable
from contextlib import suppress
from time import perf_counter, time
from typing import Any

import hypothesis

from unsupcheck._engine.accepted import pin_of
from unsupcheck._engine.declaring import advise, declaring_for
from unsupcheck._engine.engine import Engine, Task
from unsupcheck._engine.parallel import Spread, engines
from unsupcheck._engine.subject import Probed
from unsupcheck._engine.variants import Variant, variants, warnings
from unsupcheck._inference.inferring import Inferred, with_wrapper
from unsupcheck._model import shell
from unsupcheck._model.errors import UsageError
from unsupcheck._model.files import RUN, discard
from unsupcheck._model.known import Known, known_for
from unsupcheck._model.options import LAST_RUN, Options
from unsupcheck._model.results import Results
from unsupcheck._model.saved import (
    Saved,
    describe,
    path_for,
    read_case,
    replay_flags,
    same_origin,
    write_case,
)
from unsupcheck._model.source import Source
from unsupcheck._model.text import suggestion
from unsupcheck._model.verdict import Declaring, Verdict, selected
from unsupcheck._transport import Hello, Transport
from unsupcheck.properties.law import Experiment, Law, by_experiment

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
        return f"unsupcheck check {shell.join(words)}{flags}".rstrip()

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
