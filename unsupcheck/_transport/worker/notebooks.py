"""A notebook's cells as Python, and what is lost with those that cannot be read."""

from __future__ import annotations

import ast
import json
import linecache
import os
import re
import subprocess
import sys
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from .errors import Unusable, summary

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
