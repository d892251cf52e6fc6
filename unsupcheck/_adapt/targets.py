"""Which classes and functions of a module are an implementation, and their readings."""

import re
from dataclasses import replace
from itertools import permutations
from pathlib import Path

from unsupcheck import _messages
from unsupcheck._adapt.calls import roles_in
from unsupcheck._adapt.explorer import Explorer, Survey
from unsupcheck._adapt.reader import Reader
from unsupcheck._adapt.reading import Callee, Reading, Suspect, Unclear
from unsupcheck._adapt.variants import settings, with_variants
from unsupcheck._messages import UsageError
from unsupcheck._settings import Source
from unsupcheck._subject.sources import file_of
from unsupcheck._subject.worker.definitions import BROKEN
from unsupcheck.properties.catalogue import FUNCTIONS
from unsupcheck.properties.function import Function
from unsupcheck.properties.names import is_a_helper, plain, words_of

_MOST_UNNAMED = 6


def _is_another_model(function: Function, name: str) -> bool:
    return bool(function.names.other_models and re.search(function.names.other_models, plain(name)))


def _is_named_for(function: Function, name: str) -> bool:
    named = any(re.search(function.names.called, word) for word in (plain(name), *words_of(name)))
    return named and not _is_another_model(function, name)


def _is_one_of(function: Function, callee: Callee) -> bool:
    """By its own name, or by that of the estimator which it inherits from."""
    return _is_named_for(function, callee.name) or _is_named_for(function, callee.estimator)


def _is_mentioned(function: Function, text: str) -> bool:
    def found(pattern: str) -> bool:
        return bool(pattern and re.search(rf"(?<![\w+/])({pattern})", text, re.IGNORECASE))

    return found(function.names.mentions) and not found(function.names.other_models)


def _is_aside(function: Function, callee: Callee) -> bool:
    """A `main` that is given the data may well be the fit."""
    may_fit = callee.name == "main" and "X" in roles_in(function, callee)
    return _is_another_model(function, callee.name) or (is_a_helper(callee.name) and not may_fit)


def _candidates(function: Function, callees: list[Callee], *, expected: bool) -> list[Callee]:
    """Where the function is `expected` to be there, a name need not say so. Callers come first."""
    possible = [c for c in callees if not _is_aside(function, c)]
    named = [callee for callee in possible if _is_one_of(function, callee)]
    others = [c for c in possible if expected and c not in named and not _named_functions(c)]
    steps = {word for callee in others for word in callee.words - {callee.name}}
    others = sorted(others, key=lambda callee: (callee.name in steps, -len(callee.words)))
    return sorted(named, key=lambda callee: -len(callee.words)) + others[:_MOST_UNNAMED]


class Nothing(Unclear):
    """The code defines no class or function."""


def _usual() -> list[Function]:
    """The functions that are looked for without --as."""
    return [function for function in FUNCTIONS.values() if not function.names.on_request]


def _named_functions(target: Callee) -> list[Function]:
    return [function for function in _usual() if _is_one_of(function, target)]


def _naming(location: str, reading: Reading) -> str:
    """The words that choose this reading."""
    name = _messages.quote(f"{location}:{reading.target.name}")
    told = _named_functions(reading.target) == [reading.function]
    return name if told else f"{name} --as {reading.function.name}"


def _likeliest(readings: list[Reading]) -> list[Reading]:
    """Where one calls another: a score's helper gives only a term, and a fit's caller only adds to it."""
    readings = [reading for reading in readings if reading.fits] or readings
    function = readings[0].function
    pairs = [(a, b) for a, b in permutations(readings, 2) if b.target.name in a.target.words]
    measured = any(output.misfit for output in function.names.outputs.values())
    beaten = [b if function.bare else a for a, b in pairs if function.bare or (measured and b.fits)]
    return [reading for reading in readings if reading not in beaten] or readings


def _is_only_named_for(function: Function, callee: Callee) -> bool:
    """Not so a function such as `kmeans_plus_plus`, which may be only the start."""
    others = [f for f in FUNCTIONS.values() if f.names.on_request and f.names.called != function.names.called]
    return _is_one_of(function, callee) and (
        callee.is_class or not any(_is_one_of(f, callee) for f in others)
    )


def _readings(reader: Reader, function: Function, targets: list[Callee], location: str) -> list[Reading]:
    """One, or else one for each value of the function's choice."""
    exact = [target for target in targets if plain(target.name) == plain(function.name)]
    named = [t for t in targets if t not in exact and (_is_only_named_for(function, t) or reader.names_it)]
    readings, doubts = list[Reading](), []
    for tier in (exact, named, [target for target in targets if target not in exact + named]):
        for target in () if readings else tier:
            try:
                readings.append(reader.read(function, target, guessed=target not in exact + named))
            except Suspect:
                raise
            except Unclear as doubt:
                doubt.draft = doubt.draft or Reading(function, target)  # it tells what the question is about
                doubts += [doubt] * (target in exact + named)
    if not readings:
        raise doubts[0] if doubts else _which_is_whole(function, location)
    readings = _likeliest(readings)
    kinds = ["_".join(reading.fixed.values()) for reading in readings]
    if len(readings) > 1 and not (all(kinds) and len(set(kinds)) == len(kinds)):
        choices = " or ".join(_naming(location, reading) for reading in readings)
        raise Unclear(f"Which is the {function.name} to check: {choices}?", readings[0])
    return [replace(r, suffix=f"__{kind}" * (len(readings) > 1)) for r, kind in zip(readings, kinds)]


def _which_is_whole(function: Function, location: str) -> Unclear:
    advice = f"Name it as {_messages.quote(f'{location}:NAME')} --as {function.name}."
    question = f"Which class or function is the whole {function.name}? {advice}"
    return Unclear(question, Reading(function, Callee("")))


def _expected(source: Source) -> list[Function]:
    """The function that the user named, those that the file is named for, or the one that it mentions."""
    if source.function:
        return [FUNCTIONS[source.function]]
    file = file_of(source)
    stem, text = (file.stem, file.read_text(errors="replace")) if file else (source.parts[0], "")
    mentioned = [function for function in FUNCTIONS.values() if _is_mentioned(function, text)]
    named = [function for function in _usual() if _is_named_for(function, stem)]
    return named or mentioned[: len(mentioned) == 1]


def _targets(explorer: Explorer, survey: Survey, source: Source) -> dict[Function, list[Callee]]:
    """For each function that seems to be there, the classes and functions that may be it."""
    (location, name), asked = source.parts, FUNCTIONS.get(source.function or "")
    if name:
        try:
            target = explorer.describe(f"theirs.{name}")._replace(name=name)
        except UsageError:
            raise UsageError(f"{location} has no {name}") from None
        found = _named_functions(target)
        if asked and asked.bare and target.is_class and found and not found[0].bare:
            raise UsageError(f"--as {asked.name} needs a function or a class that computes it, not a model")
        found = [asked] if asked else found
        return {found[0]: [target]} if len(found) == 1 else {}
    by_name = {
        f: _candidates(f, survey.callees, expected=f is asked) for f in ([asked] if asked else _usual())
    }
    if not any(by_name.values()):
        by_name = {f: _candidates(f, survey.callees, expected=True) for f in _expected(source)}
    return {function: found for function, found in by_name.items() if found}


def require_no_lost_target(survey: Survey, source: Source) -> None:
    """A notebook's broken cell is left out, unless it holds what should be checked."""
    lost = [Callee(name) for name, why in survey.unset.items() if BROKEN in why]
    functions = [FUNCTIONS[source.function]] if source.function else FUNCTIONS.values()
    named = [callee.name for f in functions for callee in _candidates(f, lost, expected=False)]
    for name in (callee.name for callee in lost):
        if name in ([source.parts[1]] if source.parts[1] else named):
            raise UsageError(f"{survey.unset[name]}, and it defines {name}. Fix or delete that cell.")


def readings_of(explorer: Explorer, survey: Survey, source: Source) -> tuple[list[Reading], list[str]]:
    """The readings, and a warning for each further function that could not be read."""
    (location, name), targets = source.parts, _targets(explorer, survey, source)
    if not targets:
        if not name and (expected := _expected(source)):
            raise _which_is_whole(expected[0], location)
        if not (defined := name or ", ".join(callee.name for callee in survey.callees)):
            raise Nothing("It defines no class or function. Which of its lines should go into one?")
        advice = "Say so with --as FUNCTION" if name else f"Say so as in {location}:NAME --as FUNCTION"
        question = f"What does {name} compute" if name else f"Which of {defined} computes what"
        raise Unclear(f"{question}? {advice}, one of {', '.join(FUNCTIONS)}.")
    chosen = bool(source.function)
    reader = Reader(explorer, survey, {}, Path(location).stem, chosen, bool(name))
    readings, doubts = [], {}
    for function, callees in targets.items():
        try:
            found = []
            for suffix, params in settings(source).items():
                for reading in _readings(replace(reader, params=params), function, callees, location):
                    found += with_variants(explorer, replace(reading, suffix=reading.suffix + suffix))
            readings += found
        except Suspect:
            raise
        except Unclear as doubt:
            doubts[function.name] = doubt
    if not readings:
        raise next(iter(doubts.values()))
    return readings, [f"its {name} is not checked. {doubt}" for name, doubt in doubts.items()]
