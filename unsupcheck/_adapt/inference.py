"""From a file or a module to its wrapper, unless it is written to the contract."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from unsupcheck import _messages
from unsupcheck._adapt.explorer import Explorer
from unsupcheck._adapt.reading import HELPERS, Reading, Suspect, Unclear, opening, wrapper_text
from unsupcheck._adapt.steps import checking_alone, find_steps, hide_a_loop, told, wrapper_of
from unsupcheck._adapt.targets import Nothing, readings_of, require_no_lost_target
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
from unsupcheck._subject.worker.definitions import bound_by, called_in, fetches
from unsupcheck.properties.catalogue import FUNCTIONS, STEPWISE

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
    if function.part_of and isinstance(last, ast.Tuple):
        return False
    return bool(node.decorator_list) or (fitting and (function.bare or not _is_no_dict(last, node)))


def _is_a_helper(node: ast.FunctionDef, nodes: list[ast.stmt]) -> bool:
    """A step that has the contract's name by chance, beside a whole fit that needs a wrapper."""
    whole = FUNCTIONS.get(FUNCTIONS[node.name.partition("__")[0]].part_of)
    others = (other for other in nodes if isinstance(other, ast.FunctionDef | ast.ClassDef))
    callers = (other.name for other in others if node.name in called_in(other))
    return whole is not None and any(not FUNCTIONS.get(name, whole).part_of for name in callers)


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
            found = names <= FUNCTIONS.keys() and _is_of_the_contract(node) and not _is_a_helper(node, nodes)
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


class Inferred(NamedTuple):
    source: Source
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    methods: Mapping[str, Methods] = {}  # by the wrapper's function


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


def _as_steps(
    source: Source, options: Options, folder: Path | None, doubt: Unclear | None
) -> Inferred | None:
    """For code that is checked as one step, or in which `doubt` kept a whole fit from being read."""
    function = FUNCTIONS.get(source.function or "") or (doubt and doubt.draft and doubt.draft.function)
    wholes = [name for name in STEPWISE if not function or name in (function.name, function.part_of)]
    ways, questions = find_steps(source, options, wholes)
    target, names = doubt.draft.target.name if doubt and doubt.draft else "", {way.step.name for way in ways}
    is_a_step = any(target == way.routine.name for way in ways) or f"Is {target} " in "".join(questions)
    if target and not is_a_step:
        if not any(names.issuperset(STEPWISE[name].pair) for name in wholes):
            return None
        if hide_a_loop(ways):
            raise NoReading(str(source.subject), f"{doubt} {checking_alone(ways[0])}", "", False, "")
        questions.append(f"only the steps of {target} are checked, and not its own loop. {doubt}")
    if not ways:
        if questions:
            raise NoReading(str(source.subject), questions[0], "", False, "")
        return None
    notes = (*map(told, ways), f"To correct or extend that, write it as a wrapper: {_writing(source)}")
    return Inferred(replace(source, wrapper=wrapper_of(ways, folder)), notes, tuple(questions))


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
    if source.function and (step := FUNCTIONS[source.function]).part_of:
        if steps := _as_steps(source, options, folder, None):
            return steps
        question = f"Nothing in it could be called as {step.name}({', '.join(step.arguments)})."
        advice = f"`unsupcheck new {step.name}` starts a wrapper."
        raise NoReading(str(source.subject), f"{question} {advice}", "", False, command)
    with Explorer(source, "\n".join(["import numpy as np", loading, *HELPERS.values()]), options) as explorer:
        survey = explorer.survey()
        try:
            require_no_lost_target(survey, source)
            readings, warnings = readings_of(explorer, survey, source)
            whole = [with_options_and_state(explorer, reading) for reading in readings]
        except UsageError as error:
            raise UsageError(f"cannot load {source.subject}: {error}") from None
        except Unclear as doubt:
            meant_whole = isinstance(doubt, Suspect) or source.params
            if not meant_whole and (steps := _as_steps(source, options, folder, doubt)):
                return steps
            draft = wrapper_text([doubt.draft], top, question=str(doubt)) if doubt.draft else ""
            raise NoReading(
                str(source.subject), str(doubt), draft, isinstance(doubt, Nothing), command
            ) from None
    told = (_told(replace(reading, notes=wider.notes)) for reading, wider in zip(readings, whole))
    notes = (*told, f"To correct or extend that, write it as a wrapper: {command}")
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
