"""From a source to one that has a wrapper, if it needs one."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from unsupcheck._inference.candidates import candidates, is_mentioned, is_named_for, is_one_of, plainly_named
from unsupcheck._inference.explorer import Callee, Explorer, Survey
from unsupcheck._inference.probing import Reader
from unsupcheck._inference.reading import Reading, Suspect, Unclear
from unsupcheck._inference.recognizing import may_be_a_subject
from unsupcheck._inference.scripts import RUNNING, asks_for_inference, file_of, is_script, top_level
from unsupcheck._inference.variants import settings, with_variants
from unsupcheck._inference.wrapper import HELPERS, opening, wrapper_text
from unsupcheck._model import shell
from unsupcheck._model.errors import NoReading, UsageError
from unsupcheck._model.options import Options
from unsupcheck._model.source import Source
from unsupcheck._model.text import suggestion
from unsupcheck._transport import connect
from unsupcheck._transport.sources import check_source
from unsupcheck._transport.worker.definitions import bound_by, fetches
from unsupcheck._transport.worker.notebooks import BROKEN
from unsupcheck.properties.catalogue import FUNCTIONS
from unsupcheck.properties.function import Function


class Inferred(NamedTuple):
    source: Source
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


class Nothing(Unclear):
    """The code defines no class or function."""


def _named_functions(target: Callee) -> list[Function]:
    return [f for f in FUNCTIONS.values() if not f.names.on_request and is_one_of(f, target)]


def _naming(location: str, reading: Reading) -> str:
    """The words that choose this reading."""
    told = _named_functions(reading.target) == [reading.function]
    return shell.quote(f"{location}:{reading.target.name}") + f" --as {reading.function.name}" * (not told)


def _only_reading(reader: Reader, function: Function, targets: list[Callee], location: str) -> Reading:
    readings, doubts = [], []
    for target in [target for target in targets if plainly_named(function, target)] or targets:
        try:
            readings.append(reader.read(function, target))
        except Suspect:
            raise
        except Unclear as doubt:
            doubts.append(doubt)
    if not readings:
        raise doubts[0]
    if len(readings) > 1:
        names = " or ".join(_naming(location, reading) for reading in readings)
        raise Unclear(f"Which is the {function.name} to check: {names}?", readings[0])
    return readings[0]


def _expected(source: Source) -> list[Function]:
    """The function that the user named, those that the file is named for, or the one that it mentions."""
    if source.function:
        return [FUNCTIONS[source.function]]
    file = file_of(source)
    stem, text = (file.stem, file.read_text(errors="replace")) if file else (source.parts[0], "")
    mentioned = [function for function in FUNCTIONS.values() if is_mentioned(function, text)]
    named = [f for f in FUNCTIONS.values() if not f.names.on_request and is_named_for(f, stem)]
    return named or mentioned[: len(mentioned) == 1]


def _targets(explorer: Explorer, survey: Survey, source: Source) -> dict[Function, list[Callee]]:
    """For each function that seems to be there, the classes and functions that may be it."""
    (location, name), asked = source.parts, FUNCTIONS.get(source.function or "")
    usual = [function for function in FUNCTIONS.values() if not function.names.on_request]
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
    by_name = {f: candidates(f, survey.callees, expected=f is asked) for f in ([asked] if asked else usual)}
    if not any(by_name.values()):
        by_name = {f: candidates(f, survey.callees, expected=True) for f in _expected(source)}
    return {function: found for function, found in by_name.items() if found}


def _require_no_lost_target(survey: Survey, source: Source) -> None:
    """A notebook's broken cell is left out, unless it holds what should be checked."""
    lost = [Callee(name, [], False, []) for name, why in survey.unset.items() if BROKEN in why]
    functions = [FUNCTIONS[source.function]] if source.function else FUNCTIONS.values()
    named = [callee.name for f in functions for callee in candidates(f, lost, expected=False)]
    for name in (callee.name for callee in lost):
        if name in ([source.parts[1]] if source.parts[1] else named):
            raise UsageError(f"{survey.unset[name]}, and it defines {name}. Fix or delete that cell.")


def _readings(explorer: Explorer, survey: Survey, source: Source) -> tuple[list[Reading], list[str]]:
    """With a warning for each further function that could not be read."""
    (location, name), targets = source.parts, _targets(explorer, survey, source)
    if not targets:
        for function in _expected(source) if not name else ():
            advice = f"Name it as {shell.quote(f'{location}:NAME')} --as {function.name}."
            raise Unclear(
                f"Which class or function is the whole {function.name}? {advice}",
                Reading(function, Callee("", [], False, [])),
            )
        if not (defined := name or ", ".join(callee.name for callee in survey.callees)):
            raise Nothing("It defines no class or function. Which of its lines should go into one?")
        advice = "Say so with --as FUNCTION" if name else f"Say so as in {location}:NAME --as FUNCTION"
        question = f"What does {name} compute" if name else f"Which of {defined} computes what"
        raise Unclear(f"{question}? {advice}, one of {', '.join(FUNCTIONS)}.")
    chosen = bool(source.function)
    reader = Reader(explorer, survey, {}, Path(location).stem, chosen, chosen and bool(name))
    readings, doubts = [], {}
    for function, callees in targets.items():
        try:
            found = []
            for suffix, params in settings(source).items():
                reading = _only_reading(replace(reader, params=params), function, callees, location)
                found += with_variants(explorer, replace(reading, suffix=suffix))
            readings += found
        except Suspect:
            raise
        except Unclear as doubt:
            doubts[function.name] = doubt
    if not readings:
        raise next(iter(doubts.values()))
    return readings, [f"its {name} is not checked. {doubt}" for name, doubt in doubts.items()]


def _told(reading: Reading) -> str:
    calls = ", then ".join(reading.text_of(call).removeprefix("theirs.") for call in reading.calls)
    outputs = ", ".join(f"{name} = {text.rpartition(' else ')[2]}" for name, text in reading.outputs.items())
    return " ".join([f"Inferred for {reading.name}: {calls}. Read: {outputs}.", *reading.notes])


def _writing(source: Source) -> str:
    """The command that writes its wrapper."""
    words = ["unsupcheck", "new", "--from", str(source.subject)]
    words += ["--as", source.function] if source.function else []
    words += [word for name, value in source.params for word in ("--param", f"{name}={value!r}")]
    return shell.join([*words, *(["--python", source.python] if source.python else [])])


def infer(source: Source, options: Options, folder: Path | None = None) -> Inferred:
    """`folder` is where the wrapper will lie, if not here. Raises `NoReading`."""
    check_source(source)
    if source.function and source.function not in FUNCTIONS:
        advice = suggestion(source.function, FUNCTIONS, otherwise="")
        raise UsageError(f"--as takes one of {', '.join(FUNCTIONS)}. {advice}".strip())
    file, location = file_of(source), source.parts[0]
    if not file and not all(map(str.isidentifier, location.split("."))):
        file = Path(location)
    loading = opening(file.as_posix() if file else location, is_file=bool(file))
    top = opening(shell.relative(file, folder), is_file=True) if file and folder else loading
    with Explorer(source, "\n".join(["import numpy as np", loading, *HELPERS.values()]), options) as explorer:
        survey = explorer.survey()
        try:
            _require_no_lost_target(survey, source)
            readings, warnings = _readings(explorer, survey, source)
        except UsageError as error:
            raise UsageError(f"cannot load {source.subject}: {error}") from None
        except Unclear as doubt:
            draft = wrapper_text([doubt.draft], top, question=str(doubt)) if doubt.draft else ""
            raise NoReading(
                str(source.subject), str(doubt), draft, isinstance(doubt, Nothing), _writing(source)
            ) from None
    command = _writing(source)
    notes = (*map(_told, readings), f"To correct or extend that, write it as a wrapper: {command}")
    return Inferred(
        replace(source, wrapper=wrapper_text(readings, top, survey.versions)), notes, tuple(warnings)
    )


def _loads_as_a_subject(source: Source, options: Options) -> bool:
    with suppress(UsageError), connect(source, options.start_timeout) as worker:
        return any(name.partition("__")[0] in FUNCTIONS for name in worker.hello.functions)
    return False


def with_wrapper(source: Source, options: Options) -> Inferred:
    """A subject that is written to the contract stays as it is."""
    if source.wrapper or source.builtin or source.command is not None:
        return Inferred(source)
    if asks_for_inference(source):
        return infer(source, options)
    if (nodes := top_level(source)) is None:
        return Inferred(source)
    # Someone's script may fit the contract by chance, and still need its data file or an answer to load.
    needy = any(fetches(node) for node in nodes if isinstance(node, RUNNING))
    declares = any("CONVENTIONS" in bound_by(node) for node in nodes)
    if may_be_a_subject(nodes) and (declares or not needy or _loads_as_a_subject(source, options)):
        return Inferred(source)
    try:
        return infer(source, options)
    except NoReading as error:
        # Loading it as a subject says best what it lacks, unless that would run a script.
        if error.nothing_found and (may_be_a_subject(nodes) or not is_script(source)):
            return Inferred(source)
        raise
