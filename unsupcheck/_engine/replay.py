"""One saved case, against the subject as it is now."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace

from unsupcheck._engine.accepted import as_pinned, same_kind
from unsupcheck._engine.engine import Engine, OneCase, verdict_of, verdicts
from unsupcheck._engine.judging import Misfit, reexamine
from unsupcheck._engine.live import Connection, LiveSubject
from unsupcheck._engine.search import Search
from unsupcheck._inference.inferring import with_wrapper
from unsupcheck._model.errors import UsageError
from unsupcheck._model.options import Options
from unsupcheck._model.saved import Saved
from unsupcheck._model.source import Source
from unsupcheck._model.text import suggestion
from unsupcheck._model.verdict import Failure, Verdict, title
from unsupcheck._transport import InProcess, load
from unsupcheck.properties.law import Law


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
        verdict.hint = self._cause(subject, law, outcome.failure) if outcome.failure else None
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
