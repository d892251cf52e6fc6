"""Files that later runs and other programs read: versioned, strict JSON, and never half written."""

import json
import os
from pathlib import Path
from typing import Any
from uuid import uuid4

from unsupcheck._model.errors import UsageError

FORMAT = 1
MOST_BYTES = 256 * 2**20


def write_text(path: Path, text: str) -> Path:
    """Through a file of its own and a rename, so that parallel writers cannot tear it."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{uuid4().hex}")
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout, which a rename would replace
            path.write_text(text, encoding="utf-8")
            return path
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(text, encoding="utf-8")
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    return path


def same_subject(one: Any, other: Any) -> bool:
    """The same name, or two names of one file."""
    try:
        return bool(one == other or (os.path.isfile(one) and os.path.samefile(one, other)))
    except (OSError, TypeError, ValueError):
        return False


def _laid_out(value: Any, indent: str) -> str:
    """Indented, but with each array on one line."""
    inner = indent + " "
    if isinstance(value, dict) and value:
        lines = (f"{inner}{json.dumps(key)}: {_laid_out(item, inner)}" for key, item in value.items())
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict | str):
        return "[\n" + ",\n".join(inner + _laid_out(item, inner) for item in value) + f"\n{indent}]"
    return json.dumps(value, allow_nan=False)


def write_json(path: Path, document: dict[str, Any]) -> Path:
    return write_text(path, _laid_out(document, "") + "\n")


def read_json(path: Path) -> Any:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise UsageError(f"{path} is larger than the limit of {MOST_BYTES // 2**20} MiB")
        return json.loads(path.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply") from None
    except ValueError as error:
        raise UsageError(f"{path} is not valid JSON: {error}") from None


def read_versioned(path: Path, what: str, key: str) -> dict[str, Any]:
    """A file of ours, which has a format version and this key."""
    document = read_json(path)
    if not isinstance(document, dict) or "format" not in document:
        raise UsageError(f"{path} is not {what}: it has no format version")
    if document["format"] != FORMAT:
        raise UsageError(
            f"{path} has format {document['format']!r}, and this release reads {FORMAT}. Upgrade unsupcheck."
        )
    if key not in document:
        raise UsageError(f"{path} is not {what}: it has no {key!r}")
    return document
