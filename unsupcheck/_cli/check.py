"""`unsupcheck check`."""

from argparse import Namespace
from typing import Any

from unsupcheck._cli.config import with_config
from unsupcheck._cli.output import deliver
from unsupcheck._cli.progress import progress
from unsupcheck._errors import UsageError
from unsupcheck._options import Options
from unsupcheck._report import Report
from unsupcheck._runner.session import Session
from unsupcheck._runner.verdict import Verdict
from unsupcheck._table_options import table_options
from unsupcheck._transport import Source, builtin_names

_PLAIN = ("profile", "cases", "seed", "jobs", "strict", "timeout", "known", "generated_only")


def source(arguments: Namespace) -> Source:
    if not arguments.subject and not arguments.exec:
        raise UsageError(
            "name a subject, or set one under [tool.unsupcheck] in this folder's pyproject.toml. "
            f"It is a file, a module, --exec COMMAND or one of: {', '.join(builtin_names())}"
        )
    params = tuple(dict(arguments.param or ()).items())
    return Source(arguments.subject, arguments.python, arguments.exec, arguments.function, params)


def _session(arguments: Namespace) -> Session:
    given: dict[str, Any] = {name: v for name in _PLAIN if (v := getattr(arguments, name)) is not None}
    subject, note = source(arguments), None
    if arguments.data:
        from unsupcheck._tables import read_table

        table = read_table(arguments.data, columns=arguments.columns, options=table_options(arguments))
        given["table"], note = table.X, f"Cases come from {arguments.data}. {table.note}"
    options = Options(only=tuple(arguments.only or ()), declared=dict(arguments.declare or ()), **given)
    session = Session(subject, options)
    session.report.data = note
    return session


def run(arguments: Namespace) -> int:
    try:
        arguments = with_config(arguments)
        session = _session(arguments)
    except (UsageError, KeyboardInterrupt) as error:  # an earlier run's report must not speak for this one
        name = arguments.subject or arguments.exec or ""
        return deliver(Report(name, Options(), error=str(error) or "interrupted"), arguments)
    with progress() as advance:

        def moved(verdicts: list[Verdict], done: int, total: int) -> None:
            advance(verdicts[-1].title if verdicts else "probing conventions", done, total)

        report = session.run(moved, arguments.started)
    return deliver(report, arguments)
