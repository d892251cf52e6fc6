"""The command line. Standard library only: a command's module is imported when it is used."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from time import perf_counter

from unsupcheck import __version__
from unsupcheck._cli.destinations import clear_for_reports
from unsupcheck._messages import UsageError, printable
from unsupcheck._settings import SAVED, Parser, add_flags, parsed

# Each is a function of that name in that module, from the given settings to the exit code.
_COMMANDS = {
    "check": ("check", "Run the laws on an implementation."),
    "compare": ("compare", "Find out whether a rewrite behaves as its original does."),
    "replay": ("commands", "Run a saved counterexample again."),
    "export": ("commands", "Write a saved counterexample as a plain pytest test."),
    "accept": ("commands", "Add failures of the last run to the known file."),
    "laws": ("commands", "List the laws, or explain one."),
    "new": ("commands", "Write a subject to start from."),
    "audit": ("audit", "Judge a result that another job saved."),
    "explore": ("audit", "Show what the oracle makes of a table."),
}


def parser() -> argparse.ArgumentParser:
    top = Parser(
        prog="unsupcheck",
        description="Tells you whether an implementation of classic unsupervised learning is right.",
        epilog="Exit codes: 0 nothing failed, 1 a law failed, 2 the run could not give a verdict.",
    )
    top.add_argument("--version", action="version", version=f"unsupcheck {__version__}")
    commands = top.add_subparsers(dest="doing", required=True, metavar="COMMAND")
    for name, (_, summary) in _COMMANDS.items():
        # An abbreviation that works today would break when a later release adds a similar option.
        add_flags(commands.add_parser(name, help=summary, description=summary, allow_abbrev=False), name)
    return top


def _prepare(command: str) -> None:
    if command in ("check", "compare", "replay", "export"):  # on small arrays, threads only wait
        for name in ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
            os.environ.setdefault(name, "1")
    os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", str(SAVED.absolute() / "hypothesis"))
    gc.set_threshold(50_000)  # the imports make a million objects, and none is garbage
    atexit.register(gc.freeze)  # nor is there need to look for any at the end
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a cancelled CI job still leaves its report
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # not under nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)  # a closed terminal leaves no job behind
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def main(argv: Sequence[str] | None = None) -> int:
    started = perf_counter()
    given = parsed(parser(), argv)
    command, given["started"] = given.pop("doing"), started
    try:
        _prepare(command)
        clear_for_reports(command, given)
        code: int = getattr(import_module(f"{__name__}.{_COMMANDS[command][0]}"), command)(given)
        sys.stdout.flush()
        return code
    except UsageError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
    except KeyboardInterrupt:
        print("error: interrupted", file=sys.stderr)
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:  # Python's own exit code, 1, would read as a verdict
        sys.excepthook(type(error), error, error.__traceback__)
        print("error: that is a fault in unsupcheck, not a verdict on the subject", file=sys.stderr)
    return 2
