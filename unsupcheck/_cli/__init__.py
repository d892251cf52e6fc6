"""The command line. Each command has a module with `run(arguments) -> exit code`, imported only when used."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from time import perf_counter

from unsupcheck._cli.destinations import clear_for_reports
from unsupcheck._cli.parser import parser
from unsupcheck._messages import UsageError, printable
from unsupcheck._settings import SAVED


def _prepare(command: str) -> None:
    if command in ("check", "compare", "replay"):  # small arrays, on which threads only wait for each other
        for name in ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
            os.environ.setdefault(name, "1")
    os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", str(SAVED.absolute() / "hypothesis"))
    gc.set_threshold(50_000)  # the imports make a million objects, and none is garbage
    atexit.register(gc.freeze)  # nor is there need to look for any at the end
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a cancelled CI job still leaves its report
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def main(argv: Sequence[str] | None = None) -> int:
    started = perf_counter()
    arguments = parser().parse_args(argv)
    arguments.started = started
    try:
        _prepare(arguments.command)
        clear_for_reports(arguments)
        code: int = import_module(f"unsupcheck._cli.{arguments.command}").run(arguments)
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
