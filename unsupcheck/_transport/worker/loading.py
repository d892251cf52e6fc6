"""Importing a subject from a file, a module name or an estimator's name."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from importlib import machinery
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from .definitions import load_definitions
from .errors import INFERRED, Unusable


def load(subject: str, *, builtin: bool = False, wrapper: str | None = None, exploring: bool = False) -> Any:
    """The subject's module. For a built-in, `subject` is the path of its file.

    `wrapper` is the text of a module that stands in for it. While `exploring`, that is only its top.
    """
    if builtin:
        # Neither its name nor its folder may hide the library that it wraps.
        return _execute(Path(subject), f"_unsupcheck_builtin_{Path(subject).stem}")
    _lend_unsupcheck()
    _make_importable(Path.cwd())
    if wrapper is None:
        return _import(subject)
    if exploring:
        from .exploring import Explorer

        return Explorer(wrapper)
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
    vars(package)["load_definitions"] = load_definitions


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
