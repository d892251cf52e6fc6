"""`unsupcheck.as_tests`: the laws as pytest items."""

import json
import os
import sys
from collections.abc import Callable, Container, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

import pytest

from unsupcheck import _messages
from unsupcheck._api import as_on_the_command_line, prepare
from unsupcheck._messages import UsageError, printable
from unsupcheck._pytest.plugin import CASE, OVERRIDES, warn
from unsupcheck._report.failure import failure_text, fragility
from unsupcheck._run.driver import Check
from unsupcheck._run.known import unlisted
from unsupcheck._run.many import require_selected
from unsupcheck._run.reach import Reach
from unsupcheck._run.results import coverage_of, failing_gaps, gaps_of
from unsupcheck._run.saved import document
from unsupcheck._run.subject import Variant
from unsupcheck._run.sweep import singles
from unsupcheck._run.verdict import Verdict, title
from unsupcheck._settings import Options, configured, has_table, subjects_in, subjects_of

_BASELINE, _OPTIONS = "baseline", "options"


class Suite:
    """A check at pytest's pace: an experiment runs when the first of its laws is asked for."""

    def __init__(self, check: Check) -> None:
        self.check = check
        self._folder = Path.cwd()
        self._errors: dict[str, UsageError] = {}  # by variant, so that no item waits for the same one
        self._verdicts: dict[str, Verdict] = {}
        try:
            check.select()
        finally:
            check.engine.close()  # collection may be all that happens
        self.laws = {
            title(law.id, variant.label): (variant, law)
            for variant in check.chosen
            for law in check.laws_of(variant)
        }

    @contextmanager
    def _working(self) -> Iterator[None]:
        with chdir(self._folder), as_on_the_command_line():  # the user's fixtures may have changed folder
            yield

    def _settle(self, variant: Variant, wanted: Container[str]) -> None:
        if variant.key in self._errors:
            raise self._errors[variant.key]
        try:
            with self._working():
                self.check.settle([variant], wanted)
        except UsageError as error:
            if not (probed := self.check.probed.get(variant.key)) or probed.garbled:
                self._errors[variant.key] = error
            raise

    def verdict(self, name: str, wanted: Container[str] = ()) -> Verdict:
        """The other `wanted` laws of its experiment get their verdicts from the same calls."""
        if name not in self._verdicts:
            variant, law = self.laws[name]
            beside = (
                other for other, (v, its) in self.laws.items() if v is variant and its.on.name == law.on.name
            )
            self._settle(variant, {name, *(other for other in beside if other in wanted)})
            self._verdicts[name] = shown = (
                self._new_misbehavior(self.check.found[name]) or self.check.found[name]
            )
            with self._working():
                self.check.keep(shown)
                self.check.locate([[shown]] if shown.status == "failed" else [])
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

    def swept(self, variant: Variant) -> list[Verdict]:
        """What its options break. That takes the verdicts of its defaults first."""
        self.gaps(variant)
        with self._working():
            found = self.check.sweep([variant])
            for verdict in found:
                self.check.keep(verdict)
            self.check.locate([[verdict] for verdict in found if verdict.status == "failed"])
        return found

    def regressions(self) -> list[str]:
        """Those that belong to no one law: a function, option or method that is gone, or a convention."""
        known = self.check.known
        found = known.missing(set(self.laws), self.check.options.only)
        for variant in self.check.chosen:
            self._settle(variant, ())
        for key, conventions in self.check.report.conventions.items():
            found += known.changes(key, conventions)
        return found + known.out_of_scope(self.check.report)


def _advice(suite: Suite) -> str:
    return f"If that is meant, run `{suite.check.command()}`, then `unsupcheck accept --baseline`."


def _fail(*lines: str) -> NoReturn:
    raise pytest.fail.Exception(printable("\n".join(lines)), pytrace=False) from None


@dataclass(frozen=True)
class Item:
    suite: Suite | str  # or why it fails without one
    name: str
    variant: Variant | None = None  # whose gaps or options it stands for
    prefix: str = ""  # which names its subject among several

    def run(self, request: pytest.FixtureRequest) -> None:
        if isinstance(suite := self.suite, str):
            _fail(suite)
        request.config.add_cleanup(suite.check.engine.close)
        try:
            if self.variant and self.name.startswith(_OPTIONS):
                _judge_options(suite, self.variant, request)
            elif self.variant:
                _judge_gaps(suite, self.variant)
            elif self.name != _BASELINE:
                self._judge(suite, request)
            elif regressions := suite.regressions():
                _fail(*regressions, _advice(suite))
        except UsageError as error:
            _fail(f"error: {error}")
        finally:
            while suite.check.report.warnings:
                warn(suite.check.report.warnings.pop(0))

    def _judge(self, suite: Suite, request: pytest.FixtureRequest) -> None:
        selected = (
            item.callspec.params.get("law") for item in request.session.items if hasattr(item, "callspec")
        )
        wanted = {item.name for item in selected if isinstance(item, Item) and item.suite is suite}
        verdict, check = suite.verdict(self.name, wanted), suite.check
        _pass_on(verdict, check, request)
        if lapses := check.known.lapse(verdict):
            _fail(*lapses, _advice(suite))
        if suite.decides_nothing(self.name, wanted):
            _fail(f"no law was decided for {verdict.function}. {verdict.title}: {verdict.reason}")
        _conclude(verdict, check.options)


def _pass_on(verdict: Verdict, check: Check, request: pytest.FixtureRequest) -> None:
    for reason in verdict.fixed:
        warn(f"FIXED {verdict.title} now holds on its known case: {reason}")
    if verdict.failure and hasattr(request.config, "workerinput"):
        case = json.dumps([document(check.saved(verdict)), check.options.among_many])
        request.node.user_properties.append((CASE, case))


def _judge_options(suite: Suite, variant: Variant, request: pytest.FixtureRequest) -> None:
    verdicts, check = suite.swept(variant), suite.check
    for verdict in verdicts:
        _pass_on(verdict, check, request)
    if failing := [verdict for verdict in verdicts if verdict.fails(check.options)]:
        _fail(*map(failure_text, failing))
    if lost := check.known.out_of_scope(check.report):
        _fail(*lost, _advice(suite))
    for verdict in verdicts:
        _conclude(verdict, check.options)
    options = check.report.reach.get(variant.key, Reach()).options
    if options.gaps or not options.tried:
        gaps = (f"the option {name}: {why}" for name, why in options.gaps.items())
        pytest.skip(printable(f"gap: {'; '.join(gaps) or 'no option was tried'}"))


def _judge_gaps(suite: Suite, variant: Variant) -> None:
    gaps, failing, lost = suite.gaps(variant)
    if lost:
        _fail(*lost, _advice(suite))
    if gaps:
        (_fail if failing else pytest.skip)(printable(f"gap: {'; '.join(gaps)}"))


def _conclude(verdict: Verdict, options: Options) -> None:
    reason = fragility(verdict) if verdict.status == "fragile" else verdict.reason or "on edge cases"
    summary = printable(f"{verdict.status}: {reason}")
    if verdict.fails(options):
        _fail(failure_text(verdict) if verdict.failure else summary)
    if verdict.status in ("fragile", "known", "failed"):
        pytest.xfail(summary)
    if verdict.status != "passed":
        pytest.skip(summary)


def _unusable(error: UsageError) -> list[Item]:
    return [Item(f"error: {error}", "subject")]


def items(subject: Any, settings: dict[str, Any], *, among_many: bool = False) -> list[Item]:
    """A subject that cannot be used is one failing item: an error in collection would stop other tests."""
    try:
        if "jobs" in settings:
            raise UsageError("jobs= does not apply under pytest; use pytest -n")
        if "max_time" in settings:
            raise UsageError("max_time= does not apply under pytest, which sets the pace; use cases=")
        suite = Suite(prepare(subject, settings, unused=("jobs", "max_time"), among_many=among_many))
    except UsageError as error:
        return _unusable(error)
    known = suite.check.known
    names = (*suite.laws, *[_BASELINE] * bool(known.checked or known.conventions))
    # Gaps take all of a variant's laws on one worker, so they are items only where they can fail.
    gated = [v for v in suite.check.chosen if suite.check.options.strict or v.key in known.covered]
    swept = [v for v in suite.check.to_sweep if suite.check.options.sweep and singles(v)]
    return [
        *(Item(suite, name) for name in names),
        *(Item(suite, f"{_OPTIONS}[{v.key}]", v) for v in swept),
        *(Item(suite, f"gaps[{v.key}]", v) for v in gated),
    ]


def _options(settings: dict[str, Any]) -> Options:
    """Those that all the subjects share."""
    given = {name: value for name, value in settings.items() if value is not None}
    return Options.of((configured() if settings.get("config") else {}) | given)


def _items_of_several(subjects: list[Any], settings: dict[str, Any]) -> list[Item]:
    names = [
        os.fspath(one) if isinstance(one, str | os.PathLike) else getattr(one, "__name__", "")
        for one in subjects
    ]
    if not names or not all(names) or len(set(names)) < len(names):
        raise UsageError("a list needs one or more subjects, each with a name of its own")
    found = [
        replace(item, prefix=f"{name}-")
        for name, subject in zip(names, subjects)
        for item in items(subject, settings, among_many=True)
    ]
    suites = [item.suite for item in found if isinstance(item.suite, Suite)]
    if len(suites) == len(found):
        require_selected((suite.check.report for suite in set(suites)), _options(settings).only)
    return found


def _items_of_project(settings: dict[str, Any]) -> list[Item]:
    config = configured()
    names = subjects_in(subjects_of(config))
    found = _items_of_several(names, settings) if config.get("listed") else items(None, settings)
    advice = "If that is meant, run `unsupcheck check`, then `unsupcheck accept --baseline`."
    gone = unlisted(replace(_options(settings), project=tuple(names))).items()
    return found + [Item(f"{why}\n{advice}", _BASELINE, prefix=f"{name}-") for name, why in gone]


def _located(path: Any, folder: Path) -> Any:
    """A file beside the test file, named from the current folder so that the name holds elsewhere."""
    if not isinstance(path, str | os.PathLike) or os.path.isabs(path):
        return path
    file, colon, estimator = os.fspath(path).partition(":")
    if not (folder / file).is_file():
        return path
    return _messages.relative(folder / file) + colon + estimator


def _items_for(folder: Path, subject: Any, settings: dict[str, Any]) -> list[Item]:
    """For a test file in this folder. The project's settings hold in the project's own folder."""
    above = (folder, *folder.parents) if settings.get("config") else ()
    try:
        with chdir(next(filter(has_table, above), Path.cwd())):
            settings["known"] = _located(settings.get("known"), folder)
            settings["data"] = _located(settings.get("data"), folder)
            if laws := settings.get("laws"):
                settings["laws"] = [_located(law, folder) for law in Options(laws=laws).laws]
            if isinstance(subject, list | tuple):
                return _items_of_several([_located(one, folder) for one in subject], settings)
            if subject is None and settings.get("config") is True and not settings.get("command"):
                return _items_of_project(settings)
            return items(_located(subject, folder), settings)
    except UsageError as error:
        return _unusable(error)


def as_tests(subject: Any = None, **settings: Any) -> Callable[..., None]:
    """A pytest test with one item per law and variant: `test_laws = unsupcheck.as_tests("my_subject.py")`.

    The subject and settings are those of `check`, without `jobs`, and the subject may be a list. A relative
    path is looked for beside the test file, then in the current folder. With `config=True`, the nearest
    pyproject.toml at or above the test file that has `[tool.unsupcheck]` gives the defaults, and its folder
    stands for the current one.
    """
    folder = Path(sys._getframe(1).f_globals.get("__file__", "")).parent.absolute()
    settings.update(OVERRIDES)

    @pytest.mark.parametrize(
        "law", _items_for(folder, subject, settings), ids=lambda item: item.prefix + item.name
    )
    def test_laws(law: Item, request: pytest.FixtureRequest) -> None:
        law.run(request)

    return test_laws
