"""Every setting, declared once. Standard library only, so that `--help` stays quick.

A setting is a field that is made by `setting`. Its flag, its key under [tool.unsupcheck], its Python keyword,
its check and its default all come from that line. What the user gave travels as a dict by field, so that the
command line or a call can be laid over pyproject.toml, and then becomes `Settings`.
"""
# ruff: noqa: RUF009 (`setting` returns a dataclass field)

import argparse
import ast
import os
import tomllib
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple, NoReturn, Self

from unsupcheck._files import same_subject
from unsupcheck._machine import usable_cores
from unsupcheck._messages import UsageError, suggestion

SAVED = Path(".unsupcheck")
LAST_RUN = SAVED / "last-run.json"
DEFAULT_KNOWN = Path("unsupcheck-known.json")
PROJECT_FILE = Path("pyproject.toml")
BUILTIN_FOLDER = Path(__file__).parent / "subjects"
TIMEOUT, START_TIMEOUT = 10.0, 45.0

Given = dict[str, Any]  # by field


@dataclass(frozen=True)
class Profile:
    cases: int  # decided cases a law
    slow_cases: int  # for factor analysis and ICA
    patience: float  # seconds: a large case is left out if its call is expected to take longer


PROFILES = {"quick": Profile(25, 8, 1), "standard": Profile(200, 30, 4), "deep": Profile(2000, 300, 60)}


def builtin_names() -> list[str]:
    return sorted(path.stem for path in BUILTIN_FOLDER.glob("[!_]*.py"))


@dataclass(frozen=True)
class Source:
    """A file, a module or a built-in, perhaps with `:Name` after it, or else a command."""

    subject: str | None = None
    python: str | None = None
    command: str | None = None
    function: str | None = None
    params: tuple[tuple[str, Any], ...] = ()  # a name may come several times
    wrapper: str | None = None  # the text that was inferred for code that has none
    exploring: bool = False  # the worker is to look at the code, and not to serve it

    @property
    def parts(self) -> tuple[str, str]:
        """Where the code is, and the class or function in it if one is named."""
        location, colon, name = (self.subject or "").rpartition(":")
        named = colon and all(map(str.isidentifier, name.split(".")))
        return (location, name) if named else (self.subject or "", "")

    @property
    def values(self) -> dict[str, list[Any]]:
        """The different values of each parameter. Each makes a variant."""
        distinct = {(name, repr(value)): value for name, value in self.params}
        return {name: [v for (n, _), v in distinct.items() if n == name] for name, _ in distinct}

    @property
    def builtin(self) -> str | None:
        name = (self.subject or "").removeprefix("unsupcheck.subjects.")
        return name if name in builtin_names() else None


# The subjects in a folder

MOST_SUBJECTS = 10_000
_NOT_SUBJECTS = (
    ".*",
    "_*",
    "test",
    "tests",
    "test_*",
    "*_test.py",
    "conftest.py",
    "setup.py",
    "node_modules",
)


def is_folder(name: str | None) -> bool:
    """A package's name stands for the package, and with a slash after it for its files."""
    if not name or not os.path.isdir(name) or name in builtin_names():
        return False
    return not (name.isidentifier() and Path(name, "__init__.py").exists())


def _files_in(folder: str) -> Iterator[str]:
    def wanted(name: str) -> bool:
        return not any(map(Path(name).match, _NOT_SUBJECTS))

    for place, folders, files in os.walk(folder):
        folders[:] = sorted(f for f in folders if wanted(f) and not Path(place, f, "pyvenv.cfg").exists())
        paths = (Path(place, file) for file in sorted(files) if wanted(file))
        yield from (path.as_posix() for path in paths if path.suffix.lower() in (".py", ".ipynb"))


def subjects_in(names: list[str]) -> list[str]:
    found: dict[str, str] = {}
    for name in names:
        empty = True
        for subject in _files_in(name) if is_folder(name) else [name]:
            found.setdefault(os.path.normpath(subject), subject)
            empty = False
            if len(found) > MOST_SUBJECTS:
                raise UsageError(f"there are more than the limit of {MOST_SUBJECTS:,} subjects")
        if empty:
            raise UsageError(f"{name} holds no .py file and no notebook")
    return list(found.values())


# How flags are read

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_WORDS = {"true": True, "false": False, "none": None, "null": None}
# These only say how hard to look. Scripts override them by giving them again, so the last one counts.
_EFFORT = ("profile", "cases", "jobs", "timeout", "start_timeout", "max_time")


class _Once(argparse.Action):
    """argparse would keep the last of two values, and say nothing."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if flag and self.dest not in _EFFORT and vars(self).setdefault("first", value) != value:
            raise argparse.ArgumentError(self, "is given twice, and takes one value")
        setattr(namespace, self.dest, value)


class _Switch(argparse.BooleanOptionalAction):
    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        before = getattr(namespace, self.dest)
        super().__call__(parser, namespace, value, flag)
        if before not in (None, getattr(namespace, self.dest)):
            raise argparse.ArgumentError(self, "is switched both on and off")


class _OncePerName(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, pair: Any, flag: str | None = None) -> None:
        pairs, (name, value) = getattr(namespace, self.dest) or [], pair
        if dict(pairs).get(name, value) != value:
            raise argparse.ArgumentError(self, f"{name} is given twice, and takes one value")
        setattr(namespace, self.dest, [*pairs, pair])


class Parser(argparse.ArgumentParser):
    """It drops no flag: a repeated one is used each time, or is an error."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.register("action", None, _Once)
        self.register("action", argparse.BooleanOptionalAction, _Switch)


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals or not name.isidentifier():
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    try:
        return name, _WORDS[value.lower()] if value.lower() in _WORDS else ast.literal_eval(value)
    except (ValueError, SyntaxError, RecursionError):
        return name, value


def _jobs(text: str) -> int:
    if text != "auto" and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number or auto, not {text!r}")
    return usable_cores() if text == "auto" else int(text)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _character(text: str) -> str:
    character = SEPARATOR_NAMES.get(text, text)
    if len(character) != 1 or not character.isascii() or character.isalnum() or character in '"\r\n':
        raise argparse.ArgumentTypeError(f"expected one punctuation mark, tab or space, not {text!r}")
    return character


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number from 0, not {text!r}")
    return int(text)


# The kinds of value


class Kind(NamedTuple):
    flag: dict[str, Any]  # for argparse
    checked: Callable[[Any], Any] = lambda value: value  # as the field holds it. Raises ValueError

    def called(self, metavar: str, **flag: Any) -> "Kind":
        return self._replace(flag=self.flag | {"metavar": metavar} | flag)


def _whole(low: int, high: int) -> Kind:
    def checked(value: Any) -> int:
        if type(value) is int and low <= value <= high:
            return value
        raise ValueError(f"must be a whole number from {low} to {high:,}, not {value!r}")

    return Kind({"type": int, "metavar": "N"}, checked)


def _one_of(*choices: str, **flag: Any) -> Kind:
    def checked(value: Any) -> Any:
        if value not in choices:
            raise ValueError(f"cannot be {value!r}. {suggestion(str(value), choices)}")
        return value

    return Kind({"choices": choices} | flag, checked)


def _seconds(value: Any) -> float:
    if isinstance(value, int | float) and 0 < value <= 86_400:
        return value
    raise ValueError(f"must be above 0 and at most 86,400 seconds, not {value!r}")


def _several(value: Any) -> tuple[Any, ...]:
    alone = isinstance(value, str) or not hasattr(value, "__iter__")
    return (value,) if alone else tuple(value)


def _pairs(value: Any) -> tuple[tuple[str, Any], ...]:
    return tuple(value.items() if isinstance(value, Mapping) else value)


def _text(metavar: str, **flag: Any) -> Kind:
    return Kind({"metavar": metavar} | flag)


_ON = Kind({"action": "store_true"})
_SWITCH = Kind({"action": argparse.BooleanOptionalAction})  # pyproject.toml may have turned it on
_NUMBER = Kind({"type": int, "metavar": "N"})
_JOBS = _whole(1, 1024).called("N", type=_jobs)
_SECONDS = Kind({"type": float, "metavar": "SECONDS"}, _seconds)
_CHARACTER = _text("CHAR", type=_character)
_GLOBS = Kind({"action": "append", "metavar": "GLOB"}, _several)
_FILE = Kind({"type": Path, "metavar": "FILE"}, Path)
_FILES = Kind({"type": Path, "action": "append", "metavar": "FILE"}, _several)
_EXE = Kind({"metavar": "EXE"}, os.fspath)
_PAIRS = Kind({"type": _assignment, "action": "append", "metavar": "NAME=VALUE"}, _pairs)
_DICT = Kind(_PAIRS.flag | {"action": _OncePerName}, dict)


class Setting(NamedTuple):
    kind: Kind
    commands: list[str]
    help: str
    flags: list[str] | None  # None: --the-fields-name. Empty: it is given by position
    keyword: str | None  # in Python, where that is not the field's name


def setting(
    default: Any, kind: Kind, commands: str, help: str, flags: str | None = None, keyword: str | None = None
) -> Any:
    if default and default is not True:
        help += f" (default: {default})"
    declared = Setting(kind, commands.split(), help, None if flags is None else flags.split(), keyword)
    return field(default_factory=lambda: copy(default), metadata={"setting": declared})


@dataclass(frozen=True)
class _Group:
    """The first line of a group's docstring is its heading in --help."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            try:
                if name in _SETTINGS and value is not None:
                    vars(self)[name] = _SETTINGS[name].kind.checked(value)
            except (ValueError, TypeError) as error:
                raise UsageError(f"{_SETTINGS[name].keyword or name} {error}") from None

    @classmethod
    def of(cls, given: Given) -> Self:
        """From those of the given settings that it holds."""
        return cls(**{one.name: given[one.name] for one in fields(cls) if one.name in given})


# The settings

_CALLING, _JUDGING, _READING = "check replay export compare", "check audit", "check audit explore"
_BY_POSITION = ""


@dataclass(frozen=True)
class Options(_Group):
    """the run"""

    only: tuple[str, ...] = setting((), _GLOBS, "check audit compare", "such as kmeans or 'gmm.*[diag]'")
    laws: tuple[Any, ...] = setting((), _FILES, "check replay export laws", "a file of your own laws")
    profile: str = setting("standard", _one_of(*PROFILES), "check compare", "how hard to look")
    cases: int | None = setting(None, _whole(1, 10**6), "check compare", "in place of the profile's number")
    seed: int = setting(0, _whole(0, 2**64), f"compare {_READING}", "the same seed gives the same report")
    jobs: int | None = setting(
        None, _JOBS, "check", "a number or auto (default: as many as pay)", "-j --jobs"
    )
    timeout: float = setting(TIMEOUT, _SECONDS, _CALLING, "the limit for one call")
    start_timeout: float = setting(START_TIMEOUT, _SECONDS, _CALLING, "the limit for loading a subject")
    max_time: float | None = setting(None, _SECONDS, "check", "a budget for the whole run")
    sweep: bool = setting(True, _SWITCH, "check compare", "try the other values of the subject's options")
    strict: bool = setting(False, _SWITCH, _JUDGING, "fail on gaps, fragile and undecided laws too")
    allow_edges: bool = setting(False, _SWITCH, "check", "failures on edge cases alone exit 0")
    known: Path | None = setting(None, _FILE, "check accept", f"accepted failures (usually {DEFAULT_KNOWN})")
    generated_only: bool = setting(False, _SWITCH, "check", "no fixed, saved or known cases")
    declared: dict[str, Any] = setting(
        {}, _DICT, f"audit {_CALLING}", "pin a convention, as CONVENTIONS does", "--declare", "conventions"
    )

    # These follow from the settings.
    table: Any = None  # the user's rows, as an array
    table_note: str | None = None  # where they come from
    among_many: bool = False  # of the subjects of one run, so its saved cases go in a folder of their own
    listed: bool = False  # in the project's list of subjects, which share their settings and a known file
    project: tuple[str, ...] = ()  # the subjects that pyproject.toml names, if the run is of them all
    started: float = field(default_factory=perf_counter, compare=False)

    @property
    def patience(self) -> float:
        """A user who raises the timeout is willing to wait for large cases too."""
        return PROFILES[self.profile].patience * max(1, self.timeout / TIMEOUT)

    def goal(self, *, slow: bool) -> int:
        profile = PROFILES[self.profile]
        return self.cases or (profile.slow_cases if slow else profile.cases)


@dataclass(frozen=True)
class Reaching(_Group):
    """reaching the subject"""

    command: str | None = setting(
        None, _text("COMMAND"), "check replay export", "a worker in any language", "--exec"
    )
    python: str | None = setting(
        None, _EXE, "check replay export new", "run a Python subject in this interpreter"
    )
    function: str | None = setting(
        None, _text("FUNCTION"), f"audit new {_CALLING}", "what it computes", "--as"
    )
    params: Any = setting(
        (), _PAIRS, "check replay export new", "an argument for code without a wrapper", "--param"
    )


@dataclass(frozen=True)
class Reports(_Group):
    """reports"""

    verbose: bool = setting(False, _SWITCH, _JUDGING, "show every law and counterexample", "-v --verbose")
    json: tuple[Path, ...] = setting((), _FILES, f"compare {_READING}", "write the report as JSON")
    junit: tuple[Path, ...] = setting((), _FILES, _JUDGING, "write the report as JUnit")
    html: tuple[Path, ...] = setting((), _FILES, _READING, "write the report as HTML")
    csv: tuple[Path, ...] = setting((), _FILES, "check", "write each subject's grade and first cause")


@dataclass(frozen=True)
class TableOptions(_Group):
    """reading the table

    What is None is settled by the file.
    """

    columns: Any = setting(None, _text("A,B", type=_names), _READING, "to use: names, or positions from 1")
    separator: str | None = setting(None, _CHARACTER, _READING, "between cells: a character, tab or space")
    decimal: str | None = setting(None, _one_of(".", ",", metavar="CHAR"), _READING, "the mark: . or ,")
    thousands: str | None = setting(None, _CHARACTER, _READING, "between thousands: a character, or space")
    header: bool | None = setting(None, _SWITCH, _READING, "whether the first row names the columns")
    skip_rows: int = setting(0, _text("N", type=_count), _READING, "lines above the table, such as a title")
    encoding: str = setting("utf-8-sig", _text("NAME"), _READING, "such as cp1252 or utf-16")
    quotes: str = setting(
        "doubled", _one_of("doubled", "backslash", "none"), _READING, "inside a quoted cell"
    )
    keep_first_row: bool = setting(False, _ON, _READING, "use a first row that looks like one of totals")
    keep_last_row: bool = setting(False, _ON, _READING, "use last rows that look like totals or means")


_ANY_SUBJECT = "a file, a notebook, a module, any of them with :Name, or a built-in name"
_LANGUAGE = _one_of("python", "r", "javascript", type=str.lower)


@dataclass(frozen=True)
class Settings(Options, Reaching, Reports, TableOptions):
    """this command"""

    case: Any = setting(None, _FILE.called("CASE.json"), "replay export", "a saved case", _BY_POSITION)
    subject: Any = setting(
        None, _text("SUBJECT", nargs="?"), "check replay export", _ANY_SUBJECT, _BY_POSITION
    )
    more: Any = setting((), _text("MORE", nargs="*"), "check", "further subjects, or folders", _BY_POSITION)
    data: Any = setting(None, _text("FILE", type=Path), "check", "draw the cases from your own table")
    pdb: bool = setting(False, _ON, "replay", "stop in the subject's function, under pdb")

    old: str | None = setting(None, _text("OLD", nargs="?"), "compare", _ANY_SUBJECT, _BY_POSITION)
    new: str | None = setting(
        None, _text("NEW", nargs="?"), "compare", "or else OLD's variants", _BY_POSITION
    )
    old_exec: str | None = setting(None, _text("COMMAND"), "compare", "a worker, in place of OLD")
    new_exec: str | None = setting(None, _text("COMMAND"), "compare", "a worker, in place of NEW")
    old_python: str | None = setting(None, _EXE, "compare", "the interpreter of the old side")
    new_python: str | None = setting(None, _EXE, "compare", "the interpreter of the new side")
    old_param: Any = setting((), _PAIRS, "compare", "an argument for the old side")
    new_param: Any = setting((), _PAIRS, "compare", "an argument for the new side")
    replay: Path | None = setting(
        None, _FILE.called("CASE.json"), "compare", "compare them on one saved case"
    )

    failed: Any = setting((), _text("LAW", nargs="*"), "accept", "an id or a glob that failed", _BY_POSITION)
    reason: str = setting("", _text("TEXT"), "accept", "why the failure is accepted")
    baseline: bool = setting(False, _ON, "accept", "take the last run's laws and conventions as the baseline")

    id: str | None = setting(
        None, _text("ID", nargs="?"), "laws", "a law, a function or a glob", _BY_POSITION
    )
    markdown: bool = setting(False, _ON, "laws", "as a page of the manual")

    template: str | None = setting(None, _text("FUNCTION", nargs="?"), "new", "such as kmeans", _BY_POSITION)
    code: str | None = setting(None, _text("SUBJECT"), "new", "write the wrapper that check infers", "--from")
    language: str = setting("python", _LANGUAGE, "new", "of the subject")
    output: Path | None = setting(
        None, _FILE, "new export", "default: FUNCTION_subject.*, or test_LAW.py", "-o --output"
    )

    file: Any = setting(
        None, _FILE.called("DATA"), "audit explore", "CSV, TSV, Parquet or .npy", _BY_POSITION
    )
    sample: int | None = setting(None, _NUMBER, "audit explore", "use a seeded sample of N rows")
    result: Path | None = setting(None, _FILE, "audit", ".npz or .json with the outputs, or a CSV of labels")
    labels_from: Any = setting(None, _text("COLUMN|FILE"), "audit", "a column of DATA, or a file", "--labels")
    job_params: Any = setting({}, _DICT, "audit", "an argument of the job, such as method=ward", "--param")
    standardize: bool = setting(False, _ON, "audit", "the job saw each column at mean 0 and variance 1")
    max_k: int = setting(8, _NUMBER.called("K"), "explore", "the most clusters to try")

    @property
    def source(self) -> Source:
        if not self.subject and not self.command:
            raise UsageError(
                "name a subject, or set one under [tool.unsupcheck] in this folder's pyproject.toml. "
                f"It is a file, a module, --exec COMMAND or one of: {', '.join(builtin_names())}"
                + "".join(f". {warning}" for warning in misnamed_tables())
            )
        return Source(self.subject, self.python, self.command, self.function, self.params)


_SETTINGS: dict[str, Setting] = {
    one.name: one.metadata["setting"] for one in fields(Settings) if one.metadata
}


def _flags(name: str) -> list[str]:
    flags = _SETTINGS[name].flags
    return [f"--{name.replace('_', '-')}"] if flags is None else flags


def add_flags(parser: argparse.ArgumentParser, command: str) -> None:
    for group in (Settings, *Settings.__bases__):
        add = parser.add_argument_group((group.__doc__ or "").partition("\n")[0]).add_argument
        for name, one in _SETTINGS.items():
            if name in group.__annotations__ and command in one.commands:
                naming: Given = {"dest": name} if _flags(name) else {}
                add(*_flags(name) or [name], default=None, help=one.help, **naming, **one.kind.flag)


def parsed(parser: argparse.ArgumentParser, words: Any) -> Given:
    return {name: value for name, value in vars(parser.parse_args(words)).items() if value not in (None, [])}


_OF_CHECK = [name for name, one in _SETTINGS.items() if "check" in one.commands and _flags(name)]


def from_keywords(keywords: Mapping[str, Any]) -> Given:
    """Those of `unsupcheck.check`, which returns its report and takes a table as an array."""
    others = Reports.__annotations__ | TableOptions.__annotations__
    names = {_SETTINGS[name].keyword or name: name for name in _OF_CHECK if name not in others}
    for keyword in sorted(keywords.keys() - names.keys()):
        raise UsageError(f"unknown setting {keyword!r}. {suggestion(keyword, [*names, 'config'])}")
    return {names[keyword]: value for keyword, value in keywords.items() if value is not None}


# [tool.unsupcheck] in pyproject.toml: the flags of `check`, read by the same parser

_WHERE = f"[tool.unsupcheck] in {PROJECT_FILE}"
_KEYS = {_flags(name)[-1].removeprefix("--"): _SETTINGS[name].kind for name in _OF_CHECK}
_OF_THE_SUBJECT = {"subject", "listed", *Reaching.__annotations__, "declared", "known", "only", "data"}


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
    elif isinstance(value, list) and _KEYS[key].flag.get("action") in ("append", _OncePerName):
        yield from (f"--{key}={item}" for item in value)
    elif isinstance(value, list) and key != "columns":
        raise UsageError(f"{_WHERE}: {key} takes one value, not a list")
    else:
        yield f"--{key}={','.join(map(str, value)) if isinstance(value, list) else value}"


def configured() -> Given:
    table = {key.replace("_", "-"): value for key, value in _table().items()}
    subject = table.pop("subject", None)
    for key in table.keys() - _KEYS.keys():
        raise UsageError(f"{_WHERE} has an unknown key {key!r}. {suggestion(key, [*_KEYS, 'subject'])}")
    names = subject if isinstance(subject, list) else [subject]
    if subject is not None and not (names and all(isinstance(name, str) for name in names)):
        raise UsageError(f"{_WHERE}: subject must be a string or a list of them, not {subject!r}")
    parser = _Parser(add_help=False, allow_abbrev=False)
    add_flags(parser, "check")
    found = parsed(parser, [word for key, value in table.items() for word in _words(key, value)])
    if isinstance(subject, list):
        found |= {"more": names[1:], "listed": True}
    return found | ({"subject": names[0]} if subject else {})


def subjects_of(given: Given) -> list[Any]:
    return [given["subject"], *given.get("more", ())] if "subject" in given else []


def _is_configured(given: Given, config: Given) -> bool:
    def is_listed(name: Any) -> bool:
        return any(
            same_subject(name, entry) or (isinstance(name, str) and Path(entry) in Path(name).parents)
            for entry in subjects_of(config)
        )

    if config.get("listed"):
        return "command" not in given and all(map(is_listed, subjects_of(given)))
    return all(same_subject(given.get(name), config.get(name)) for name in ("subject", "command"))


def with_config(given: Given) -> Given:
    """What was given wins. What describes the configured subject does not carry over to another."""
    config = configured()
    named, usual = (one.get("subject") or one.get("command") for one in (given, config))
    if not named:
        config["project"] = tuple(subjects_of(config))
    elif usual:
        foreign = () if _is_configured(given, config) else _OF_THE_SUBJECT
        config = {name: value for name, value in config.items() if name not in ("more", *foreign)}
    # A further convention does not undo the others.
    return config | given | {"declared": dict(config.get("declared", ())) | dict(given.get("declared", ()))}
