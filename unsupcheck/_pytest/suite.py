"""A run that goes at pytest's pace: an experiment runs when the first of its laws is asked for."""

from collections.abc import Container, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from unsupcheck._api import as_on_the_command_line
from unsupcheck._engine.check import Check
from unsupcheck._engine.subject import Probed
from unsupcheck._engine.variants import Variant
from unsupcheck._model.errors import UsageError
from unsupcheck._model.results import coverage_of, failing_gaps, gaps_of
from unsupcheck._model.verdict import Verdict, title


class Suite:
    def __init__(self, check: Check) -> None:
        self.check, self.engine = check, check.engine
        self._folder = Path.cwd()
        self._probed: dict[str, Probed | UsageError] = {}
        self._verdicts: dict[str, Verdict] = {}
        try:
            self.variants = check.select(self.engine.hello())
        finally:
            self.engine.close()  # collection may be all that happens
        self.laws = {
            title(law.id, variant.label): (variant, law.id)
            for variant in self.variants
            for law in check.laws_of(variant)
        }

    @contextmanager
    def _working(self) -> Iterator[None]:
        with chdir(self._folder), as_on_the_command_line():  # the user's fixtures may have changed folder
            yield

    def _probe(self, variant: Variant) -> Probed:
        if variant.key not in self._probed:
            try:
                with self._working():
                    self._probed[variant.key] = found = self.engine.probe(variant)[0]
                self.check.report.warnings += found.notes
            except UsageError as error:
                self._probed[variant.key] = error
        if isinstance(probed := self._probed[variant.key], UsageError):
            raise probed
        return probed

    def verdict(self, name: str, wanted: Container[str] = ()) -> Verdict:
        """The other `wanted` laws of its experiment get their verdicts from the same calls."""
        if name not in self._verdicts:
            variant, law_id = self.laws[name]
            probed = self._probe(variant)
            with self._working():
                task = next(task for task in self.check.tasks(probed) if law_id in task.law_ids)
                ids = tuple(i for i in task.law_ids if i == law_id or title(i, variant.label) in wanted)
                found = self.engine.run(task._replace(law_ids=ids))[0]
            for verdict in found:
                shown = self._new_misbehavior(verdict) or verdict
                with self._working():
                    self.check.keep(shown)
                self._verdicts[verdict.title] = shown
        return self._verdicts[name]

    def _new_misbehavior(self, verdict: Verdict) -> Verdict | None:
        """A call that went wrong in this law's experiment. The law's item fails on it, unless the item of
        valid-outputs fails already, which may have run on another worker."""
        calls = [one for one in verdict.further if one.id != verdict.id and one.fails(self.check.options)]
        if (
            not calls
            or verdict.fails(self.check.options)
            or self.verdict(calls[0].title).fails(self.check.options)
        ):
            verdict.further = [one for one in verdict.further if one.id == verdict.id]
            return None
        return calls[0]

    def decides_nothing(self, name: str, wanted: Container[str]) -> bool:
        """Asked of each law, and answered by the first of its function, because no worker sees them all."""
        function = self.laws[name][0].function
        own = [other for other, (variant, _) in self.laws.items() if variant.function is function]
        statuses = (self.verdict(other, wanted).status for other in own)
        return name == own[0] and all(status in ("skipped", "undecided") for status in statuses)

    def gaps(self, variant: Variant) -> tuple[list[str], list[str], list[str]]:
        """Its gaps, those that fail, and those that the baseline had covered. This takes all its laws."""
        names = [name for name, (own, _) in self.laws.items() if own is variant]
        verdicts = [self.verdict(name, names) for name in names]
        whole = len(verdicts) >= len(variant.function.laws) and self.check.options.table is None
        lost = self.check.known.new_gaps(variant.key, coverage_of(verdicts)) if whole else []
        return gaps_of(verdicts), failing_gaps(verdicts, self.check.options), lost

    def regressions(self) -> list[str]:
        """Those that belong to no one law: a function that is gone, or a changed convention."""
        known = self.check.known
        found = known.missing(set(self.laws), self.check.options.only)
        for variant in self.variants:
            if not ((probed := self._probe(variant)).declined or probed.fatal):
                found += known.changes(variant.key, probed.conventions)
        return found
