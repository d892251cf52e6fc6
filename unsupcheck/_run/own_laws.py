"""Laws that users write: `unsupcheck.law`, and the files that hold them."""

import inspect
import json
import linecache
import os
import traceback
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from unsupcheck._messages import UsageError, suggestion
from unsupcheck._run.saved import OWN_LAW
from unsupcheck._run.subject import LiveSubject
from unsupcheck._settings import Source
from unsupcheck._subject import load
from unsupcheck.fixtures.case import Values
from unsupcheck.fixtures.sequences import LAST_FIT
from unsupcheck.properties.catalogue import FUNCTIONS, LAWS
from unsupcheck.properties.evidence import Evidence, Findings, Misbehaved, Undecided, exactly
from unsupcheck.properties.fit import Observation
from unsupcheck.properties.law import Law, declared_in, has
from unsupcheck.properties.law import law as built_in
from unsupcheck.properties.sequences import CALLS, OBJECT

MODEL = "model"
Body = Callable[..., Any]


def law(law_id: str) -> Callable[[Body], Law]:
    """Make a law of a function whose parameters name the arguments, controls and outputs that it needs.

    A parameter `model` stands for the fitted object, and has its attributes and methods.
    It asserts, returns whether it holds, or returns evidence. Its docstring is its statement.
    """
    if not isinstance(law_id, str) or not OWN_LAW.fullmatch(law_id):
        example = f"{next(iter(FUNCTIONS))}.my-law"
        raise UsageError(f'a law needs an id such as @unsupcheck.law("{example}"), not {law_id!r}')
    name = law_id.partition(".")[0]
    if name not in FUNCTIONS:
        raise UsageError(
            f"the law {law_id} is for an unknown function {name!r}. {suggestion(name, FUNCTIONS)}"
        )
    if law_id in LAWS:
        raise UsageError(f"{law_id} is the id of a built-in law; choose another")
    function = FUNCTIONS[name]
    fields = [*(name for name in function.form.inputs if name != CALLS), *function.outputs, MODEL]

    def declare(body: Body) -> Law:
        parameters = inspect.signature(body).parameters
        for unknown in sorted(parameters.keys() - {*fields, "eps"}):
            raise UsageError(
                f"the law {law_id} names an unknown field {unknown!r}. {suggestion(unknown, fields)}"
            )
        needed = [
            n
            for n, parameter in parameters.items()
            if parameter.default is parameter.empty and n not in ("eps", MODEL)
        ]
        check = _Check(law_id, body, list(parameters), needed)
        check.__doc__ = body.__doc__ or f"{body.__name__} holds."
        shows = tuple(n for n in parameters if n in function.outputs)
        needs = [getattr(has, name) for name in needed]
        if MODEL not in parameters:
            return built_in(law_id, on=function.single, needs=needs, shows=shows, file=_file_of(body))(check)

        def found(findings: list[Evidence]) -> list[Evidence]:
            return findings

        found.__doc__ = check.__doc__
        asking = replace(function.single, name=law_id, perform=check.while_the_model_lives, grows=False)
        return built_in(law_id, on=asking, needs=[*needs, OBJECT], file=_file_of(body))(found)

    return declare


def _file_of(body: Body) -> str:
    path = Path(inspect.unwrap(body).__code__.co_filename)
    return (path.relative_to(os.getcwd()) if path.is_relative_to(os.getcwd()) else path).as_posix()


class _Model:
    """The fitted object, in the worker. Numbers come as arrays, and other values as JSON has them."""

    def __init__(self, subject: LiveSubject) -> None:
        self._subject = subject

    def __getattr__(self, name: str) -> Any:
        return self._answer(name, None)

    def _answer(self, name: str, arguments: Values | None) -> Any:
        reply = self._subject.ask(name, arguments)
        if reply.status == "declined":
            raise _Missing(reply.message.removeprefix("NotImplementedError: "))
        if reply.status != "ok":
            raise AssertionError(f"{name} ended in {reply.message}")
        if "callable" in reply.outputs:
            return lambda *args, **kwargs: self._answer(
                name, {str(i): a for i, a in enumerate(args)} | kwargs
            )
        text = reply.outputs.get("json")
        return reply.outputs["array"][()] if text is None else json.loads(text.tobytes())


class _Missing(Undecided, AttributeError):
    """So that `hasattr` works on the model."""


@dataclass(eq=False)
class _Check:
    law_id: str
    body: Body
    names: list[str]
    needed: list[str]

    def while_the_model_lives(self, subject: Any, values: Values) -> list[Evidence]:
        """The next call replaces it, so this law is judged as part of its experiment."""
        fit = subject(values | {CALLS: LAST_FIT})
        return list(self._findings(fit, {MODEL: _Model(subject)}))

    def __call__(self, fit: Observation) -> Findings:
        return self._findings(fit, {})

    def _findings(self, fit: Observation, model: Values) -> Findings:
        if not fit.has(*self.needed):
            return  # this case leaves a control out
        # Copies, since the other laws read the same observation.
        values = {name: deepcopy(getattr(fit, name)) for name in self.names if name in fit or name == "eps"}
        try:
            yield from self._evidence(self.body(**values, **model))
        except AssertionError as error:
            message = str(error).strip().partition("\n")[0]
            yield exactly(
                self._last_line(error)[1] or "the assertion", message or "false", "true", holds=False
            )
        except (Undecided, Misbehaved, UsageError):
            raise
        except Exception as error:
            place, line = self._last_line(error)
            raised = f"{type(error).__name__}: {error}"
            raise UsageError(f"your law {self.law_id} raised {raised}\n  {place}: {line}") from error

    def _evidence(self, result: Any) -> Iterator[Evidence]:
        if isinstance(result, Evidence):
            yield result
        elif result is None or (
            isinstance(result, bool | np.bool_ | np.ndarray) and np.result_type(result) == "bool"
        ):
            holds = result is None or bool(np.all(result))
            yield exactly(self.body.__name__, str(holds).lower(), "true", holds)
        elif isinstance(result, list | tuple | Iterator):
            for part in result:
                yield from self._evidence(part)
        else:
            kind = type(result).__name__
            raise UsageError(
                f"your law {self.law_id} must assert, or return true, false or evidence, not {kind}"
            )

    def _last_line(self, error: Exception) -> tuple[str, str]:
        """Where in the law's own file it raised."""
        file = inspect.unwrap(self.body).__code__.co_filename
        lines = [n for frame, n in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == file]
        return (f"{file}:{lines[-1]}", linecache.getline(file, lines[-1]).strip()) if lines else (file, "")


def _laws_in(given: Any) -> list[Law]:
    if isinstance(given, Law):
        return [given]
    path = Path(given)
    if not path.is_file():
        raise UsageError(f"there is no file of laws at {path}")
    linecache.checkcache()
    # A law that is imported into the file is found again through the file, so that is where it is from.
    found = declared_in(Law, load(Source(str(path.absolute()))))
    if not (own := [replace(law, file=path.as_posix()) for law in found if law.file]):
        raise UsageError(f"{path} holds no law. Mark each with @unsupcheck.law(ID).")
    return own


def all_laws(own: Iterable[Any]) -> dict[str, Law]:
    """The built-in laws with the user's, in the order of a report."""
    added = [law for given in dict.fromkeys(own) for law in _laws_in(given)]
    ids = [law.id for law in added]
    for law_id in ids:
        if ids.count(law_id) > 1:
            raise UsageError(f"two of your laws have the id {law_id}")
    functions = (
        replace(function, laws=[*function.laws, *(law for law in added if law.function == name)])
        for name, function in FUNCTIONS.items()
    )
    return {law.id: law for function in functions for law in function.laws}
