"""The law on sequences of calls, which is the same for every function."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from unsupcheck.fixtures.case import Values, without
from unsupcheck.fixtures.draw import Draw
from unsupcheck.fixtures.sequences import ALWAYS, FITS, FORMS, LAST_FIT, USE, sequences
from unsupcheck.properties.common import same_output
from unsupcheck.properties.conventions import Trait
from unsupcheck.properties.evidence import (
    LIMIT,
    NO_ANSWER,
    UNDECIDABLE,
    Evidence,
    Findings,
    Misbehaved,
    Undecided,
    either,
    exactly,
    worst,
)
from unsupcheck.properties.fields import Edit, Field
from unsupcheck.properties.fit import Observation
from unsupcheck.properties.function import Function
from unsupcheck.properties.law import Experiment, Law, Subject, assuming
from unsupcheck.properties.names import NEW_ROWS, START

CALLS = "calls"
_DRAWN = "drawn"
_MOST_WORDS, _MOST_METHODS = 12, 14
OBJECT = Trait(
    CALLS,
    "A Python subject without a wrapper, or whose wrapper takes `reuse`.",
    lambda facts: False,  # its handshake says so
    reason="sequences of calls need a Python object: code without a wrapper, or a wrapper that takes `reuse`",
)


@dataclass(frozen=True)
class Calls(Field):
    """The words of a sequence, with spaces between them."""

    def plainer(self) -> Iterator[Edit]:
        for place in reversed(range(_MOST_WORDS)):
            yield partial(_dropping, place)
        for number in [*range(1, _MOST_METHODS)] * 2:
            yield partial(_using_only, number)
        yield lambda calls: calls.replace("fit-taller", "fit").replace("fit-wider", "fit")


def _dropping(place: int, calls: str) -> str:
    return " ".join(word for index, word in enumerate(calls.split()) if index != place or word == LAST_FIT)


def _using_only(number: int, calls: str) -> str:
    return f"{calls} ".replace(f"{USE} ", f"{USE}-{number} ", 1).strip()


class Used(NamedTuple):
    fresh: Observation
    used: Observation
    error: Misbehaved | None  # that the sequence ended in
    laws: list[Law]  # on a single call, which judge a result that may differ
    repeatable: bool


def _cases(function: Function, draw: Draw) -> Values:
    """Plain data without ties, so that rounding cannot tip a label."""
    values = draw.pick(function.samples())
    X = values["X"] + draw.rng.normal(scale=0.05, size=values["X"].shape).round(3) * values["X"].std()
    values = values | {"X": X, "seed": draw.seed()}
    start = function.controls.get(START)
    if start and start.default and draw.chance(0.2):
        values[START] = start.default(values)
    return values | {CALLS: " ".join(draw.pick(sequences()) if draw.setting == _DRAWN else draw.setting)}


def _fresh_and_used(laws: list[Law], subject: Subject, values: Values) -> Used:
    fresh, error = subject(without(values, CALLS)), None
    try:
        used = subject(values)
    except Misbehaved as problem:
        used, error = problem.fit, problem
    applying = [law for law in laws if not law.lacks(subject.traits)]
    return Used(fresh, used, error, applying, "repeatable" in subject.traits)


def _broken(law: Law, fit: Observation) -> list[Evidence]:
    found: list[Evidence] = []
    with suppress(*UNDECIDABLE):
        found.extend(law(fit))
    return [evidence for evidence in found if evidence.ratio > LIMIT]


def _same_as_the_method(used: Observation) -> Findings:
    """What `fit_predict` returned is what `predict` does, or else one of the outputs."""
    returned = used.extras["what the training returned"]
    candidates = (used.extras.get("what the method returns"), *used.returned.values())
    alike = [one for one in candidates if one is not None and one.shape == returned.shape and one.ndim]
    if used.exact and alike:
        yield from either(
            *([same_output("what it returned", used, returned * 1.0, one * 1.0)] for one in alike)
        )


def inputs_are_kept(seen: Used) -> bool:
    """The call leaves its inputs as they were."""
    return not seen.fresh.overwritten


@assuming(inputs_are_kept)
def sequences_of_calls(seen: Used) -> Findings:
    """After other fits, copies, pickling and the use of another object, and with its input in another form
    or order, an object answers as a fresh one does. One that starts warm or has a generator of its own may
    give another result, which the laws on a single call then judge."""
    fresh, used, error, laws, repeatable = seen
    words = used.arguments[CALLS].split()
    before, after = words[: words.index(LAST_FIT)], words[words.index(LAST_FIT) :]
    script, in_another_form = used.script, bool({*FORMS} & {*words}) and "may differ" in used.extras
    if error and str(error) == NO_ANSWER and {"list", "frame"} & {*words}:
        raise Undecided("it refuses input that is no array, by returning None")
    if error:
        failed = exactly("the last call", str(error).partition("\n")[0], "an answer", holds=False)
        # The first fit to a plain array is right, and this is no silent wrong answer.
        yield replace(failed, script=script, edge=bool({*FITS, "mapped", *FORMS} & {*words}))
        return
    if "what the training returned" in used.extras:
        yield from (replace(evidence, script=script) for evidence in _same_as_the_method(used))
    differences = {
        name: same_output(name, fresh, used.outputs.get(name, ()), value)
        for name, value in fresh.outputs.items()
    }
    if worst(differences.values()) <= LIMIT:
        yield from differences.values()
        return
    went_on = "partial_fit" in after
    judging = [law for law in laws if NEW_ROWS in law.needed or not went_on]
    wrong = [evidence for law in judging if not _broken(law, fresh) for evidence in _broken(law, used)]
    if went_on or "may differ" in used.extras or not repeatable:
        shown = wrong[:1] or [exactly("another right result", True, True)]
        edge = in_another_form
    else:
        shown = [next(evidence for evidence in differences.values() if evidence.ratio > LIMIT)]
        edge = not wrong and bool({*FITS} & {*before})  # a right result, from where the last fit ended
    reader = used.readers.get(shown[0].what)
    yield replace(shown[0], script=(*script, *filter(None, [reader])), edge=edge)


def with_sequences(function: Function) -> Function:
    judging = [law for law in function.laws if law.on is function.single and law.on_values]
    experiment = Experiment(
        "sequences",
        partial(_cases, function),
        partial(_fresh_and_used, judging),
        stressed=0,
        settings=ALWAYS,
        drawn=(_DRAWN,),
    )
    law = Law(
        f"{function.name}.sequences",
        experiment,
        sequences_of_calls,
        [OBJECT],
        stands_alone=True,
        on_values=False,
    )
    field = Calls()
    return replace(
        function,
        laws=[*function.laws, law],
        controls={**function.controls, CALLS: field},
        traits=[*function.traits, OBJECT],
    )
