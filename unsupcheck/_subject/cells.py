"""A script that turns a notebook's cells into Python. It reads a JSON list of them, and writes another.

It runs in unsupcheck's interpreter, even for a worker in another one, which need not have IPython.
"""

import ast
import json
import re
import sys

from IPython.core.inputtransformer2 import TransformerManager

# IPython hands a magic its code as a string. These run that code among the notebook's own names.
_CELL_MAGIC = re.compile(r"get_ipython\(\)\.run_cell_magic(\('(?:time|capture|prun|debug)', .*\))\n")
_TIMED_LINE = re.compile(r"get_ipython\(\)\.run_line_magic\('time', (.*)\)$", re.MULTILINE)


def as_python(cell: str) -> str:
    """A cell that cannot be put into Python stays as it is."""
    try:
        text = TransformerManager().transform_cell(cell)  # type: ignore[no-untyped-call]
    except (SyntaxError, RuntimeError):
        return cell
    if text.startswith("get_ipython().run_cell_magic('cython"):  # it defines names, but in another language
        return cell
    if magic := _CELL_MAGIC.fullmatch(text):
        text = "\n" + as_python(ast.literal_eval(magic[1])[-1])
    text = _TIMED_LINE.sub(lambda timed: ast.literal_eval(timed[1]).strip() or "pass", text)
    dropped_lines = cell.removesuffix(cell.lstrip()).count("\n")
    return "\n" * dropped_lines + text


if __name__ == "__main__":
    json.dump([as_python(cell) for cell in json.load(sys.stdin)], sys.stdout)
