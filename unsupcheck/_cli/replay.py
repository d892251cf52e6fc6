"""`unsupcheck replay`."""

import shlex
import sys
from argparse import Namespace
from dataclasses import replace

from unsupcheck._cli.check import source
from unsupcheck._cli.config import configured
from unsupcheck._cli.output import show
from unsupcheck._errors import UsageError
from unsupcheck._options import Options
from unsupcheck._reports.failure import failure_text
from unsupcheck._runner.replaying import replay
from unsupcheck._saved import Saved, read_case
from unsupcheck._text import printable
from unsupcheck._transport import Source


def _from_the_file(saved: Saved, arguments: Namespace) -> Source:
    """The file may name a Python subject. A command has to come from the user, or from their pyproject.toml."""
    origin, commands = saved.origin, {}
    for name in ("exec", "python"):
        commands[name] = getattr(arguments, name) or origin.get(name)
        if commands[name] and not getattr(arguments, name) and commands[name] != getattr(configured(), name):
            raise UsageError(
                f"replay starts no command that only the case file names. If you trust it, add: "
                f"--{name} {shlex.quote(str(commands[name]))}"
            )
    subject, params = origin.get("subject"), origin.get("param", {})
    if commands["exec"]:
        return Source(command=commands["exec"])
    if not isinstance(subject, str) or not isinstance(params, dict):
        raise UsageError(f"{arguments.case} does not say where its subject is; name it after the file")
    module = subject.partition(":")[0]
    if not subject.endswith(".py") and (
        module.partition(".")[0] in sys.stdlib_module_names or "__" in module
    ):
        raise UsageError(f"{subject} is no subject to load on a case file's word; name it after the file")
    return Source(subject, commands["python"], None, origin.get("as"), tuple(params.items()))


def run(arguments: Namespace) -> int:
    saved = read_case(arguments.case)
    subject = source(arguments) if arguments.subject or arguments.exec else _from_the_file(saved, arguments)
    options = Options(declared=dict(arguments.declare or ()) or saved.origin.get("declare", {}))
    if arguments.timeout is not None:
        options = replace(options, timeout=arguments.timeout)
    if arguments.pdb and subject.python:
        raise UsageError("--pdb runs the subject in this interpreter, so it does not go with --python")
    verdict = replay(subject, options, saved, debug=arguments.pdb)
    if verdict.breach:
        show(failure_text(verdict))
        return 1
    if verdict.status == "passed":
        show(printable(f"OK: {verdict.title} holds on this case."))
    else:
        show(
            printable(
                f"{verdict.status.upper()}: {verdict.title} is no longer broken on this case: {verdict.reason}."
            )
        )
    return 0
