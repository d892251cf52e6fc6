"""The options of `check`, which the command line and pyproject.toml share. Standard library only."""

import argparse
import ast
from pathlib import Path
from typing import Any

from unsupcheck._model.machine import usable_cores
from unsupcheck._model.options import PROFILES
from unsupcheck._model.table_options import add_table_options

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
