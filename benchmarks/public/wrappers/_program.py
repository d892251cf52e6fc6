"""Loads the definitions of the file or notebook that the environment variable PROGRAM names."""

import ast
import contextlib
import json
import os
import re
import sys
from pathlib import Path
from types import ModuleType

PACKAGE = "_their_package"
DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
ASSIGNMENTS = (ast.Assign, ast.AnnAssign)
LITERALS = (ast.Constant, ast.Tuple, ast.List, ast.Set, ast.Dict, ast.UnaryOp, ast.BinOp)
CONSTANT_PARTS = (*LITERALS, ast.unaryop, ast.operator, ast.Load)


def load() -> ModuleType:
    """Run only the program's imports, definitions and constant assignments, and return it as a module."""
    path = Path(os.environ["PROGRAM"]).resolve()
    os.environ.setdefault("MPLBACKEND", "Agg")
    # Siblings are imported by their own name, through their folder's name, or relatively.
    sys.path += [str(path.parent), str(path.parent.parent)]
    package = sys.modules[PACKAGE] = ModuleType(PACKAGE)
    package.__path__ = [str(path.parent)]
    name = f"{PACKAGE}._their_program"
    module = sys.modules[name] = ModuleType(name)
    module.__package__, module.__file__ = PACKAGE, str(path)

    for statement in _statements(path):
        if isinstance(statement, IMPORTS):
            with contextlib.suppress(Exception):
                _run(statement, module)
        elif isinstance(statement, DEFINITIONS) or _is_constant(statement):
            _run(statement, module)
    return module


def _statements(path: Path) -> list[ast.stmt]:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if path.suffix != ".ipynb":
        return ast.parse(text, str(path)).body
    statements = []
    for cell in json.loads(text)["cells"]:
        if cell["cell_type"] == "code":
            without_magics = re.sub(r"(?m)^[%!].*$", "", "".join(cell["source"]))
            with contextlib.suppress(SyntaxError):
                statements += ast.parse(without_magics, str(path)).body
    return statements


def _is_constant(statement: ast.stmt) -> bool:
    if not isinstance(statement, ASSIGNMENTS) or statement.value is None:
        return False
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    names_only = all(
        isinstance(node, (ast.Name, ast.Tuple, ast.Store)) for target in targets for node in ast.walk(target)
    )
    return names_only and all(isinstance(node, CONSTANT_PARTS) for node in ast.walk(statement.value))


def _run(statement: ast.stmt, module: ModuleType) -> None:
    exec(compile(ast.Module([statement], []), str(module.__file__), "exec"), vars(module))
