"""Files that later runs and other programs read: versioned, strict JSON, and never half written.

A file is replaced only by another of its own kind.
"""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4
from zlib import crc32

from unsupcheck import __version__
from unsupcheck._messages import UsageError

FORMAT = 1
MOST_BYTES = 256 * 2**20

REPORT, CASE, KNOWN, RUN = "a report", "a saved case", "a known file", "a record of the last run"
TEST, TEST_OPENING = "a test", "# Written by `unsupcheck export` for"
_KEYS = (  # beside "format"
    (REPORT, {"version", "exit_code", "laws"}),  # of check and audit
    (REPORT, {"reports"}),  # of many subjects
    (REPORT, {"version", "exit_code", "pairs"}),  # of compare
    (REPORT, {"version", "best_k", "table"}),  # of explore
    (CASE, {"law", "case"}),
    (KNOWN, {"failures", "checked"}),
    (RUN, {"known", "laws"}),
)
_OPENINGS = re.compile(  # of the JUnit, CSV and HTML reports
    rb'<\?xml [^>]*>\s*<testsuites name="unsupcheck"'
    rb'|"subject","grade","cause","functions","law","replay"(,"file","line","text","edit")?\r?\n'
    rb"|<!doctype html>\s*<html lang=\"en\">\s*<head>\s*(<meta [^>]*>\s*){3}<title>unsupcheck\b"
)


def _kind_of(path: Path) -> str | None:
    """Which of our files this is, by what it holds."""
    with suppress(OSError, UsageError), path.open("rb") as file:
        if _OPENINGS.match(opening := file.read(1024)):
            return REPORT
        if opening.startswith(TEST_OPENING.encode()):
            return TEST
        document = read_json(path) if opening.startswith(b"{") else {}
        if type(document.get("format")) is int:
            return next((kind for kind, keys in _KEYS if keys <= document.keys()), None)
    return None


def _standard_stream(path: Path) -> int | None:
    """The descriptor that a name such as /dev/stdout stands for. The shell may have led it into a file."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def is_stream(path: Path) -> bool:
    """Whether writing to it replaces nothing."""
    with suppress(OSError):
        return path.is_char_device() or path.is_fifo() or bool(_standard_stream(path))
    return False


def replaceable(path: Path, kind: str) -> bool:
    if not os.path.exists(path) or is_stream(path):
        return True
    # An empty file is what mktemp makes, but an empty __init__.py is part of a program.
    empty = not path.stat().st_size and path.resolve().suffix != ".py"
    return path.is_file() and (empty or _kind_of(path) == kind)


def require_replaceable(path: Path, kind: str, advice: str = "") -> None:
    if not replaceable(path, kind):
        raise UsageError(f"{path} is not {kind} that unsupcheck wrote, so it is left as it is.{advice}")


def discard(path: Path, kind: str) -> None:
    """Remove an earlier file of this kind. A folder that forbids it is reported when the new one is due."""
    with suppress(OSError):
        if path.is_file() and not is_stream(path) and _kind_of(path) == kind:
            path.resolve().unlink()


def write_text(path: Path, text: str, kind: str) -> Path:
    """Through a file of its own and a rename, so that parallel writers cannot tear it."""
    require_replaceable(path, kind)
    try:
        if is_stream(path):
            descriptor = _standard_stream(path)
            with open(os.dup(descriptor) if descriptor else path, "w", encoding="utf-8") as stream:
                stream.write(text)
            return path
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{target.name}.{uuid4().hex}")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(text, encoding="utf-8")
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    return path


def plain_name(text: str) -> str:
    """Text from a subject or a user, as part of a file's name. Different texts give different names."""
    safe = re.sub(r"[^A-Za-z0-9_-]", "", text)[-60:]
    return safe if safe == text else f"{safe}-{crc32(ascii(text).encode()):x}"


def page_beside(table: Path, subject: str) -> Path:
    """Where the page of one of many subjects goes."""
    return table.parent / f"{table.stem}_reports" / f"{plain_name(subject)}.html"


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


def write_json(path: Path, document: dict[str, Any], kind: str) -> Path:
    return write_text(path, _laid_out(document, "") + "\n", kind)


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


def _migrated(document: dict[str, Any], kind: str) -> dict[str, Any]:
    """With the keys that later releases added to format 1. No other code knows that they may be missing."""
    if kind == CASE:
        return {"pin": {}, "edge": None} | document  # an empty pin fits any failure of its kind
    if kind == KNOWN and isinstance(entries := document["failures"], list):
        failures = [_migrated(entry, CASE) if isinstance(entry, dict) else entry for entry in entries]
        return {"covered": {}, "own_laws": [], "scope": {}} | document | {"failures": failures}
    return {"covered": {}, "scope": {}, "sweep": True, "shared": False, "unlisted": []} | document


def read_versioned(path: Path, what: str, *keys: str) -> dict[str, Any]:
    """A file of ours, which has a format version and these keys."""
    document = read_json(path)
    if not isinstance(document, dict) or "format" not in document:
        raise UsageError(f"{path} is not {what}: it has no format version")
    if document["format"] != FORMAT:
        raise UsageError(
            f"{path} has format {document['format']!r}, and this release reads {FORMAT}. Upgrade unsupcheck."
        )
    return _with_keys(document, path, what, keys)


def _with_keys(document: Any, path: Path, what: str, keys: tuple[str, ...]) -> dict[str, Any]:
    for key in keys:
        if not isinstance(document, dict) or key not in document:
            raise UsageError(f"{path} is not {what}: it has no {key!r}")
    return _migrated(document, what)


def read_parts(path: Path, what: str, *keys: str) -> list[dict[str, Any]]:
    """One for each subject: the first is the file itself, and any others are under "more"."""
    document = read_versioned(path, what, *keys)
    if not isinstance(more := document.get("more", []), list):
        raise UsageError(f"{path} is not {what}: its 'more' is no list")
    first = {key: value for key, value in document.items() if key not in ("format", "version", "more")}
    return [first, *(_with_keys(part, path, what, keys) for part in more)]


def write_parts(path: Path, parts: list[dict[str, Any]], kind: str) -> None:
    more = {"more": parts[1:]} if parts[1:] else {}
    write_json(path, {"format": FORMAT, "version": __version__} | parts[0] | more, kind)
