"""Commands and their options. Standard library only, so that --help is quick.

An option that is not given is None, so that pyproject.toml can fill it in.
"""

import argparse
from pathlib import Path

from unsupcheck import __version__
from unsupcheck._settings import (
    PROFILES,
    Parser,
    add_assignments,
    add_check_options,
    add_report,
    add_subject_options,
    add_table_options,
    add_verdict_options,
)

_EPILOG = "Exit codes: 0 nothing failed, 1 a law failed, 2 the run could not give a verdict."


def _check(parser: argparse.ArgumentParser) -> None:
    add_check_options(parser)
    parser.add_argument("more", nargs="*", metavar="MORE", help="further subjects; any may be a folder")


def _replay(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("case", type=Path, metavar="CASE.json")
    add_subject_options(parser)
    parser.add_argument("--pdb", action="store_true", help="stop in the subject's function, under pdb")


def _compare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("old", nargs="?", metavar="OLD", help="a subject, as for check")
    add("new", nargs="?", metavar="NEW", help="another; without it, the variants of OLD are compared")
    for side in ("old", "new"):
        add(f"--{side}-exec", metavar="COMMAND", help=f"a worker, in place of {side.upper()}")
        add(f"--{side}-python", metavar="EXE", help=f"the interpreter of the {side} side")
        add_assignments(add, f"--{side}-param", f"an argument for the {side} side", several=True)
    add("--as", dest="function", metavar="FUNCTION", help="what code without a wrapper computes")
    add_assignments(add, "--declare", "a convention of both")
    add("--only", action="append", metavar="GLOB", help="functions or variants, such as kmeans or gmm__diag")
    add("--profile", choices=list(PROFILES), help="how hard to look (default: standard)")
    add("--cases", type=int, metavar="N", help="in place of the profile's number")
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--timeout", type=float, metavar="SECONDS", help="the limit for one call (default: 10)")
    add("--start-timeout", type=float, metavar="SECONDS", help="the limit for loading each (default: 45)")
    add("--replay", type=Path, metavar="CASE.json", help="compare them on one saved case")
    add_report(add, "--json", "write the comparison as JSON")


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
    add_assignments(parser.add_argument, "--param", "an argument for that code", several=True)
    parser.add_argument("--python", metavar="EXE", help="look at that code in this interpreter")
    parser.add_argument("--language", default="python", type=str.lower, choices=["python", "r", "javascript"])
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: FUNCTION_subject.*")


def _audit(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="CSV, TSV, Parquet or .npy")
    add("--as", dest="function", required=True, metavar="FUNCTION", help="what the result is of")
    add("--result", type=Path, metavar="FILE", help=".npz or .json with the outputs, or a CSV of labels")
    add("--labels", dest="labels_from", metavar="COLUMN|FILE", help="a column of DATA, or a file, of labels")
    add_assignments(add, "--param", "an argument of the job, such as method=ward")
    add_assignments(add, "--declare", "pin a convention")
    add("--standardize", action="store_true", help="the job saw each column at mean 0 and variance 1")
    add("--sample", type=int, metavar="N", help="judge a seeded sample of N rows")
    add("--seed", type=int, default=0, metavar="N", help="for the sample (default: 0)")
    add_verdict_options(parser)
    add_table_options(parser)


def _explore(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="CSV, TSV, Parquet or .npy")
    add("--max-k", type=int, default=8, metavar="K", help="the most clusters to try (default: 8)")
    add("--sample", type=int, metavar="N", help="explore a seeded sample of N rows")
    add("--seed", type=int, default=0, metavar="N", help="for the starts and the sample (default: 0)")
    add_report(add, "--json", "write the figures as JSON")
    add_report(add, "--html", "write a page with the plots")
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
    top = Parser(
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
