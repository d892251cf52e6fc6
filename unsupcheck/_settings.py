"""Every option of a run. Standard library only, so that `--help` stays quick."""

import argparse
import ast
import math
import os
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NoReturn

from unsupcheck._files import same_subject
from unsupcheck._messages import UsageError, suggestion

# ---- How much of the machine this process may use. In a container that is less than the system reports.

_MEMBERSHIP = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def _words_in(file: Path) -> list[str]:
    try:
        return file.read_text(errors="replace").split()
    except OSError:  # not Linux, or the other version of control groups
        return []


def _groups(controller: str) -> Iterator[Path]:
    """The folders of our control group and of those above it, since each of their limits binds us."""
    for line in _words_in(_MEMBERSHIP):
        controllers, _, name = line.partition(":")[2].partition(":")
        # Version 1 has a tree for each controller. Version 2 has one tree, and names no controller.
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            yield from (_GROUPS / controllers / folder for folder in (group, *group.parents))


def _limit(*files: Path) -> list[int]:
    """The numbers in these files, or none if they say "max" or -1, which mean that there is no limit."""
    words = [word for file in files for word in _words_in(file)]
    return list(map(int, words)) if all(map(str.isdecimal, words)) else []


def usable_cores() -> int:
    """Those that this process may run on, and no more than its quota of processor time keeps busy."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for group in _groups("cpu"):
        match _limit(group / "cpu.max") or _limit(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"):
            case [quota, period]:
                cores = min(cores, math.ceil(quota / period))
    return cores


def usable_memory() -> int:
    """In bytes."""
    import psutil

    files = (group / name for group in _groups("memory") for name in ("memory.max", "memory.limit_in_bytes"))
    return min([psutil.virtual_memory().total, *(size for file in files for size in _limit(file))])


# ---- What a run is asked to do. Standard library only, so that `--help` stays quick.

SAVED = Path(".unsupcheck")
LAST_RUN = SAVED / "last-run.json"
DEFAULT_KNOWN = Path("unsupcheck-known.json")
MOST_CASES = 1_000_000
TIMEOUT, START_TIMEOUT = 10.0, 45.0


@dataclass(frozen=True)
class Profile:
    cases: int  # decided cases a law
    slow_cases: int  # for factor analysis and ICA
    patience: float  # seconds: a large case is left out if its call is expected to take longer


PROFILES = {"quick": Profile(25, 8, 1), "standard": Profile(200, 30, 4), "deep": Profile(2000, 300, 60)}


@dataclass(frozen=True)
class Options:
    only: tuple[str, ...] = ()
    profile: str = "standard"
    cases: int | None = None
    seed: int = 0
    jobs: int = 1
    strict: bool = False
    allow_edges: bool = False
    timeout: float = TIMEOUT
    start_timeout: float = START_TIMEOUT
    max_time: float | None = None
    known: Path | None = None
    generated_only: bool = False  # no fixed, saved or known cases
    declared: dict[str, Any] = field(default_factory=dict)  # conventions for every function that has them
    table: Any = None  # the user's rows, as an array
    among_many: bool = False  # of the subjects of one run, so its saved cases go in a folder of their own
    laws: tuple[Any, ...] = ()  # the user's own, or the files that hold them

    def __post_init__(self) -> None:
        if self.profile not in PROFILES:
            raise UsageError(f"unknown profile {self.profile!r}. {suggestion(self.profile, PROFILES)}")
        limits = {"cases": (1, MOST_CASES), "seed": (0, 2**64), "jobs": (1, 1024)}
        for name, (low, high) in limits.items():
            value = getattr(self, name)
            if value is not None and not (type(value) is int and low <= value <= high):
                raise UsageError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")
        for name in ("timeout", "start_timeout", *["max_time"] * (self.max_time is not None)):
            if not (isinstance(value := getattr(self, name), int | float) and 0 < value <= 86_400):
                raise UsageError(f"{name} must be above 0 and at most 86,400 seconds, not {value!r}")

    @property
    def patience(self) -> float:
        """A user who raises the timeout is willing to wait for large cases too."""
        return PROFILES[self.profile].patience * max(1, self.timeout / TIMEOUT)

    def goal(self, *, slow: bool) -> int:
        profile = PROFILES[self.profile]
        return self.cases or (profile.slow_cases if slow else profile.cases)


# ---- The options that settle what a table file leaves open. Standard library only, so that --help is quick.

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class TableOptions:
    separator: str | None = None  # None: whichever of tab, semicolon, comma, bar and space the file uses
    decimal: str | None = None  # None, with no thousands either: the one that the numbers show
    thousands: str | None = None
    header: bool | None = None  # None: a first row of names is a header, and one of numbers is data
    skip_rows: int = 0
    encoding: str = "utf-8-sig"
    quotes: str = "doubled"  # how a quoted cell holds a quote; "none" if no cell is quoted
    keep_first_row: bool = False
    keep_last_row: bool = False


def add_table_options(parser: argparse.ArgumentParser) -> None:
    """Add --columns (`namespace.columns`: a list, or None) and one option per field of TableOptions."""
    add = parser.add_argument_group("reading the table").add_argument
    add("--columns", type=_names, metavar="A,B", help="the columns to use: names, or positions from 1")
    add("--separator", type=_character, metavar="CHAR", help="between cells: a character, tab or space")
    add("--decimal", choices=[".", ","], metavar="CHAR", help="the decimal mark: . or ,")
    add("--thousands", type=_character, metavar="CHAR", help="between thousands: a character, or space")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row names the columns")
    add("--skip-rows", type=_count, metavar="N", help="lines to skip above the table, such as a title")
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: utf-8)")
    add("--quotes", choices=["doubled", "backslash", "none"], help="how a quote in a cell is escaped")
    add("--keep-first-row", action="store_true", help="use a first row that looks like one of totals")
    add("--keep-last-row", action="store_true", help="use last rows that look like totals or means")


def table_options(namespace: argparse.Namespace) -> TableOptions:
    given = {field.name: getattr(namespace, field.name) for field in fields(TableOptions)}
    return TableOptions(**{name: value for name, value in given.items() if value is not None})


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


# ---- The options of `check`, which the command line and pyproject.toml share. Standard library only.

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


def add_assignments(add: Any, flag: str, help: str, *, several: bool = False) -> None:
    """With `several`, one name may be given several values."""
    add(flag, type=_assignment, action="append" if several else _OncePerName, metavar="NAME=VALUE", help=help)


def add_report(add: Any, flag: str, help: str) -> None:
    add(flag, type=Path, action="append", metavar="FILE", help=help)


def add_subject_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "subject",
        nargs="?",
        metavar="SUBJECT",
        help="a file, a notebook, a module, any of them with :Name, or a built-in name",
    )
    add = parser.add_argument_group("reaching the subject").add_argument
    add("--exec", metavar="COMMAND", help="start a worker in any language")
    add("--python", metavar="EXE", help="run a Python subject in this interpreter")
    add("--as", dest="function", metavar="FUNCTION", help="what code without a wrapper computes")
    add_assignments(add, "--param", "an argument for that code", several=True)
    add_assignments(add, "--declare", "pin a convention, as CONVENTIONS does")
    add("--laws", type=Path, action="append", metavar="FILE", help="a file of your own laws")
    add("--timeout", type=float, metavar="SECONDS", help="the limit for one call (default: 10)")
    add("--start-timeout", type=float, metavar="SECONDS", help="the limit for loading it (default: 45)")


def add_verdict_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("verdicts and reports").add_argument
    add("--only", action="append", metavar="GLOB", help="laws to run, such as kmeans or 'gmm.*[diag]'")
    add(
        "--strict", action=argparse.BooleanOptionalAction, help="fail on gaps, fragile and undecided laws too"
    )
    add("-v", "--verbose", action=argparse.BooleanOptionalAction, help="show every law and counterexample")
    for name in ("JSON", "JUnit", "HTML"):
        add_report(add, f"--{name.lower()}", f"write the report as {name}")


def add_check_options(parser: argparse.ArgumentParser) -> None:
    add_subject_options(parser)
    add = parser.add_argument_group("cases").add_argument
    add("--profile", choices=list(PROFILES), help="how hard to look (default: standard)")
    add("--cases", type=int, metavar="N", help="decided cases a law, in place of the profile's")
    add("--max-time", type=float, metavar="SECONDS", help="a budget for the whole run")
    add("--seed", type=int, metavar="N", help="the same seed gives the same report (default: 0)")
    add(
        "-j",
        "--jobs",
        type=_jobs,
        metavar="N",
        help="workers: a number or auto (default: 1, or auto for many subjects)",
    )
    add("--known", type=Path, metavar="FILE", help="accepted failures (default: unsupcheck-known.json)")
    add("--generated-only", action=argparse.BooleanOptionalAction, help="no fixed, saved or known cases")
    add("--allow-edges", action=argparse.BooleanOptionalAction, help="failures on edge cases alone exit 0")
    add("--data", type=Path, metavar="FILE", help="draw the cases from your own table")
    add_verdict_options(parser)
    add_report(parser.add_argument, "--csv", "write each subject's grade and first cause")
    add_table_options(parser)


# ---- `[tool.unsupcheck]` in pyproject.toml: the options of `check`, read by the same parser.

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


# ---- Where a subject comes from.

BUILTIN_FOLDER = Path(__file__).parent / "subjects"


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
