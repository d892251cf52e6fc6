"""Commands and their options. Standard library only, so that --help is quick.

An option that is not given is None, so that pyproject.toml can fill it in.
"""

import argparse
import ast
from pathlib import Path
from typing import Any

from unsupcheck import __version__
from unsupcheck._model.machine import usable_cores
from unsupcheck._model.options import PROFILES
from unsupcheck._model.table_options import add_table_options

_EPILOG = "Exit codes: 0 nothing failed, 1 a law failed, 2 the run could not give a verdict."
_WORDS = {"true": True, "false": False, "none": None, "null": None}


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


def _assignments(add: Any, flag: str, help: str) -> None:
    add(flag, type=_assignment, action="append", metavar="NAME=VALUE", help=help)


def _subject_options(parser: argparse.ArgumentParser) -> None:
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
    _assignments(add, "--param", "an argument for that code")
    _assignments(add, "--declare", "pin a convention, as CONVENTIONS does")
    add("--laws", type=Path, action="append", metavar="FILE", help="a file of your own laws")
    add("--timeout", type=float, metavar="SECONDS", help="the limit for one call (default: 10)")
    add("--start-timeout", type=float, metavar="SECONDS", help="the limit for loading it (default: 45)")


def _verdict_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("verdicts and reports").add_argument
    add("--only", action="append", metavar="GLOB", help="laws to run, such as kmeans or 'gmm.*[diag]'")
    add(
        "--strict", action=argparse.BooleanOptionalAction, help="fail on gaps, fragile and undecided laws too"
    )
    add("-v", "--verbose", action=argparse.BooleanOptionalAction, help="show every law and counterexample")
    for name in ("JSON", "JUnit", "HTML"):
        add(f"--{name.lower()}", type=Path, metavar="FILE", help=f"write the report as {name}")


def add_check_options(parser: argparse.ArgumentParser) -> None:
    _subject_options(parser)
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
    _verdict_options(parser)
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write each subject's grade and first cause")
    add_table_options(parser)


def _check(parser: argparse.ArgumentParser) -> None:
    add_check_options(parser)
    parser.add_argument("more", nargs="*", metavar="MORE", help="further subjects; any may be a folder")


def _replay(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("case", type=Path, metavar="CASE.json")
    _subject_options(parser)
    parser.add_argument("--pdb", action="store_true", help="stop in the subject's function, under pdb")


def _compare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("old", nargs="?", metavar="OLD", help="a subject, as for check")
    add("new", nargs="?", metavar="NEW", help="another; without it, the variants of OLD are compared")
    for side in ("old", "new"):
        add(f"--{side}-exec", metavar="COMMAND", help=f"a worker, in place of {side.upper()}")
        add(f"--{side}-python", metavar="EXE", help=f"the interpreter of the {side} side")
        _assignments(add, f"--{side}-param", f"an argument for the {side} side")
    add("--as", dest="function", metavar="FUNCTION", help="what code without a wrapper computes")
    _assignments(add, "--declare", "a convention of both")
    add("--only", action="append", metavar="GLOB", help="functions or variants, such as kmeans or gmm__diag")
    add("--profile", choices=list(PROFILES), help="how hard to look (default: standard)")
    add("--cases", type=int, metavar="N", help="in place of the profile's number")
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--timeout", type=float, metavar="SECONDS", help="the limit for one call (default: 10)")
    add("--start-timeout", type=float, metavar="SECONDS", help="the limit for loading each (default: 45)")
    add("--replay", type=Path, metavar="CASE.json", help="compare them on one saved case")
    add("--json", type=Path, metavar="FILE", help="write the comparison as JSON")


def _accept(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("laws", nargs="*", metavar="LAW", help="an id or a glob, among the last run's failures")
    add("--reason", default="", metavar="TEXT", help="why the failure is accepted")
    add("--known", type=Path, metavar="FILE", help="default: the file that the last run used")
    add("--baseline", action="store_true", help="take the last run's laws and conventions as the baseline")


def _laws(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help="a law, a function or a glob")
    parser.add_argument("--laws", type=Path, action="append", metavar="FILE", help="a file of your own laws")
    parser.add_argument("--markdown", action="store_true", help="as a page of the manual")


def _new(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("function", nargs="?", metavar="FUNCTION", help="such as kmeans or pca")
    parser.add_argument(
        "--from", dest="code", metavar="SUBJECT", help="write the wrapper that check infers for it"
    )
    parser.add_argument("--as", dest="computes", metavar="FUNCTION", help="what that code computes")
    _assignments(parser.add_argument, "--param", "an argument for that code")
    parser.add_argument("--python", metavar="EXE", help="look at that code in this interpreter")
    parser.add_argument("--language", default="python", type=str.lower, choices=["python", "r", "javascript"])
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: FUNCTION_subject.*")


def _audit(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="CSV, TSV, Parquet or .npy")
    add("--as", dest="function", required=True, metavar="FUNCTION", help="what the result is of")
    add("--result", type=Path, metavar="FILE", help=".npz or .json with the outputs, or a CSV of labels")
    add("--labels", metavar="COLUMN|FILE", help="take the labels from a column of DATA, or from a file")
    _assignments(add, "--param", "an argument of the job, such as method=ward")
    _assignments(add, "--declare", "pin a convention")
    add("--sample", type=int, metavar="N", help="judge a seeded sample of N rows")
    add("--seed", type=int, default=0, metavar="N", help="for the sample (default: 0)")
    _verdict_options(parser)
    add_table_options(parser)


def _explore(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="CSV, TSV, Parquet or .npy")
    add("--max-k", type=int, default=8, metavar="K", help="the most clusters to try (default: 8)")
    add("--sample", type=int, metavar="N", help="explore a seeded sample of N rows")
    add("--seed", type=int, default=0, metavar="N", help="for the starts and the sample (default: 0)")
    add("--json", type=Path, metavar="FILE", help="write the figures as JSON")
    add("--html", type=Path, metavar="FILE", help="write a page with the plots")
    add_table_options(parser)


_COMMANDS = {
    "check": (_check, "Run the laws on an implementation."),
    "compare": (_compare, "Find out whether a rewrite behaves as its original does."),
    "replay": (_replay, "Run a saved counterexample again."),
    "accept": (_accept, "Add failures of the last run to the known file."),
    "laws": (_laws, "List the laws, or explain one."),
    "new": (_new, "Write a subject to start from."),
    "audit": (_audit, "Judge a result that another job saved."),
    "explore": (_explore, "Show what the oracle makes of a table."),
}


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="unsupcheck",
        description="Tells you whether an implementation of classic unsupervised learning is right.",
        epilog=_EPILOG,
    )
    top.add_argument("--version", action="version", version=f"unsupcheck {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (add_options, summary) in _COMMANDS.items():
        # An abbreviation that works today would break when a later release adds a similar option.
        add_options(commands.add_parser(name, help=summary, description=summary, allow_abbrev=False))
    return top
