"""A run of several subjects."""

from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter

from unsupcheck._messages import UsageError
from unsupcheck._run.driver import Check, Progress
from unsupcheck._run.jobs import Jobs, can_fork, spare_jobs
from unsupcheck._run.known import Known, unlisted
from unsupcheck._run.own_laws import all_laws
from unsupcheck._run.results import Results
from unsupcheck._run.verdict import selected
from unsupcheck._settings import DEFAULT_KNOWN, Options, Source
from unsupcheck._subject import Transport


class Member(Check):
    """A check whose subject may be one of a list. A pattern of `only` may then be meant for another."""

    def select(self) -> None:
        options = self.options
        if options.listed and options.only:
            offered, laws = self.engine.variants(), self.laws.values()
            own = tuple(glob for glob in options.only if any(one.laws(laws, (glob,)) for one in offered))
            if not own and options.among_many:
                return
            idle = [glob for glob in options.only if own and glob not in own and not options.among_many]
            self.report.warnings += [f"--only {glob!r} selects no law of this subject" for glob in idle]
            self.options = replace(options, only=own or options.only)
        super().select()


def require_selected(reports: Iterable[Results], only: tuple[str, ...]) -> None:
    planned = [law for report in reports for law in report.planned]
    for glob in only:
        if not any(selected(*law, (glob,)) for law in planned):
            raise UsageError(f"--only {glob!r} selects no law of any subject. See `unsupcheck laws`.")


@dataclass(frozen=True)
class _Checker:
    """A job's part of a run of many subjects."""

    options: Options

    def hello(self) -> None:
        pass

    def check(self, source: Source) -> Results:
        try:
            check = Member(source, replace(self.options, started=perf_counter()))
        except UsageError as error:
            return Results(source.subject or "", self.options, error=str(error))
        report = check.run()
        if isinstance(check.stopped_by, KeyboardInterrupt):
            raise check.stopped_by
        return report

    def close(self) -> None:
        pass


def check_all(
    sources: Sequence[Source], options: Options, progress: Progress, worker: Transport | None = None
) -> list[Results]:
    """A report for each, in their order, whatever happens to the others.

    The jobs share the tasks of one subject, or else the subjects. `worker` is as for `Check`.
    """
    if not options.among_many:
        return [Member(source, options, worker).run(progress) for source in sources]

    def done(report: Results) -> None:
        found[report.subject] = report
        progress(report.subject, len(found), len(sources))

    all_laws(options.laws)  # a slip in these is not any one subject's
    gone = [
        Results(name, options, complete=True, regressions=[why]) for name, why in unlisted(options).items()
    ]
    count, found = min(options.jobs or spare_jobs(), len(sources)), dict[str, Results]()
    each = replace(options, jobs=1, max_time=options.max_time and options.max_time * count / len(sources))
    build = partial(_Checker, each)
    fork = can_fork() and not options.laws  # they may hold open files, which a copy must not share
    with suppress(KeyboardInterrupt), closing(Jobs(build(), build, count, fork=fork)) as jobs:
        jobs.engage(count, unasked=not options.jobs)
        jobs.spread("check", sources, done)
    names = (source.subject or "" for source in sources)
    reports = [found[name] if name in found else Results(name, each, error="interrupted") for name in names]
    finished = [report for report in reports if report.complete]
    if (
        options.listed
        and len(finished) == len(reports)
        and (options.project or not any(r.laws for r in reports))
    ):
        require_selected(reports, options.only)
    if finished and not options.generated_only:
        with suppress(UsageError):  # each check has warned of a folder that cannot be written
            Known(options.known or DEFAULT_KNOWN).remember(*finished)
    return [report for report in reports if report.laws or not report.ok] + gone
