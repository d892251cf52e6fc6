"""One saved case, against the subject as it is now."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace

from unsupcheck._engine.engine import Engine, OneCase, verdict_of, verdicts
from unsupcheck._engine.judging import Misfit, reexamine
from unsupcheck._engine.live import Connection, LiveSubject
from unsupcheck._inference.inferring import with_wrapper
from unsupcheck._model.errors import UsageError
from unsupcheck._model.options import Options
from unsupcheck._model.saved import Saved
from unsupcheck._model.source import Source
from unsupcheck._model.text import suggestion
from unsupcheck._model.verdict import Verdict, title
from unsupcheck._transport import InProcess, load
from unsupcheck.fixtures.case import Case
from unsupcheck.properties.law import Law


@dataclass(frozen=True)
class _Again:
    """After the probes' calls, as in a check, and then as a process's first call."""

    case: Case

    def __call__(self, subject: LiveSubject, laws: list[Law]) -> Iterator[Verdict]:
        (law,) = laws
        outcome = reexamine(subject, law, self.case)
        if isinstance(outcome.undecided, Misfit):
            raise UsageError(
                f"the saved case does not fit {law.id} ({outcome.undecided}); run `unsupcheck check`"
            )
        if not outcome.failure:
            subject.restart()
            outcome = reexamine(subject, law, self.case)
        yield verdict_of(subject, law, outcome)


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
            return next(verdicts(subject, [law], _Again(saved.case)))
        connection = Connection(InProcess(module, debug=True), options.timeout)
        return next(
            verdicts(LiveSubject(replace(subject.probed, fatal=None), connection), [law], OneCase(saved.case))
        )
