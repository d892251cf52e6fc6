"""`[tool.unsupcheck]` in pyproject.toml: the options of `check`, read by the same parser."""

import argparse
import tomllib
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NoReturn

from unsupcheck._model.check_options import Parser, add_check_options
from unsupcheck._model.errors import UsageError
from unsupcheck._model.files import same_subject
from unsupcheck._model.text import suggestion

PROJECT_FILE = Path("pyproject.toml")
_WHERE = f"[tool.unsupcheck] in {PROJECT_FILE}"
_OF_THE_SUBJECT = ("subject", "exec", "python", "function", "param", "declare", "known", "only", "data")


class _Parser(Parser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{_WHERE}: {message.removeprefix('argument --')}")


def _document(file: Path = PROJECT_FILE) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig")) if file.exists() else {}
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"cannot read {file}: {error}") from None


def has_table(folder: Path = Path()) -> bool:
    tools = _document(folder / PROJECT_FILE).get("tool")
    return isinstance(tools, dict) and "unsupcheck" in tools


def misnamed_tables() -> list[str]:
    """A warning for each table that is nearly ours, and so was probably meant to be."""
    document = _document()
    inner = [f"{top}.{name}" for top, table in document.items() if isinstance(table, dict) for name in table]
    return [
        f"[{name}] in {PROJECT_FILE} is not read. Did you mean [tool.unsupcheck]?"
        for name in [*document, *inner]
        if name != "tool.unsupcheck"
        and name.partition(".")[0].lower() in ("tool", "tools", name.lower())
        and get_close_matches(name.rpartition(".")[2].lower(), ["unsupcheck"], cutoff=0.8)
    ]


def _table() -> dict[str, Any]:
    tools = _document().get("tool", {})
    table = tools.get("unsupcheck", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise UsageError(f"{_WHERE} must be a table")
    return table


def _words(key: str, value: Any) -> Iterator[str]:
    if isinstance(value, bool):
        yield f"--{key}" if value else f"--no-{key}"
    elif isinstance(value, dict):
        yield from (f"--{key}={name}={item!r}" for name, item in value.items())
    elif isinstance(value, list) and key in ("only", "param", "declare", "laws"):
        yield from (f"--{key}={item}" for item in value)
    elif isinstance(value, list) and key != "columns":
        raise UsageError(f"{_WHERE}: {key} takes one value, not a list")
    else:
        yield f"--{key}={','.join(map(str, value)) if isinstance(value, list) else value}"


def configured() -> argparse.Namespace:
    parser = _Parser(add_help=False, allow_abbrev=False)
    add_check_options(parser)
    keys = {"as" if name == "function" else name.replace("_", "-") for name in vars(parser.parse_args([]))}
    table = {key.replace("_", "-"): value for key, value in _table().items()}
    for key in table.keys() - keys:
        raise UsageError(f"{_WHERE} has an unknown key {key!r}. {suggestion(key, keys)}")
    subject = table.pop("subject", None)
    if not isinstance(subject, str | None):
        raise UsageError(f"{_WHERE}: subject must be a string, not {subject!r}")
    found = parser.parse_args([word for key, value in table.items() for word in _words(key, value)])
    found.subject = subject
    return found


def with_config(arguments: argparse.Namespace) -> argparse.Namespace:
    """The command line wins. What describes the configured subject does not carry over to another."""
    config = vars(configured())
    named, usual = (arguments.subject, arguments.exec), (config["subject"], config["exec"])
    if any(named) and any(usual) and not all(map(same_subject, named, usual)):
        config |= dict.fromkeys(_OF_THE_SUBJECT)
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    if config["declare"] and "declare" in given:  # a further convention does not undo the others
        given["declare"] = list(dict(config["declare"] + given["declare"]).items())
    return argparse.Namespace(**config | given)
