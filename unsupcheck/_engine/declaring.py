"""Advice to declare a convention. It is given only after a trial under that declaration."""

from dataclasses import replace
from types import ModuleType
from typing import Any

from unsupcheck._engine.hints import Hint
from unsupcheck._engine.judging import judge, observe
from unsupcheck._engine.live import LiveSubject
from unsupcheck._engine.probes import probe
from unsupcheck._model.source import Source
from unsupcheck._model.verdict import Declaring, Failure, Verdict
from unsupcheck.fixtures.case import Values
from unsupcheck.properties.law import Law

_TRIED = 6  # failing cases
_FEWEST = 3  # of them, for a guess: on fewer, any declaration may hold by chance


def _explains(conventions: Values, subject: LiveSubject, law: Law, failures: list[Failure]) -> bool:
    """Whether the law then holds on these cases, and no other law of its experiment breaks instead."""
    variant = replace(subject.variant, declared=subject.variant.declared | conventions)
    declared = LiveSubject(probe(subject.connection, variant), subject.connection)
    laws = [
        other for other in subject.function.laws if other.on is law.on and not other.lacks(declared.traits)
    ]
    held = 0
    for case in (failure.case for failure in failures[:_TRIED]):
        observed = observe(declared, law.on, case)
        if any(judge(other, case, observed).failure for other in laws if not other.stands_alone):
            return False
        held += law in laws and bool(judge(law, case, observed).trials)
    return 2 * held >= len(failures[:_TRIED])


def with_advice(hint: Hint | None, subject: LiveSubject, law: Law, failures: list[Failure]) -> Hint | None:
    """The hint, with its declaration if that works. Without a hint, any declaration that does."""
    if not failures or failures[0].kind not in ("wrong", "invalid") or law.file:
        return hint and hint._replace(declare=None)
    if hint:
        works = hint.declare and _explains(hint.declare, subject, law, failures)
        return hint if works else hint._replace(declare=None)
    for convention in subject.function.conventions if len(failures) >= _FEWEST else ():
        for declare in ({convention.name: value} for value in convention.suggested):
            if _explains(declare, subject, law, failures):
                text = (
                    convention.signs.get(declare[convention.name])
                    or convention.meaning[0].lower() + convention.meaning[1:]
                )
                return Hint(convention.name, text, declare)
    return None


def declaring_for(subject: Source | Any, own: Values, declared: Values, *, from_python: bool) -> Declaring:
    """`own` are the subject's CONVENTIONS. That line is read only from a wrapper that the user wrote."""
    if isinstance(subject, Source):
        wrapped = not (subject.wrapper or subject.builtin or subject.command)
    else:
        wrapped = isinstance(subject, ModuleType)
    if wrapped:
        return Declaring("line", own)
    return Declaring("argument", declared) if from_python else Declaring("flag")


def advise(verdict: Verdict, declaring: Declaring) -> None:
    verdict.declaring = declaring
    if verdict.hint and verdict.declare:
        verdict.hint = (
            f"{verdict.cause} If that is meant, add: {declaring.text(verdict.key, verdict.declare)}"
        )
