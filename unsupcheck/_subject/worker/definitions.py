"""The definitions of a script or a notebook, without running the rest of it."""

from __future__ import annotations

import ast
import builtins
import json
import linecache
import math
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib import machinery
from importlib.util import decode_source, find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from .calling import Unusable, summary

# A notebook's cells as Python, and what is lost with those that cannot be read.

OUR_PYTHON = "UNSUPCHECK_PYTHON"  # the variable that tells a worker which interpreter has IPython
BROKEN = "is not valid Python"
_TRANSLATOR = Path(__file__).parents[1] / "cells.py"
# A broken cell has no syntax tree. Indented functions count, as the indent may be what is broken.
_DEFINED = re.compile(r"\b(?:def|cpdef|class)\s+(\w+)\b(?!\s*\(\s*(?:self|cls)\b)|^(\w+)\s*=(?!=)", re.M)


class Cell(NamedTuple):
    name: str  # for tracebacks
    statements: list[ast.stmt]
    problem: str = ""  # why it cannot be read
    lost: tuple[str, ...] = ()  # the functions and classes that it then seems to define
    lost_values: tuple[str, ...] = ()


def cells(file: Path) -> list[Cell]:
    try:
        every = json.loads(file.read_bytes())["cells"]
        texts = tuple("".join(cell["source"]) for cell in every if cell["cell_type"] == "code")
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise Unusable(f"it is not a notebook of format 4 ({summary(error)})") from None
    found = [_cell(file, number, text) for number, text in enumerate(texts, 1)]
    if any(cell.problem for cell in found):  # plain Python is spared the start of IPython
        found = [_cell(file, number, text) for number, text in enumerate(_translated(texts), 1)]
    return found


@lru_cache(maxsize=1)
def _translated(texts: tuple[str, ...]) -> list[str]:
    command = [os.environ.get(OUR_PYTHON, sys.executable), "-P", str(_TRANSLATOR)]
    done = subprocess.run(command, input=json.dumps(texts).encode(), capture_output=True)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Unusable(f"IPython could not read its cells ({reason})")
    return json.loads(done.stdout)


def _cell(file: Path, number: int, text: str) -> Cell:
    name = f"{file}, code cell {number}"
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
    try:
        return Cell(name, ast.parse(text, f"code cell {number}").body)
    except (SyntaxError, ValueError) as error:
        defined = _DEFINED.findall(re.sub("#.*", "", text))
        return Cell(
            name,
            [],
            f"code cell {number} {BROKEN} ({getattr(error, 'msg', error)})",
            tuple(function for function, _ in defined if function),
            tuple(value for _, value in defined if value),
        )


# Loading the imports and definitions of a script or a notebook, without running the rest.

MOST_BYTES = 100 * 2**20
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_ASSIGNMENTS = (ast.Assign, ast.AnnAssign)
_PLOTTING = ("matplotlib", "mpl_toolkits", "pylab", "seaborn", "plotly", "IPython")
_DRAWS = re.compile("_*(plot|visuali[sz]|draw|display|show|animate|render)", re.I)
_PASSING_ON = ("tqdm", "numba")  # a progress bar and a compiler change no result, so they may be missing
# Names that NumPy has dropped, with what they stood for.
_DROPPED = {
    **{"int": int, "float": float, "bool": bool, "object": object, "float_": np.float64, "mat": np.asmatrix},
    **{"Inf": np.inf, "infty": np.inf, "Infinity": np.inf, "NINF": -np.inf, "NaN": np.nan, "math": math},
    **{"product": np.prod, "alltrue": np.all, "round_": np.round, "row_stack": np.vstack},
}
SUPPLIED: set[str] = set()  # those that have been put back
# Calls that bring in the script's own data, or talk to its user.
_FETCHES = re.compile(r"(load|read|fetch|make|download|imread|genfromtxt|url).*|open|input|parse_args", re.I)
# Calls that change how the definitions behave. Code may rely on one, as on an error that ends its loop.
_SETTINGS = re.compile(
    r"(.*\.)?(path\.(append|insert|extend)|seterr|seterrcall|filterwarnings|simplefilter|setrecursionlimit"
    r"|set_default_dtype|config\.update)"
)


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


def _cells(file: Path) -> list[Cell]:
    """A script is one cell."""
    if file.stat().st_size > MOST_BYTES:
        raise Unusable(f"it is larger than the limit of {MOST_BYTES // 2**20} MiB")
    if file.suffix.lower() == ".ipynb":
        return cells(file)
    return [Cell(str(file), ast.parse(decode_source(file.read_bytes()), str(file)).body)]


def statements(file: Path) -> list[tuple[str, ast.stmt]]:
    """Those of the top level, each with the name of its file or cell."""
    return [(cell.name, node) for cell in _cells(file) for node in cell.statements]


def lost_definitions(file: Path) -> dict[str, str]:
    """The functions and classes that only a broken cell defines, each with what is wrong with the cell.

    Raises `Unusable` where an older value would be used in place of a broken cell's.
    """
    found, lost = _cells(file), {}
    read = read_by_definitions(file)
    defined: set[str] = set()
    for cell in found:
        lost.update(dict.fromkeys([*cell.lost, *read.intersection(cell.lost_values)], cell.problem))
        for name in (name for node in cell.statements for name in bound_by(node)):
            defined.add(name)
            lost.pop(name, None)
    for name in sorted(lost.keys() & defined):
        raise Unusable(f"{lost[name]}, and it holds the last definition of {name}. Fix or delete that cell.")
    return lost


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


def _dotted(node: ast.AST | None) -> str:
    return (
        f"{_dotted(node.value)}.{node.attr}" if isinstance(node, ast.Attribute) else getattr(node, "id", "")
    )


def _is_a_setting(node: ast.stmt) -> bool:
    return bool(_SETTINGS.fullmatch(_dotted(getattr(getattr(node, "value", None), "func", None))))


class _Nothing:
    """Stands in for a plotting library or IPython, and for all that comes out of it."""

    def _same(self, *arguments: Any, **keywords: Any) -> _Nothing:
        return self

    __getattr__ = __call__ = __getitem__ = __setitem__ = __enter__ = __add__ = __radd__ = _same

    def __exit__(self, *error: object) -> None:
        pass

    def __iter__(self) -> Iterator[_Nothing]:
        return iter((self, self))  # a figure and its axes


class _PassingOn(_Nothing):
    """Stands in for tqdm or Numba: it gives back the loop or the function that it is given."""

    def __call__(self, first: Any = None, *arguments: Any, **keywords: Any) -> Any:
        return first if callable(first) or (isinstance(first, Iterable) and type(first) is not str) else self

    def __getattr__(self, name: str) -> Any:
        return range if name in ("trange", "prange") else self


def _stand_in(node: ast.Import | ast.ImportFrom) -> dict[str, Any]:
    """By name, for an import that no result rests on."""
    origin = (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
    if origin in _PLOTTING and "*" not in bound_by(node):
        return dict.fromkeys(bound_by(node), _Nothing())
    missing = origin in _PASSING_ON and not find_spec(origin)
    return {name: getattr(_PassingOn(), name) for name in bound_by(node) if missing}


def _only_draws(function: ast.FunctionDef) -> bool:
    """Whether it is named for a plot, makes one, and leaves no result."""
    parts = list(ast.walk(function))
    returns = any(isinstance(part, (ast.Return, ast.Yield)) and part.value for part in parts)
    stores = [part for part in parts if isinstance(getattr(part, "ctx", None), ast.Store)]
    keeps = "self" in names_in(stores) or any(isinstance(part, ast.Global) for part in parts)
    plots = bool({"plt", "ax", "pylab", "sns"} & names_in([function]))
    return bool(_DRAWS.match(function.name)) and plots and not (returns or keeps)


class _Script:
    def __init__(self, module: ModuleType) -> None:
        file = Path(str(module.__file__))
        self.names, self.statements = vars(module), statements(file)
        if file.suffix.lower() == ".ipynb":
            self.names["get_ipython"] = _Nothing()  # a magic becomes a call of this
        self.deferred: dict[str, tuple[str, ast.stmt]] = {}
        # Why each name that the top level would have set is missing.
        self.unset = self.names["__unset__"] = {
            name: "only the rest of the script sets it"
            for _, node in self.statements
            for name in bound_by(node) - {"*"}
        }
        self.unset.update(lost_definitions(file))

    def _supply_dropped_names(self) -> None:
        """So that code for an older NumPy is judged by its mathematics."""
        nodes = [node for _, node in self.statements]
        used = {_dotted(part) for node in nodes for part in ast.walk(node)}
        starred = any(getattr(node, "module", "") == "numpy" and "*" in bound_by(node) for node in nodes)
        for name, value in _DROPPED.items():
            bare = starred and name in used and not hasattr(builtins, name)
            if name not in vars(np) and (bare or used & {f"np.{name}", f"numpy.{name}"}):
                setattr(np, name, value)
                SUPPLIED.add(name)
            if bare:
                self.names.setdefault(name, value)

    def _wanted(self) -> list[ast.stmt]:
        """The definitions, and each assignment that they need or that calls nothing."""
        nodes = [node for _, node in self.statements]
        wanted = [n for n in nodes if isinstance(n, _DEFINITIONS) or _only_defines(n) or _is_a_setting(n)]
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
        self._supply_dropped_names()
        wanted = self._wanted()
        needed = names_in(wanted) | {"*"}
        for file, node in self.statements:
            if isinstance(node, _IMPORTS) and lazily and not bound_by(node) & needed:
                self.deferred.update(dict.fromkeys(bound_by(node), (file, node)))
            elif isinstance(node, _IMPORTS) or node in wanted:
                self._run(file, node)
        if "*" in self.unset:  # a course's missing file of helpers
            self.names.setdefault("np", np)
        self.names.setdefault("__getattr__", self._import_late)

    def _import_late(self, name: str) -> Any:
        if name in self.deferred:
            self._run(*self.deferred.pop(name))
        if name not in self.names:
            raise AttributeError(name)
        return self.names[name]

    def _run(self, file: str, node: ast.stmt) -> None:
        if isinstance(node, _IMPORTS) and _stand_in(node):
            self.names.update(_stand_in(node))
            return
        for part in ast.walk(node):  # a fit may draw itself, with code for two columns or a few colors
            if isinstance(part, ast.FunctionDef) and _only_draws(part):
                part.body = [ast.copy_location(ast.Pass(), part.body[0])]
        future = [n for _, n in self.statements if getattr(n, "module", "") == "__future__"]
        try:
            exec(compile(ast.Module([*future, node], []), file, "exec", dont_inherit=True), self.names)
        except Exception as error:  # it matters only if a call needs the name
            self.unset.update(dict.fromkeys(bound_by(node), summary(error)))
            if isinstance(node, _DEFINITIONS) and node.name in self.names:
                last = [other for _, other in self.statements if node.name in bound_by(other)][-1]
                if node is last:  # or an older one would be judged
                    problem = f"the last definition of {node.name} failed with {summary(error)}"
                    raise Unusable(f"{problem} ({file}, line {node.lineno})") from None


def read_by_definitions(file: Path) -> set[str]:
    """The global names that the file's functions and classes read."""
    return {
        name for _, node in statements(file) if isinstance(node, _DEFINITIONS) for name in _globals_of(node)
    }


def _globals_of(node: ast.AST) -> set[str]:
    """The names that it reads and does not set itself."""
    if isinstance(node, ast.ClassDef):
        return {name for child in ast.iter_child_nodes(node) for name in _globals_of(child)}
    parts = list(ast.walk(node))
    own = {part.arg for part in parts if isinstance(part, ast.arg)}
    own |= {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}
    own -= {name for part in parts if isinstance(part, ast.Global) for name in part.names}
    return names_in([node]) - own
