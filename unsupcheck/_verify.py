"""`unsupcheck.verify`: one law on one case, for the user's own Hypothesis tests."""

import inspect
import json
import os
import sys
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import hypothesis
import numpy as np
from hypothesis.control import current_build_context

from unsupcheck._api import subject_from
from unsupcheck._messages import UsageError
from unsupcheck._report.failure import failure_text
from unsupcheck._run.engine import Engine, OneCase, verdicts
from unsupcheck._run.judge import examine
from unsupcheck._run.shrink import Shrinker
from unsupcheck._run.subject import LiveSubject
from unsupcheck._run.verdict import Verdict
from unsupcheck._settings import Options
from unsupcheck.fixtures.case import Case
from unsupcheck.properties.evidence import Undecided
from unsupcheck.properties.law import Law


def verify(subject: Any, case: Case, *, conventions: Mapping[str, Any] | None = None) -> None:
    """Raise AssertionError, with a shrunk case, if the subject breaks the law that the case was drawn for.

    The subject is a function of the contract under any name, or anything that `check` takes. A case that
    decides nothing is rejected, so that Hypothesis draws another and never counts it as passed.
    """
    __tracebackhide__ = True
    if not isinstance(case, Case) or not case.law:
        raise UsageError(f"verify needs a case from strategies.cases(LAW), not {type(case).__name__}")
    misses = _probed.cache_info().misses
    variants = _probed(_Same(subject), case.law.function, json.dumps(conventions or {}))
    found = [_judged(variant, case.law, variant.probed.fitted(case.law.on, case)) for variant in variants]
    in_a_test = hypothesis.currently_in_test_context()
    for variant, verdict in zip(variants, found):
        if verdict.status == "failed":
            # Hypothesis fails hundreds of times as it shrinks, and shows only its final call.
            shown = not in_a_test or current_build_context().is_final
            raise AssertionError(failure_text(_shrunk(variant, case.law, verdict) if shown else verdict))
    if all(verdict.status == "skipped" for verdict in found):
        raise UsageError(f"{case.law.id} does not apply to this subject: {found[0].reason}")
    held = any(verdict.status == "passed" for verdict in found)
    if in_a_test:
        # Probing makes the first call the slowest by far, which Hypothesis would take for a flaky test.
        hypothesis.assume(held and _probed.cache_info().misses == misses)
    elif not held:
        raise Undecided(f"this case does not decide {case.law.id}")


def _judged(subject: LiveSubject, law: Law, case: Case) -> Verdict:
    return next(verdicts(subject, [law], OneCase(case)))


def _shrunk(subject: LiveSubject, law: Law, verdict: Verdict) -> Verdict:
    """The verdict on a smaller case. Planted data stays whole, as its known answer would not survive."""
    function, failure = subject.function, verdict.failure
    if not failure or law.on.planted or subject.probed.fatal:
        return verdict
    shrinker = Shrinker(failure, function, lambda case: examine(subject, law, case).failure)
    spare = function.form.spare(failure.case.values, in_one_call=law.on is function.single)
    with np.errstate(all="ignore"):
        small = shrinker.shrunk([name for name in spare if name not in subject.variant.signature.required])
    again = _judged(subject, law, small.case)
    return again if again.status == "failed" else verdict  # a random subject may not fail twice


class _Same:
    """A key for any subject: a dict by its functions, and an object that cannot be hashed by its identity."""

    def __init__(self, subject: Any) -> None:
        self.subject = subject
        self.key: Any = id(subject)
        if isinstance(subject, str | os.PathLike):
            self.key = os.fspath(subject), os.getcwd()
        elif isinstance(subject, Mapping):
            self.key = tuple(
                (name, id(value) if callable(value) else repr(value)) for name, value in subject.items()
            )
        elif inspect.ismethod(subject):
            self.key = id(subject.__self__), id(subject.__func__)

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and self.key == other.key


@lru_cache(maxsize=32)
def _probed(same: _Same, function: str, declared: str) -> list[LiveSubject]:
    """Each variant of the function, with its conventions found once for all the test's cases."""
    subject, conventions = same.subject, json.loads(declared)
    if callable(subject):
        module = sys.modules.get(getattr(subject, "__module__", ""))
        entries, name = getattr(module, "CONVENTIONS", {}), getattr(subject, "__name__", "")
        own = entries.get(name.partition("__")[0], {}) | entries.get(name, {})
        subject, conventions = {function: subject}, own | conventions
    engine = Engine(subject_from(subject), Options(declared=conventions))
    variants = [engine.subject(variant) for variant in engine.variants() if variant.function_name == function]
    if not variants:
        raise UsageError(f"the subject does not define {function}")
    return variants
