"""`unsupcheck replay`."""

import sys
from argparse import Namespace
from dataclasses import replace

from unsupcheck._cli.check import source
from unsupcheck._cli.output import show
from unsupcheck._messages import UsageError, printable
from unsupcheck._report.failure import failure_text
from unsupcheck._run.driver import replay
from unsupcheck._run.saved import Saved, describe, params_of, read_case, replay_flags
from unsupcheck._run.verdict import Verdict
from unsupcheck._settings import Options, Source, configured


def _from_the_file(saved: Saved, arguments: Namespace) -> Source:
    """The file may name a module. A command or a class has to come from the user, or their pyproject.toml."""
    origin = saved.origin | ({"python": arguments.python} if arguments.python else {})
    unheard = {
        name: value for name, value in saved.origin.items() if name != "python" or not arguments.python
    }
    if flags := replay_flags(unheard):
        config = configured()
        if not (config.subject or config.exec) or flags != replay_flags(describe(source(config), {})):
            raise UsageError(
                "replay starts no command and constructs no class that only the case file names. "
                f"If you trust it, add:{flags}"
            )
    if "exec" in origin:
        return Source(command=origin["exec"])
    if not (subject := origin.get("subject")):
        raise UsageError(f"{arguments.case} does not say where its subject is; name it after the file")
    if _is_no_subject(subject):
        raise UsageError(f"{subject} is no subject to load on a case file's word; name it after the file")
    return Source(subject, origin.get("python"), None, origin.get("as"), params_of(origin))


def _is_no_subject(subject: str) -> bool:
    """Importing these may run a program."""
    parts = subject.partition(":")[0].split(".")
    in_the_library = parts[-1] != "py" and parts[0] in sys.stdlib_module_names
    return in_the_library or "__main__" in subject


def _why(verdict: Verdict) -> str:
    if verdict.refused or verdict.declined:
        return f"the subject now {'refuses' if verdict.refused else 'declines'} it ({verdict.reason})"
    return f"it decides nothing now ({verdict.reason or 'more than one result is right'})"


def run(arguments: Namespace) -> int:
    saved = read_case(arguments.case)
    subject = source(arguments) if arguments.subject or arguments.exec else _from_the_file(saved, arguments)
    declared = saved.origin.get("declare", {}) | dict(arguments.declare or ())
    options = Options(declared=declared, laws=tuple(arguments.laws or filter(None, [saved.law_file])))
    limits = {
        name: limit
        for name in ("timeout", "start_timeout")
        if (limit := getattr(arguments, name)) is not None
    }
    options = replace(options, **limits)
    if arguments.pdb and subject.python:
        raise UsageError("--pdb runs the subject in this interpreter, so it does not go with --python")
    verdict = replay(subject, options, saved, debug=arguments.pdb)
    if verdict.failure:
        show(failure_text(verdict))
        return 1
    if verdict.status == "passed":
        show(printable(f"OK: {verdict.title} holds on this case."))
    else:
        status, reason = (
            verdict.status.upper(),
            _why(verdict) if verdict.status == "undecided" else verdict.reason,
        )
        show(printable(f"{status}: {verdict.title} is no longer broken on this case: {reason}."))
    return 0
