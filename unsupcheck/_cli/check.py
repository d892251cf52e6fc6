"""`unsupcheck check`. It imports the engine late, so that the worker can load the subject meanwhile."""

from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from unsupcheck._cli.config import misnamed_tables, with_config
from unsupcheck._cli.progress import progress
from unsupcheck._model.errors import UsageError
from unsupcheck._model.options import Options
from unsupcheck._model.source import Source, builtin_names
from unsupcheck._model.table_options import table_options
from unsupcheck._transport import connect

if TYPE_CHECKING:
    from unsupcheck._engine.check import Check
    from unsupcheck._model.verdict import Verdict

_PLAIN = (
    "profile",
    "cases",
    "seed",
    "jobs",
    "strict",
    "allow_edges",
    "timeout",
    "start_timeout",
    "max_time",
    "known",
    "generated_only",
)


def source(arguments: Namespace) -> Source:
    if not arguments.subject and not arguments.exec:
        raise UsageError(
            "name a subject, or set one under [tool.unsupcheck] in this folder's pyproject.toml. "
            f"It is a file, a module, --exec COMMAND or one of: {', '.join(builtin_names())}"
            + "".join(f". {warning}" for warning in misnamed_tables())
        )
    params = tuple(dict(arguments.param or ()).items())
    return Source(arguments.subject, arguments.python, arguments.exec, arguments.function, params)


def _prepared(arguments: Namespace, cleanup: ExitStack) -> "Check":
    given: dict[str, Any] = {name: v for name in _PLAIN if (v := getattr(arguments, name)) is not None}
    given |= {"only": tuple(arguments.only or ()), "laws": tuple(arguments.laws or ())}
    options, subject, note = Options(declared=dict(arguments.declare or ()), **given), source(arguments), None
    worker = cleanup.enter_context(connect(subject, options.start_timeout)) if options.jobs == 1 else None
    if arguments.data:
        from unsupcheck._tables import read_table

        table = read_table(arguments.data, columns=arguments.columns, options=table_options(arguments))
        options, note = replace(options, table=table.X), f"Cases come from {arguments.data}. {table.note}"
    from unsupcheck._engine.check import Check

    check = Check(subject, options, worker)
    check.report.data = note
    check.report.warnings += misnamed_tables()
    return check


def run(arguments: Namespace) -> int:
    with ExitStack() as cleanup:
        try:
            arguments = with_config(arguments)
            check = _prepared(arguments, cleanup)
        except (
            UsageError,
            KeyboardInterrupt,
        ) as error:  # an earlier run's report must not speak for this one
            from unsupcheck._model.results import Results

            report = Results(
                arguments.subject or arguments.exec or "", Options(), error=str(error) or "interrupted"
            )
        else:
            advance = cleanup.enter_context(progress())

            def moved(verdicts: "list[Verdict]", done: int, total: int) -> None:
                advance(verdicts[-1].title if verdicts else "probing conventions", done, total)

            report = check.run(moved, arguments.started)
    from unsupcheck._cli.output import deliver

    return deliver(report, arguments)
