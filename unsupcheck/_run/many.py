"""A run of several subjects."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter

from unsupcheck._messages import UsageError
from unsupcheck._run.driver import Check, Progress
from unsupcheck._run.jobs import Jobs, can_fork, spare_jobs
from unsupcheck._run.own_laws import all_laws
from unsupcheck._run.results import Results
from unsupcheck._settings import Options, Source
from unsupcheck._subject import Transport


@dataclass(frozen=True)
class _Checker:
    """A job's part of a run of many subjects."""

    options: Options

    def hello(self) -> None:
        pass

    def check(self, source: Source) -> Results:
        try:
            check = Check(source, replace(self.options, started=perf_counter()))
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
        return [Check(source, options, worker).run(progress) for source in sources]

    def done(report: Results) -> None:
        found[report.subject] = report
        progress(report.subject, len(found), len(sources))

    all_laws(options.laws)  # a slip in these is not any one subject's
    count, found = min(options.jobs or spare_jobs(), len(sources)), dict[str, Results]()
    each = replace(options, jobs=1, max_time=options.max_time and options.max_time * count / len(sources))
    build = partial(_Checker, each)
    fork = can_fork() and not options.laws  # they may hold open files, which a copy must not share
    with suppress(KeyboardInterrupt), closing(Jobs(build(), build, count, fork=fork)) as jobs:
        jobs.engage(count, unasked=not options.jobs)
        jobs.spread("check", sources, done)
    names = (source.subject or "" for source in sources)
    return [found[name] if name in found else Results(name, each, error="interrupted") for name in names]
