"""Loading the imports and definitions of a script or a notebook, without running the rest."""

from __future__ import annotations

import ast
import json
import linecache
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import machinery
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any

from .errors import Unusable, summary

MOST_BYTES = 100 * 2**20
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_ASSIGNMENTS = (ast.Assign, ast.AnnAssign)
_PLOTTING = ("matplotlib", "mpl_toolkits", "pylab", "seaborn", "plotly", "IPython")
# Calls that bring in the script's own data, or talk to its user.
_FETCHES = re.compile(r"(load|read|fetch|make|download|imread|genfromtxt|url).*|open|input|parse_args", re.I)
_MAGIC = re.compile(r"^(\s*)[%!].*$", re.MULTILINE)


def load_definitions(path: str | os.PathLike[str], beside: str | None = None) -> Any:
    """A Python file or a notebook as a module, with only its imports, definitions and constants.

    Nothing is plotted. A relative path starts from the folder of the file `beside`.
    """
    file = (Path(beside or "file").parent / path).resolve()
    if not file.is_file():
        raise Unusable("there is no such file")
    root, package = file.parent.parent, file.parent.name
    while (root / "__init__.py").is_file() and root != root.parent:
        root, package = root.parent, f"{root.name}.{package}"
    _make_siblings_importable(file.parent, root)
    name = re.sub(r"\W", "_", file.stem) + "_definitions"
    module = sys.modules[name] = ModuleType(name)
    module.__file__, module.__package__ = str(file), package
    _Script(module).define(lazily=True)
    return module


def _make_siblings_importable(folder: Path, root: Path) -> None:
    def find(entry: str) -> machinery.FileFinder:
        if Path(entry) != folder:
            raise ImportError
        compiled = (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES)
        return machinery.FileFinder(entry, compiled, (_Sibling, machinery.SOURCE_SUFFIXES))

    if not (folder / "__init__.py").is_file():  # a package's modules are no scripts
        sys.path_hooks.insert(0, find)
        sys.path_importer_cache.pop(str(folder), None)
    sys.path += [str(folder), str(root)]  # last, as a script may be named like a library


class _Sibling(machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        if self.path.endswith("__init__.py"):
            super().exec_module(module)
        else:
            _Script(module).define(lazily=False)


def _cells(file: Path) -> Iterator[tuple[str, str]]:
    """Each code cell, under a name for tracebacks."""
    try:
        cells = json.loads(file.read_bytes())["cells"]
        texts = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise Unusable(f"it is not a notebook of format 4 ({summary(error)})") from None
    return ((f"{file}, code cell {number}", text) for number, text in enumerate(texts, 1))


def statements(file: Path) -> list[tuple[str, ast.stmt]]:
    """Those of the top level, each with its file's name. A cell that is not Python is left out."""
    if file.stat().st_size > MOST_BYTES:
        raise Unusable(f"it is larger than the limit of {MOST_BYTES // 2**20} MiB")
    if file.suffix.lower() != ".ipynb":
        return [(str(file), node) for node in ast.parse(decode_source(file.read_bytes()), str(file)).body]
    found = []
    for name, text in _cells(file):
        linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
        for source in (text, _MAGIC.sub(r"\1pass", text)):
            with suppress(SyntaxError):
                found += [(name, node) for node in ast.parse(source, name).body]
                break
    return found


def names_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}


def called_in(node: ast.AST) -> list[str]:
    """The last name of each function or method that it calls."""
    calls = (part.func for part in ast.walk(node) if isinstance(part, ast.Call))
    return [getattr(callee, "attr", None) or getattr(callee, "id", "") for callee in calls]


def fetches(node: ast.AST) -> bool:
    return any(map(_FETCHES.fullmatch, called_in(node)))


def bound_by(node: ast.AST) -> set[str]:
    if isinstance(node, _DEFINITIONS):
        return {node.name}
    if isinstance(node, _IMPORTS):
        return {alias.asname or alias.name.partition(".")[0] for alias in node.names}
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Store) else set()
    return {name for child in ast.iter_child_nodes(node) for name in bound_by(child)}


def _only_defines(node: ast.stmt) -> bool:
    """Whether it is a block such as `try: import a`, or `if old_version: def b`."""
    if not isinstance(node, (ast.Try, ast.If)) or "__name__" in names_in([getattr(node, "test", node)]):
        return False
    return any(isinstance(part, (*_IMPORTS, *_DEFINITIONS)) for part in node.body) and all(
        isinstance(part, (*_IMPORTS, *_DEFINITIONS)) or not called_in(part) for part in node.body
    )


def _extends_the_path(node: ast.stmt) -> bool:
    callee = getattr(getattr(node, "value", None), "func", None)
    return getattr(getattr(callee, "value", None), "attr", "") == "path" and "sys" in names_in([node])


class _Nothing:
    """Stands in for a plotting library, and for all that comes out of it."""

    def _same(self, *arguments: Any, **keywords: Any) -> _Nothing:
        return self

    __getattr__ = __call__ = __getitem__ = __setitem__ = __enter__ = _same

    def __exit__(self, *error: object) -> None:
        pass

    def __iter__(self) -> Iterator[_Nothing]:
        return iter((self, self))  # a figure and its axes


class _Script:
    def __init__(self, module: ModuleType) -> None:
        self.names, self.statements = vars(module), statements(Path(str(module.__file__)))
        self.deferred: dict[str, tuple[str, ast.stmt]] = {}
        # Why each name that the top level would have set is missing.
        self.unset = self.names["__unset__"] = {
            name: "only the rest of the script sets it"
            for _, node in self.statements
            for name in bound_by(node)
        }

    def _wanted(self) -> list[ast.stmt]:
        """The definitions, and each assignment that they need or that calls nothing."""
        nodes = [node for _, node in self.statements]
        wanted = [n for n in nodes if isinstance(n, _DEFINITIONS) or _only_defines(n) or _extends_the_path(n)]
        assignments = [n for n in nodes if isinstance(n, _ASSIGNMENTS)]
        assignments = [n for n in assignments if not fetches(n)]
        wanted += [node for node in assignments if not called_in(node)]
        while True:
            needed = {name for node in wanted for name in _globals_of(node)}
            more = [node for node in assignments if node not in wanted and bound_by(node) & needed]
            if not more:
                return wanted
            wanted += more

    def define(self, *, lazily: bool) -> None:
        """`lazily` leaves out the imports that no definition needs, which are often the slowest."""
        wanted = self._wanted()
        needed = names_in(wanted) | {"*"}
        for file, node in self.statements:
            if isinstance(node, _IMPORTS) and lazily and not bound_by(node) & needed:
                self.deferred.update(dict.fromkeys(bound_by(node), (file, node)))
            elif isinstance(node, _IMPORTS) or node in wanted:
                self._run(file, node)
        self.names.setdefault("__getattr__", self._import_late)

    def _import_late(self, name: str) -> Any:
        if name in self.deferred:
            self._run(*self.deferred.pop(name))
        if name not in self.names:
            raise AttributeError(name)
        return self.names[name]

    def _run(self, file: str, node: ast.stmt) -> None:
        if isinstance(node, _IMPORTS):
            origin = getattr(node, "module", None) or node.names[0].name
            if origin.partition(".")[0] in _PLOTTING and "*" not in bound_by(node):
                self.names.update(dict.fromkeys(bound_by(node), _Nothing()))
                return
        future = [n for _, n in self.statements if getattr(n, "module", "") == "__future__"]
        try:
            exec(compile(ast.Module([*future, node], []), file, "exec", dont_inherit=True), self.names)
        except Exception as error:  # it matters only if a call needs the name
            self.unset.update(dict.fromkeys(bound_by(node), summary(error)))


def _globals_of(node: ast.AST) -> set[str]:
    """The names that it reads and does not set itself."""
    if isinstance(node, ast.ClassDef):
        return {name for child in ast.iter_child_nodes(node) for name in _globals_of(child)}
    parts = list(ast.walk(node))
    own = {part.arg for part in parts if isinstance(part, ast.arg)}
    own |= {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}
    return names_in([node]) - own
