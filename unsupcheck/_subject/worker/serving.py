"""The life of a worker: load the subject, say what it offers, and answer calls."""

from __future__ import annotations

import faulthandler
import functools
import importlib
import importlib.util
import inspect
import json
import os
import sys
import threading
import warnings
from importlib import machinery
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, BinaryIO

import numpy as np

from . import estimators, starts, wire
from .answering import Answering
from .calling import INFERRED, Unusable, cannot_load
from .definitions import load_definitions
from .options import options_of
from .wire import VERSION

# The handshake of a Python subject: its functions, conventions and versions.


def describe(subject: Any) -> dict[str, Any]:
    return {
        "protocol": VERSION,
        "functions": {
            name: _signature(function, _as_json(getattr(subject, "OPTIONS", {})).get(name))
            for name, function in _functions(subject).items()
        },
        "python": True,
        "conventions": _as_json(getattr(subject, "CONVENTIONS", {})),
        "versions": _as_json(getattr(subject, "VERSIONS", {})),
        "unread": _unread(subject),
    }


def _functions(subject: Any) -> dict[str, Any]:
    exported = getattr(subject, "__all__", ())
    public = {name: getattr(subject, name, None) for name in [*dir(subject), *exported] if name[:1] != "_"}
    return {
        name: value
        for name, value in public.items()
        if callable(value) and (name in exported or _is_function_of(subject, value))
    }


def _unread(subject: Any) -> dict[str, str]:
    """Its other public names that may have been meant for us: imported functions, and dicts."""
    own = _functions(subject)
    values = {
        name: getattr(subject, name, None) for name in dir(subject) if name[:1] != "_" and name not in own
    }
    imported = {
        name: "imported" for name, value in values.items() if callable(value) and not inspect.isclass(value)
    }
    return {**imported, **{name: "dict" for name, value in values.items() if isinstance(value, dict)}}


def _is_function_of(subject: Any, value: Any) -> bool:
    if inspect.isclass(value):
        return False
    if not isinstance(subject, ModuleType) or isinstance(value, functools.partial):
        return True
    return any(getattr(f, "__module__", None) == subject.__name__ for f in (value, _unwrapped(value)))


def _unwrapped(function: Any) -> Any:
    try:
        return inspect.unwrap(function)
    except Exception:  # a proxy that has every attribute, or that raises on any
        return function


def _signature(function: Any, listed: Any) -> dict[str, Any]:
    """`listed` are its options, where the subject lists them."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # a compiled function need not have one
        parameters = []
    fixed = function.keywords if isinstance(function, functools.partial) else {}
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name not in fixed]
    found = {name: values for name, values in options_of(function).items() if name not in fixed}
    return {
        "arguments": ["calls" if p.name == "reuse" else p.name for p in named],
        "required": [p.name for p in named if p.default is p.empty],
        "options": found if listed is None else _default_first(listed, named),
    }


def _default_first(listed: Any, parameters: list[inspect.Parameter]) -> Any:
    defaults = {p.name: _as_json(getattr(p.default, "name", p.default)) for p in parameters}
    if not isinstance(listed, dict) or not all(isinstance(values, list) for values in listed.values()):
        raise Unusable(f"OPTIONS must give a list of values for each option, not {listed!r}")
    for name in listed.keys() - defaults.keys():
        raise Unusable(f"OPTIONS names {name!r}, which is not a parameter of that function")
    return {n: [defaults[n], *(v for v in values if v != defaults[n])] for n, values in listed.items()}


def _as_json(value: Any) -> Any:
    return json.loads(json.dumps(value, default=lambda v: v.item() if isinstance(v, np.generic) else str(v)))


# Importing a subject from a file, a module name or an estimator's name.


def load(subject: str, *, builtin: bool = False, wrapper: str | None = None, exploring: bool = False) -> Any:
    """The subject's module. For a built-in, `subject` is the path of its file.

    `wrapper` is the text of a module that stands in for it. While `exploring`, that is only its top.
    """
    _lend_unsupcheck()
    if builtin:
        # Neither its name nor its folder may hide the library that it wraps.
        return _execute(Path(subject), f"_unsupcheck_builtin_{Path(subject).stem}")
    _make_importable(Path.cwd())
    if wrapper is None:
        return _import(subject)
    if exploring:
        from .stepping import StepExplorer

        return StepExplorer(wrapper)
    module = ModuleType("inferred_wrapper")
    module.__file__ = str(Path.cwd() / INFERRED)
    exec(compile(wrapper, INFERRED, "exec"), vars(module))
    return module


def _lend_unsupcheck() -> None:
    """What the files from `unsupcheck new` import, for an interpreter that need not have unsupcheck."""
    try:
        package = importlib.import_module("unsupcheck")
    except ImportError:
        package = sys.modules["unsupcheck"] = ModuleType("unsupcheck")
        package.__path__ = [str(Path(__file__).parents[2])]
        vars(package)["oracle"] = _LentOracle()
    vars(package).update(load_definitions=load_definitions, estimators=estimators, starts=starts)


class _LentOracle:
    """The oracle needs more than a subject does, so it is imported only if the subject still calls it."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # asked by whatever inspects the subject's module
            raise AttributeError(name)
        try:
            oracle = importlib.import_module("unsupcheck.oracle")
        except Exception as error:  # an old Python or NumPy fails in several ways
            raise NotImplementedError(
                "the oracle needs SciPy and Python 3.11, so put your own call in its place"
            ) from error
        return getattr(oracle, name)


def _import(subject: str) -> ModuleType:
    path = Path(subject)
    if subject.endswith(".py") or path.is_file() or not all(map(str.isidentifier, subject.split("."))):
        return _import_file(path)
    try:
        return importlib.import_module(subject)
    except ModuleNotFoundError as error:
        if f"{subject}.".startswith(f"{error.name}."):
            raise Unusable(f"there is no file or importable module named {subject}") from None
        raise


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise Unusable("it is a folder, not a file" if path.is_dir() else "there is no such file")
    if path.suffix.lower() in (".r", ".js", ".mjs", ".cjs", ".jl"):
        raise Unusable('it is not a Python file; run other languages with --exec "COMMAND"')
    path = path.resolve()
    root, parts = path.parent, [path.stem.replace(".", "_")]
    while (root / "__init__.py").is_file() and root != root.parent:
        root, parts = root.parent, [root.name, *parts]
    _make_importable(root)
    if root != path.parent:
        sys.path.append(str(path.parent))  # last, as a package's modules may be named like libraries
    name = ".".join(parts)
    return _execute(path, f"{name}_subject" if name in sys.modules else name)


def _execute(path: Path, name: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path, loader=_Uncached(name, str(path)))
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        sys.modules.pop(name, None)
        raise
    return module


def _make_importable(folder: Path) -> None:
    def find_fresh(entry: str) -> machinery.FileFinder:
        path = Path(entry)
        if folder not in (path, *path.parents) or "site-packages" in path.parts or not path.is_dir():
            raise ImportError
        return machinery.FileFinder(
            entry,
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
            (_Fresh, machinery.SOURCE_SUFFIXES),
            (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
        )

    if sys.path[:1] != [str(folder)]:
        sys.path.insert(0, str(folder))
        sys.path_hooks.insert(0, find_fresh)
    sys.path_importer_cache.pop(str(folder), None)


class _Uncached(machinery.SourceFileLoader):
    def get_code(self, fullname: str | None) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _Fresh(machinery.SourceFileLoader):
    """Python dates bytecode in whole seconds, so on its own it can miss a quick edit."""

    def get_data(self, path: str) -> bytes:
        if path.endswith(".pyc") and os.stat(path).st_mtime_ns < os.stat(self.path).st_mtime_ns:
            raise OSError("stale bytecode")
        return super().get_data(path)


# The worker's loop: shake hands, then answer each call with one line.


def main() -> None:
    job = json.loads(sys.argv.pop())
    requests, replies = _take_over_streams()
    printed = os.dup(2)
    _exit_with(job["parent"])
    faulthandler.enable(all_threads=False)
    warnings.simplefilter("ignore")
    warnings.showwarning = lambda *args, **kwargs: None  # some libraries turn their warnings back on

    def send(message: dict[str, Any]) -> None:
        replies.write(wire.to_line(message, binary=True))
        replies.flush()

    try:
        subject = load(**job["subject"])
        hello = describe(subject)
    except BaseException as error:
        send({"protocol": wire.VERSION, **cannot_load(error)})
    else:
        send({**hello, "base64": True, "batches": True})
        answer = Answering(subject)
        for line in requests:
            request = json.loads(line)
            for index, call in enumerate(request.get("calls", [request])):
                if index:
                    os.write(printed, wire.NEXT_CALL)
                arguments = wire.decode_arguments(call["arguments"])
                reply = answer(call["function"], arguments, call["seed"])
                send({"id": call["id"], **reply})
                if reply["status"] != "ok":
                    break  # stderr now ends with this call's words, and the rest may no longer be wanted
    os._exit(0)  # a thread that the subject left running must not keep the worker alive


def _take_over_streams() -> tuple[BinaryIO, BinaryIO]:
    """Move the protocol to private descriptors, where not even C code will print or read."""
    requests, replies = os.dup(0), os.dup(1)
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    if sys.platform != "win32":
        # A process that the subject forks must neither answer nor hold the pipe open.
        os.register_at_fork(after_in_child=lambda: (os.dup2(nothing, requests), os.dup2(nothing, replies)))
    return open(requests, "rb"), open(replies, "wb")


def _exit_with(parent: int) -> None:
    """End the worker when its parent ends. Outside Windows, the parent's guard process does that."""
    if sys.platform == "win32":
        import _winapi

        def wait() -> None:
            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent)
            _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
            os._exit(1)

        threading.Thread(target=wait, daemon=True).start()
