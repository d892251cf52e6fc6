"""From a file or a module to the classes and functions that are worth reading, and on to a wrapper."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from unsupcheck import _messages
from unsupcheck._adapt.calls import roles_in, training_methods
from unsupcheck._adapt.explorer import Explorer, Survey
from unsupcheck._adapt.reader import Reader
from unsupcheck._adapt.reading import HELPERS, Callee, Reading, Suspect, Unclear, opening, wrapper_text
from unsupcheck._adapt.variants import settings, with_variants
from unsupcheck._adapt.whole import Methods, methods_of, with_options_and_state
from unsupcheck._messages import NoReading, UsageError, suggestion
from unsupcheck._settings import Options, Source
from unsupcheck._subject import connect
from unsupcheck._subject.sources import (
    RUNNING,
    asks_for_inference,
    check_source,
    file_of,
    is_script,
    top_level,
)
from unsupcheck._subject.worker.definitions import BROKEN, bound_by, called_in, fetches
from unsupcheck.properties.catalogue import FUNCTIONS
from unsupcheck.properties.function import Function
from unsupcheck.properties.names import plain, words_of

# Whether a subject is written to the contract or needs a wrapper, judged from its text

_DEFINING = {"globals", "setattr", "exec"}  # with these, only running the file shows what it defines


def _is_no_dict(value: ast.expr | None, function: ast.FunctionDef) -> bool:
    if isinstance(value, ast.Name):
        assigned = [n for n in ast.walk(function) if isinstance(n, ast.Assign) and value.id in bound_by(n)]
        return any(not isinstance(n.value, ast.Name) and _is_no_dict(n.value, function) for n in assigned)
    if isinstance(value, ast.Call):
        of_numpy = ast.unparse(value.func).startswith(("np.", "numpy."))
        return of_numpy or called_in(value)[0] in ("dot", "argmin")
    arithmetic = isinstance(value, ast.BinOp) and not isinstance(value.op, ast.BitOr)
    return arithmetic or isinstance(value, ast.Tuple) or getattr(value, "attr", "") == "T"


def _is_of_the_contract(node: ast.FunctionDef) -> bool:
    function = FUNCTIONS[node.name.partition("__")[0]]
    positional = [argument.arg for argument in (*node.args.posonlyargs, *node.args.args)]
    names = {*positional, *(argument.arg for argument in node.args.kwonlyargs)}
    required = set(positional[: len(positional) - len(node.args.defaults)])
    returned = [part for part in ast.walk(node) if isinstance(part, ast.Return)]
    last = max(returned, key=lambda part: part.lineno).value if returned else None
    if isinstance(last, ast.Dict) and all(getattr(key, "value", 0) in function.outputs for key in last.keys):
        return "X" in names  # a slip in its other arguments gets the message for a subject
    fitting = names >= function.arguments.keys() and required <= function.form.inputs.keys()
    return bool(node.decorator_list) or (fitting and (function.bare or not _is_no_dict(last, node)))


def _builds_a_model(node: ast.Assign, nodes: list[ast.stmt]) -> bool:
    """As in a script's `kmeans = KMeans(3)`, where a subject would have `kmeans = partial(...)`."""
    callable_object = any(getattr(part, "name", "") == "__call__" for one in nodes for part in ast.walk(one))
    return not callable_object and any(
        name[:1].isupper() or name.startswith("fit") for name in called_in(node)
    )


def _may_be_a_subject(nodes: list[ast.stmt]) -> bool:
    for node in nodes:
        names = {name.partition("__")[0] for name in bound_by(node)}
        if isinstance(node, ast.FunctionDef):
            found = names <= FUNCTIONS.keys() and _is_of_the_contract(node)
        elif isinstance(node, ast.If | ast.Try):
            guarded = "__name__" in ast.unparse(getattr(node, "test", ast.Pass()))
            found = not guarded and _may_be_a_subject(node.body)
        elif "__all__" in bound_by(node):
            found = any(getattr(part, "value", None) in (*FUNCTIONS,) for part in ast.walk(node))
        elif isinstance(node, ast.Assign) and names & FUNCTIONS.keys():
            found = not _builds_a_model(node, nodes)
        else:
            found = not isinstance(node, ast.ClassDef) and bool(_DEFINING.intersection(called_in(node)))
        if found:
            return True
    return False


# Which classes and functions may be an implementation, going by their names

# A name with one of these words is of a helper, or of a comparison with a library.
_HELPERS = re.compile(
    "plot.*|visuali.*|show|draw|display|animate|print|test.*|demo|main|example|elbow|compare|evaluate|accuracy"
    "|load|save|init.*|step|update|assign.*|predict|inverse|reconstruct.*|skl.*|scikit|scipy|library|sample"
    "|generate|cost|loss|inertia|error|distance|optimal|image|compress.*"
)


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


def _takes_the_arguments(function: Function, callee: Callee) -> bool:
    if callee.is_class:
        return bool(training_methods(function, callee))
    roles = roles_in(function, callee)
    return roles >= function.arguments.keys() or ("X" in roles and len(callee.parameters) > 2)


def _candidates(function: Function, callees: list[Callee], *, expected: bool) -> list[Callee]:
    """Where the function is `expected` to be there, a name need not say so."""
    possible = [c for c in callees if not _is_another_model(function, c.name)]
    possible = [c for c in possible if not any(map(_HELPERS.fullmatch, words_of(c.name)))]
    named = [callee for callee in possible if _is_one_of(function, callee)]
    if named or not expected:
        return named
    fitting = [callee for callee in possible if _takes_the_arguments(function, callee)]
    return [
        one for one in fitting if not any(one.name in other.words for other in fitting if other is not one)
    ]


# From those to their readings, and to the wrapper


class Inferred(NamedTuple):
    source: Source
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    methods: Mapping[str, Methods] = {}  # by the wrapper's function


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


def _only_reading(reader: Reader, function: Function, targets: list[Callee], location: str) -> Reading:
    readings, doubts = [], []
    for target in [target for target in targets if plain(target.name) == plain(function.name)] or targets:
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


def _require_no_lost_target(survey: Survey, source: Source) -> None:
    """A notebook's broken cell is left out, unless it holds what should be checked."""
    lost = [Callee(name) for name, why in survey.unset.items() if BROKEN in why]
    functions = [FUNCTIONS[source.function]] if source.function else FUNCTIONS.values()
    named = [callee.name for f in functions for callee in _candidates(f, lost, expected=False)]
    for name in (callee.name for callee in lost):
        if name in ([source.parts[1]] if source.parts[1] else named):
            raise UsageError(f"{survey.unset[name]}, and it defines {name}. Fix or delete that cell.")


def _readings(explorer: Explorer, survey: Survey, source: Source) -> tuple[list[Reading], list[str]]:
    """The readings, and a warning for each further function that could not be read."""
    (location, name), targets = source.parts, _targets(explorer, survey, source)
    if not targets:
        if not name and (expected := _expected(source)):
            function = expected[0]
            advice = f"Name it as {_messages.quote(f'{location}:NAME')} --as {function.name}."
            draft = Reading(function, Callee(""))
            raise Unclear(f"Which class or function is the whole {function.name}? {advice}", draft)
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
    return _messages.join([*words, *(["--python", source.python] if source.python else [])])


def infer(source: Source, options: Options, folder: Path | None = None) -> Inferred:
    """The source with a wrapper, whose paths start from `folder` if that is given. Raises `NoReading`."""
    check_source(source)
    if source.function and source.function not in FUNCTIONS:
        advice = suggestion(source.function, FUNCTIONS, otherwise="")
        raise UsageError(f"--as takes one of {', '.join(FUNCTIONS)}. {advice}".strip())
    file, location = file_of(source), source.parts[0]
    if not file and not all(map(str.isidentifier, location.split("."))):
        file = Path(location)
    command = _writing(source)
    loading = opening(file.as_posix() if file else location, is_file=bool(file))
    top = opening(_messages.relative(file, folder), is_file=True) if file and folder else loading
    with Explorer(source, "\n".join(["import numpy as np", loading, *HELPERS.values()]), options) as explorer:
        survey = explorer.survey()
        try:
            _require_no_lost_target(survey, source)
            readings, warnings = _readings(explorer, survey, source)
            whole = [with_options_and_state(explorer, reading) for reading in readings]
        except UsageError as error:
            raise UsageError(f"cannot load {source.subject}: {error}") from None
        except Unclear as doubt:
            draft = wrapper_text([doubt.draft], top, question=str(doubt)) if doubt.draft else ""
            raise NoReading(
                str(source.subject), str(doubt), draft, isinstance(doubt, Nothing), command
            ) from None
    notes = (*map(_told, readings), f"To correct or extend that, write it as a wrapper: {command}")
    wrapper = wrapper_text(whole, top, survey.versions)
    methods = {reading.name: methods_of(reading, whole) for reading in whole}
    return Inferred(replace(source, wrapper=wrapper), notes, tuple(warnings), methods)


def _loads_as_a_subject(source: Source, options: Options) -> bool:
    with suppress(UsageError), connect(source, options.start_timeout) as worker:
        return any(name.partition("__")[0] in FUNCTIONS for name in worker.hello.functions)
    return False


def with_wrapper(source: Source, options: Options) -> Inferred:
    """Infer a wrapper, unless the subject is written to the contract."""
    if source.wrapper or source.builtin or source.command is not None:
        return Inferred(source)
    if asks_for_inference(source):
        return infer(source, options)
    if (nodes := top_level(source)) is None:
        return Inferred(source)
    # Someone's script may fit the contract by chance, and still need its data file or an answer to load.
    needy = any(fetches(node) for node in nodes if isinstance(node, RUNNING))
    declares = any("CONVENTIONS" in bound_by(node) for node in nodes)
    if _may_be_a_subject(nodes) and (declares or not needy or _loads_as_a_subject(source, options)):
        return Inferred(source)
    try:
        return infer(source, options)
    except NoReading as error:
        # Loading it as a subject says best what it lacks, unless that would run a script.
        if error.nothing_found and (_may_be_a_subject(nodes) or not is_script(source)):
            return Inferred(source)
        raise
