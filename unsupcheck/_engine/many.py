"""Many subjects in one run. Each has a report of its own, whatever happens to the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter

from unsupcheck._engine.check import Check
from unsupcheck._engine.own_laws import all_laws
from unsupcheck._engine.parallel import processes
from unsupcheck._model.errors import UsageError
from unsupcheck._model.options import Options
from unsupcheck._model.results import Results
from unsupcheck._model.source import Source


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
