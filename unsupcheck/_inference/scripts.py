"""The subject's own file, and whether loading all of it would set something going."""

import ast
from pathlib import Path

from unsupcheck._model.source import Source
from unsupcheck._transport.worker.definitions import called_in, statements
from unsupcheck._transport.worker.errors import Unusable

RUNNING = (ast.Expr, ast.Assign, ast.With, ast.For, ast.While)  # statements that do more than define


def file_of(source: Source) -> Path | None:
    """The subject's own file, unless it is built in or installed."""
    location = source.parts[0]
    if source.builtin or not location:
        return None
    named = Path(location)
    if named.suffix.lower() in (".py", ".ipynb"):
        return named
    local = Path(f"{location.replace('.', '/')}.py")
    return local if local.is_file() else None


def top_level(source: Source) -> list[ast.stmt] | None:
    """None if there is no file to parse. The worker will then say what is wrong."""
    try:
        return [node for _, node in statements(file)] if (file := file_of(source)) else None
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError, Unusable):
        return None


def is_script(source: Source) -> bool:
    return any(called_in(node) for node in top_level(source) or () if isinstance(node, RUNNING))


def asks_for_inference(source: Source) -> bool:
    return bool(
        source.function or source.params or source.parts[1] or source.parts[0].lower().endswith(".ipynb")
    )
